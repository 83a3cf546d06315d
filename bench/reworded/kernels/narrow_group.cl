// Groups of two that meet at barriers.
kernel void narrow_group(global const uint *in, global uint *out, int rounds) {
    local uint pair[2];
    uint own = in[get_global_id(0)];
    for (int round = 0; round < rounds; round++) {
        pair[get_local_id(0)] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        own = rotate(own, 5u) * 2654435761u + pair[get_local_id(0) ^ 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = own;
}
