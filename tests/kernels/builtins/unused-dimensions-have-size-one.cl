// Each work-item asks about the dimension of its own number, so the question differs by lane.
// run: ask global=5 local=5 global_offset=0 out=ulong8[5]
// expect: out = 5 5 1 0 0 0 0 1
//     1 1 1 0 0 0 0 1  1 1 1 0 0 0 0 1  1 1 1 0 0 0 0 1  1 1 1 0 0 0 0 1
// check: vectorized
kernel void ask(global ulong8 *out) {
    uint d = get_global_id(0);
    out[d] = (ulong8)(get_global_size(d), get_local_size(d), get_num_groups(d), get_global_id(d),
                      get_local_id(d), get_group_id(d), get_global_offset(d), get_work_dim());
}
