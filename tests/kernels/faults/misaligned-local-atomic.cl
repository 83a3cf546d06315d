// A local atomic takes no lock, but is as wrong off its alignment as a global one.
// run: count global=4 local=4 out=int[1] skew=2
// fault: misaligned
kernel void count(global int *out, int skew) {
    local int counters[2];
    counters[0] = counters[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = atomic_inc((local int *)((local char *)counters + skew));
}
