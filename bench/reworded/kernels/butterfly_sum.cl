// Sub-group shuffles: a sum over 16 lanes, in rounds.
__attribute__((intel_reqd_sub_group_size(16)))
kernel void butterfly_sum(global const uint *in, global uint *out) {
    uint x = in[get_global_id(0)];
    for (int round = 0; round < 4; round++) {
        for (uint step = 1; step < 16; step *= 2) x += intel_sub_group_shuffle_xor(x, step);
        x ^= get_sub_group_local_id();
    }
    out[get_global_id(0)] = x;
}
