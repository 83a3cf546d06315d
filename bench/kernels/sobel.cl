// Edge strength in a grey image of bytes. The input has a border of one pixel.
kernel void sobel(global const uchar *in, global uchar *out, int width) {
    int x = get_global_id(0), y = get_global_id(1), pitch = width + 2;
    global const uchar *top = in + y * pitch + x, *middle = top + pitch, *bottom = middle + pitch;
    int across = top[2] + 2 * middle[2] + bottom[2] - top[0] - 2 * middle[0] - bottom[0];
    int down = bottom[0] + 2 * bottom[1] + bottom[2] - top[0] - 2 * top[1] - top[2];
    out[y * width + x] = convert_uchar_sat((abs(across) + abs(down)) / 4);
}
