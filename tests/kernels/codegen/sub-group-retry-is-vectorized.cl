// A loop that repeats a compare-and-exchange waits for nobody, and keeps the packets.
// options: -cl-std=CL2.0
// run: total global=40 local=20 sum=float[1]
// expect: sum = 780
kernel void total(volatile global float *sum) {
    float part = sub_group_reduce_add((float)get_global_id(0));
    volatile global uint *bits = (volatile global uint *)sum;
    if (get_sub_group_local_id() == 0) {
        uint old;
        do old = *bits;
        while (atomic_cmpxchg(bits, old, as_uint(as_float(old) + part)) != old);
    }
}
