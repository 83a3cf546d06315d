// options: -cl-std=CL3.0
// run: combine global=60 local=20 out=float[5]:0,0,nan,nan,0 wide=double[1]:1
// expect: out = 885 -60 -7 52 1770
// expect: wide = 571
// run: halves global=60 local=20 out=half[5]:0,0,9,9,0
// expect: out = 30 -57 -7 52 3
kernel void combine(global atomic_float *out, global atomic_double *wide) {
    local atomic_double sum;
    float x = get_global_id(0);
    atomic_fetch_add(out, x / 2);
    atomic_fetch_sub(out + 4, atomic_fetch_sub_explicit(out + 1, 1, memory_order_relaxed));
    atomic_fetch_min(out + 2, x - 7);
    atomic_fetch_max(out + 3, x == 3 ? NAN : x - 7);
    if (get_local_id(0) == 0) atomic_init(&sum, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(&sum, get_local_id(0), memory_order_relaxed, memory_scope_work_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) atomic_fetch_add(wide, atomic_load(&sum));
}

// Neighbours share a word, and the last ends the buffer in the middle of one.
kernel void halves(global atomic_half *out) {
    local atomic_half count;
    half x = get_global_id(0);
    atomic_fetch_add(out, 0.5f);
    atomic_fetch_min(out + 2, x - 7);
    atomic_fetch_max(out + 3, x - 7);
    if (get_local_id(0) == 0) atomic_store(&count, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_sub(&count, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) atomic_fetch_add(out + 1, atomic_load(&count) + 1);
    if (x == 33) atomic_exchange(out + 4, 3);
}
