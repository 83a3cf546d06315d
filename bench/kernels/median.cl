// A 3 by 3 median filter on bytes, which sorts in a private array. The input has a border.
kernel void median(global const uchar *in, global uchar *out, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    uchar window[9];
    for (int i = 0; i < 9; i++)
        window[i] = in[(y + i / 3) * (width + 2) + x + i % 3];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++) {
            uchar low = min(window[i], window[j]);
            window[j] = max(window[i], window[j]);
            window[i] = low;
        }
    out[y * width + x] = window[4];
}
