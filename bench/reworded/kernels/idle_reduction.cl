// A group of 1,024 adds up far fewer numbers, so most of it only meets the barriers.
kernel void idle_reduction(global const int *in, global int *out, int count) {
    local int part[1024];
    int id = get_local_id(0), sum = 0;
    for (int i = id; i < count; i += get_local_size(0)) sum += in[get_group_id(0) * count + i];
    part[id] = sum;
    for (int step = get_local_size(0) / 2; step; step >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) part[id] += part[id + step];
    }
    if (id == 0) out[get_group_id(0)] = part[0];
}
