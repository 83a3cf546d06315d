// A counter's range ends at its last step, unless it wraps and so leaves its grid.
// run: skips n=200 out=int[3]
// expect: out = 13 3 1
kernel void skips(int n, global int *out) {
    for (int i = 1; i < 16; i += 4) out[0] = max(out[0], min(i, n));
    uchar c = 0;
    for (int i = 0; i < n; i++, c += 3) out[1] += c < 3;
    for (uint u = 0xfffffff0; u != 2; u += 3) out[2] |= u > 0xfffffffe;
}
