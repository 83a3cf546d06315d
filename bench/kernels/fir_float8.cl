// A finite impulse response filter, vectorized by hand: eight outputs for each work-item.
kernel void fir_float8(global const float *in, constant float *taps, global float8 *out, int count) {
    size_t i = get_global_id(0);
    float8 sum = 0;
    for (int tap = 0; tap < count; tap++)
        sum = mad(vload8(i, in + tap), taps[tap], sum);
    out[i] = sum;
}
