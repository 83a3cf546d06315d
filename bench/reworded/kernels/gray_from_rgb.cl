// Three bytes for each pixel, and a row to a work-item.
kernel void gray_from_rgb(global const uchar *in, global uchar *out, int width) {
    for (int x = 0, at = get_global_id(0) * width; x < width; x++, at++) {
        uchar3 pixel = vload3(at, in);
        out[at] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
    }
}
