// Programs for OpenCL C 1.2 often define what later versions and extensions provide.
// run: call out=uint[2]
// expect: out = 41 42
uint ctz(uint x) { return 40 + x; }
uint bit_reverse(uint x) { return 40 + x; }

kernel void call(global uint *out) {
    out[0] = ctz(1);
    out[1] = bit_reverse(2);
}
