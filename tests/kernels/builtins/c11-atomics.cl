// options: -cl-std=CL3.0
// run: count global=60 local=20 out=int2[3]
// expect: out = repeat 190 1
kernel void count(global int2 *out) {
    local atomic_int sum, winners;
    local atomic_flag taken;
    int i = get_local_id(0);
    if (i == 0) {
        atomic_init(&sum, 0);
        atomic_store_explicit(&winners, 0, memory_order_relaxed, memory_scope_work_group);
        atomic_flag_clear_explicit(&taken, memory_order_relaxed, memory_scope_work_group);
    }
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    int seen = 0;
    while (!atomic_compare_exchange_weak_explicit(&sum, &seen, seen + i, memory_order_relaxed,
                                                  memory_order_relaxed, memory_scope_work_group)) {}
    if (!atomic_flag_test_and_set_explicit(&taken, memory_order_relaxed, memory_scope_work_group))
        atomic_fetch_add_explicit(&winners, 1, memory_order_relaxed, memory_scope_work_group);
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    out[get_group_id(0)] =
        (int2)(atomic_load_explicit(&sum, memory_order_relaxed, memory_scope_work_group),
               atomic_load_explicit(&winners, memory_order_relaxed, memory_scope_work_group));
}
