// Adjacent bytes, shorts and words move together, also under a mask and at the end of a buffer.
// run: reverse global=11 local=11 bytes=char4[11]:iota shorts=short2[11]:iota pairs=int2[11]:iota
//   quads=int4[11]:iota
// expect: bytes = -3 -2 -1 0 -7 -6 -5 -4 -11 -10 -9 -8 -15 -14 -13 -12 16 17 18 19 -23 -22 -21 -20
//   -27 -26 -25 -24 -31 -30 -29 -28 -35 -34 -33 -32 -39 -38 -37 -36 -43 -42 -41 -40
// expect: shorts = -1 0 -3 -2 -5 -4 -7 -6 8 9 -11 -10 -13 -12 -15 -14 -17 -16 -19 -18 -21 -20
// expect: pairs = -1 0 -3 -2 -5 -4 -7 -6 8 9 -11 -10 -13 -12 -15 -14 -17 -16 -19 -18 -21 -20
// expect: quads = -3 -2 -1 0 -7 -6 -5 -4 -11 -10 -9 -8 -15 -14 -13 -12 16 17 18 19 -23 -22 -21 -20
//   -27 -26 -25 -24 -31 -30 -29 -28 -35 -34 -33 -32 -39 -38 -37 -36 -43 -42 -41 -40
// check: vectorized
kernel void reverse(global char4 *bytes, global short2 *shorts, global int2 *pairs, global int4 *quads) {
    int i = get_global_id(0);
    if (i == 4) return;
    bytes[i] = -bytes[i].wzyx;
    shorts[i] = -shorts[i].yx;
    pairs[i] = -pairs[i].yx;
    quads[i] = -quads[i].wzyx;
}
