// A map over a stretch, backwards, with a branch and a math builtin.
kernel void stretch_activation(global const float *in, global float *out, int each) {
    long base = get_global_id(0) * each;
    for (int i = each - 1; i >= 0; --i) {
        float x = in[base + i];
        if (x > 0) out[base + i] = x;
        else out[base + i] = exp(x) - 1;
    }
}
