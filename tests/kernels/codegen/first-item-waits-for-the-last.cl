// Whatever it waits with, and wherever, the first work-item lets the last one run.
// run: k global=64 local=64 out=int[4]
// expect: out = 1 2 0 1
__attribute__((noinline)) void await(volatile global int *flag) { while (!*flag) {} }
kernel void k(volatile global int *out) {
    bool is_first = get_local_id(0) == 0, is_last = get_local_id(0) == 63;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (is_first) while (!atomic_or(out, 0)) {}
    if (is_last) atomic_xchg(out, 1);
    if (is_first) while (atomic_cmpxchg(out + 1, 1, 2) != 1) {}
    if (is_last) atomic_xchg(out + 1, 1);
    if (is_first) while (!atomic_xchg(out + 2, 0)) {}
    if (is_last) atomic_xchg(out + 2, 1);
    if (is_first) await(out + 3);
    if (is_last) atomic_xchg(out + 3, 1);
}
