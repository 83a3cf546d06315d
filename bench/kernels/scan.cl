// Blelloch's exclusive prefix sum, over two elements for each work-item of a group.
kernel void scan(global const uint *in, global uint *out, local uint *tree) {
    uint own = get_local_id(0), half_size = get_local_size(0), size = 2 * half_size;
    uint base = get_group_id(0) * size, step = 1;
    tree[own] = in[base + own];
    tree[own + half_size] = in[base + own + half_size];
    for (uint active = half_size; active > 0; active /= 2, step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < active)
            tree[step * (2 * own + 2) - 1] += tree[step * (2 * own + 1) - 1];
    }
    if (own == 0)
        tree[size - 1] = 0;
    for (uint active = 1; active < size; active *= 2) {
        step /= 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < active) {
            uint left = step * (2 * own + 1) - 1, right = left + step, sum = tree[left];
            tree[left] = tree[right];
            tree[right] += sum;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[base + own] = tree[own];
    out[base + own + half_size] = tree[own + half_size];
}
