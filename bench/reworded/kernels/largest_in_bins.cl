// Local atomics other than counting: each group finds the largest number for each of 64 keys.
kernel void largest_in_bins(global const uint *in, global uint *out, int each) {
    local uint bins[64];
    bins[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < each; i += 64) {
        uint x = in[get_group_id(0) * each + i];
        atomic_max(&bins[x % 64], x);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = bins[get_local_id(0)];
}
