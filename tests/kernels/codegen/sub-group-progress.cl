// Each sub-group waits for the next one, so the group ends only if a loop that waits yields.
// options: -cl-std=CL2.0
// run: leaders global=56 local=28 out=int[56]
// expect: out = 4 4 4 4 4 4 4 4 3 3 3 3 3 3 3 3 2 2 2 2 2 2 2 2 1 1 1 1 4 4 4 4 4 4 4 4 3 3 3 3 3 3
//   3 3 2 2 2 2 2 2 2 2 1 1 1 1
// run: votes global=20 local=20 out=int[20] turn=int[1]
// expect: out = 2 2 2 2 2 2 2 2 1 1 1 1 1 1 1 1 0 0 0 0
// run: unaware global=24 local=24 out=int[24]
// expect: out = 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7
__attribute__((noinline)) int await(local atomic_int *flag) {
    int seen;
    while (!(seen = atomic_load(flag))) {}
    return seen;
}

kernel void leaders(global int *out) {
    local atomic_int flags[5];
    int own = get_sub_group_id(), seen = 0;
    if (get_local_id(0) < 5) atomic_init(&flags[get_local_id(0)], get_local_id(0) == 4);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_local_id() == 0) {
        seen = await(&flags[own + 1]);
        atomic_store(&flags[own], seen + 1);
    }
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = sub_group_broadcast(seen, 0);
}

kernel void votes(global int *out, global atomic_int *turn) {
    int wanted = get_num_sub_groups() - 1 - get_sub_group_id();
    while (sub_group_any(atomic_load(turn) != wanted)) {}
    out[get_global_id(0)] = atomic_load(turn);
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    if (sub_group_elect()) atomic_fetch_add(turn, 1);
}

// It calls no sub-group function.
kernel void unaware(global int *out) {
    local atomic_int flag;
    if (get_local_id(0) == 0) atomic_init(&flag, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 23) atomic_store(&flag, 7);
    int seen = 7;
    if (get_local_id(0) < 8)
        while (!(seen = atomic_load(&flag))) {}
    out[get_global_id(0)] = seen;
}
