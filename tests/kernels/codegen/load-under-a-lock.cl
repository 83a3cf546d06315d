// Each work-item reads another ticket at one address, so the long tail is no place where all meet.
// run: k global=64 local=64 out=int[3] wait=0
// check: races
// expect: out = 0 64 32
#define STEP x = x * x + (x >> 3);
#define STEPS STEP STEP STEP STEP STEP STEP STEP STEP
kernel void k(global int *out, int wait) {
    if (wait) barrier(CLK_GLOBAL_MEM_FENCE);
    while (atomic_cmpxchg(out, 0, 1)) {}
    uint ticket = out[1]++, x = ticket;
    atomic_xchg(out, 0);
    if (ticket & 1) {
        if (wait) barrier(CLK_GLOBAL_MEM_FENCE);
        STEPS STEPS STEPS STEPS
        atomic_add(out + 2, x | ticket ? 1 : 0);
    }
}
