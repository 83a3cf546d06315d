// Each work-item adds the numbers of its row whose bits are set in a bitmap.
kernel void masked_sum(global const int *in, global const uchar *bits, global int *out, int width) {
    int sum = 0;
    for (int i = get_global_id(0) * width, end = i + width; i < end; i++)
        if (bits[i >> 3] >> (i & 7) & 1) sum += in[i];
    out[get_global_id(0)] = sum;
}
