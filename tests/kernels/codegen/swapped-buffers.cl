// A pointer that changes object keeps the bounds of the one that it points into.
// run: smooth global=12 local=12 a=int[12]:iota b=int[12] rounds=3
// expect: b = 12 20 28 36 44 52 60 68 76 72 44 16
// check: vectorized
// run: smooth global=12 local=12 a=int[12]:iota b=int[11] rounds=3
// fault: `b`
kernel void smooth(global int *a, global int *b, int rounds) {
    int i = get_local_id(0);
    for (int round = 0; round < rounds; round++) {
        b[i] = a[i] + a[(i + 1) % 12];
        barrier(CLK_GLOBAL_MEM_FENCE);
        global int *old = a;
        a = b;
        b = old;
    }
}
