// Only the first packet finds the flag clear, so the long tail after the barrier that nobody
// reaches is not a place where the whole group meets.
// options: -cl-std=CL3.0
// run: k global=128 local=128 out=uint[128] flag=int[1] wait=0
// expect: out = repeat 1
#define STEP x = x * x + (x >> 3);
#define STEPS STEP STEP STEP STEP STEP STEP STEP STEP
kernel void k(global uint *out, volatile global int *flag, int wait) {
    uint i = get_global_id(0), x = out[i];
    int seen = atomic_load_explicit((volatile global atomic_int *)flag, memory_order_relaxed,
                                    memory_scope_work_group);
    atomic_xchg(flag, 1);
    if (seen) {
        out[i] = 1;
        return;
    }
    if (wait)
        barrier(CLK_LOCAL_MEM_FENCE);
    STEPS STEPS STEPS STEPS
    out[i] = x + 1;
}
