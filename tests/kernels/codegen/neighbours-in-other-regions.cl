// Work-items yield in the lock's loop at different trips. What one saves must not replace its neighbour's values.
// run: k global=32 local=16 wrong=int[1] in=int[8] lock=int[2] a=5 b=3
// check: races
// expect: wrong = 0
// expect: lock = 0 800
kernel void k(global int *wrong, global const int *in, volatile global int *lock, int a, int b) {
    int id = get_local_id(0), outer = 0, last = 0, sum = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    do {
        for (int inner = 0;;) {
            if (inner++ >= a) break;
            while (atomic_cmpxchg(lock, 0, 1)) {}
            lock[1] += 1;
            atomic_xchg(lock, 0);
            for (int i = 0; i < b; i++) last = in[outer & 7] & 7;
            sum += in[a & 7] + 1;
        }
    } while (++outer < a);
    if (sum + 1000 * last + 10000 * outer != id + a * a + 10000 * a) atomic_inc(wrong);
}
