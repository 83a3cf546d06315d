// Turns a tensor from channels-last to channels-first. Each item divides its way to its indices.
kernel void permute(global const float *in, global float *out, int channels, int height, int width) {
    int i = get_global_id(0);
    int x = i % width, y = i / width % height;
    int channel = i / (width * height) % channels, picture = i / (width * height * channels);
    out[i] = in[((picture * height + y) * width + x) * channels + channel];
}
