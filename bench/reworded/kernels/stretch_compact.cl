// Scalar by nature: each work-item packs the small numbers of its stretch to the front.
kernel void stretch_compact(global const int *in, global int *out, uint each) {
    uint first = get_global_id(0) * each, next = first;
    for (uint i = first; i < first + each; i++)
        if (in[i] < 20) out[next++] = in[i];
}
