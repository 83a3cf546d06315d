// The last double lies just above a tie, which rounding through `float` would lose.
// run: narrow global=5 out=ushort4[5] in=double[5]:1.0001,-1.0001,1e-9,-70000,1.00048828125001
// expect: out = 0x3c00 0x3c00 0x3c01 0x3c00  0xbc00 0xbc00 0xbc00 0xbc01  0 0 1 0
//     0xfc00 0xfbff 0xfbff 0xfc00  0x3c01 0x3c00 0x3c01 0x3c00
// check: vectorized
kernel void narrow(global half *out, global const double *in) {
    int i = get_global_id(0);
    vstore_half_rte(in[i], 4 * i, out);
    vstore_half_rtz(in[i], 4 * i + 1, out);
    vstore_half_rtp(in[i], 4 * i + 2, out);
    vstore_half_rtn(in[i], 4 * i + 3, out);
}
