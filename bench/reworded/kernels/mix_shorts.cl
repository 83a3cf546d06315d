// Two sound tracks are scaled and mixed in `short8`.
kernel void mix_shorts(global const short8 *a, global const short8 *b, global short8 *out, short gain) {
    size_t i = get_global_id(0);
    out[i] = add_sat(mul_hi(a[i], (short8)gain), b[i]);
}
