// A sum for each work-group in two levels: within each sub-group, then over their results.
kernel void sub_group_sum(global const float *in, global float *out) {
    local float partial[256];
    float sum = sub_group_reduce_add(in[get_global_id(0)]);
    if (get_sub_group_local_id() == 0) partial[get_sub_group_id()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_id() != 0) return;
    sum = 0;
    for (uint i = get_sub_group_local_id(); i < get_num_sub_groups(); i += get_sub_group_size())
        sum += partial[i];
    sum = sub_group_reduce_add(sum);
    if (get_sub_group_local_id() == 0) out[get_group_id(0)] = sum;
}
