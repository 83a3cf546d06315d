// No lane enters the loop, so the packet must not either.
// run: passes global=9 local=9 in=int[9]:iota out=int[9]
// expect: out = 1 2 3 4 5 6 7 8 9
// check: vectorized
kernel void passes(global const int *in, global int *out) {
    int i = get_global_id(0);
    if (in[i] < 0)
        for (;;) out[i]++;
    out[i] = in[i] + 1;
}
