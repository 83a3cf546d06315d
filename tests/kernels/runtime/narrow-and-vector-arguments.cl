// Narrow scalars are extended by their own sign, and three components take the room of four.
// run: widen out=int[8] a=-3 b=253 c=-300 d=65000 v=-1,2,-3 h=-2.5
// expect: out = -3 253 -300 65000 -1 2 -3 -5
kernel void widen(global int *out, char a, uchar b, short c, ushort d, short3 v, half h) {
    vstore8((int8)(a, b, c, d, v.x, v.y, v.z, (int)(h * 2)), 0, out);
}
