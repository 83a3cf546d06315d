// The usual loops for adding floats, with lanes that share cells and lanes that do not. Every sum is exact.
// run: scatter global=70 local=35 out=float[6] old=float[70] weights=float[70]:iota
// expect: out = 828 782 805 2415 35 0
// check: vectorized
// run: tickets global=70 local=35 out=float[6] old=float[70] weights=float[70]:iota
// expect: out = 0 0 0 0 0 70
#define ADD(SPACE) \
    float add_##SPACE(volatile SPACE float *p, float x) { \
        union { uint bits; float number; } old, new; \
        do { \
            old.number = *p; \
            new.number = old.number + x; \
        } while (atomic_cmpxchg((volatile SPACE uint *)p, old.bits, new.bits) != old.bits); \
        return old.number; \
    }
ADD(global) ADD(local)

kernel void scatter(global float *out, global float *old, global const float *weights) {
    local float count;
    int i = get_global_id(0);
    volatile global uint *cell = (volatile global uint *)out + i % 3;
    uint seen = *cell, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(cell, expected, as_uint(as_float(expected) + weights[i]));
    } while (seen != expected);
    add_global(out + 3, i);
    count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    add_local(&count, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[4] = count;
}

// Each work-item finds another count, so together they mark every place once.
kernel void tickets(global float *out, global float *old, global const float *weights) {
    int before = add_global(old, 1);
    if (before > 0 && add_global(old + before, 1) == 0 || before == 0) add_global(out + 5, 1);
}
