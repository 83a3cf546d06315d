// Scalar by nature: a running sum over each stretch.
kernel void stretch_prefix(global const uint *in, global uint *out, uint each) {
    size_t first = get_global_id(0) * each;
    uint total = 0;
#pragma unroll 4
    for (size_t i = first; i < first + each; ++i) out[i] = total += in[i];
}
