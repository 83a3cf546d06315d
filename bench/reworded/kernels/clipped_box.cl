// A box filter whose loops are cut short at the picture's edges.
kernel void clipped_box(global const float *in, global float *out, int side, int radius) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int v = max(y - radius, 0); v <= min(y + radius, side - 1); v++)
        for (int u = max(x - radius, 0); u <= min(x + radius, side - 1); u++) sum += in[v * side + u];
    out[y * side + x] = sum;
}
