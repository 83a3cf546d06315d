// A bit to a work-item.
kernel void unpack_bits(global const uchar *bits, global const float *in, global float *out) {
    int i = get_global_id(0);
    out[i] = bits[i / 8] & 1 << i % 8 ? in[i] : 0;
}
