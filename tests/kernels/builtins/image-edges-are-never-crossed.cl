// The launch is larger than both images: reads get the border, and writes are dropped.
// run: shift global=9,3 to=uchar4[6] from=uchar4[4]:iota
// image: from = 2d 2x2 RGBA UNORM_INT8
// image: to = 2d 3x2 BGRA UNORM_INT8
// expect: to = 0 0 0 0  2 1 0 3  6 5 4 7   0 0 0 0  10 9 8 11  14 13 12 15
// check: vectorized
constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void shift(write_only image2d_t to, read_only image2d_t from) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, border, at - (int2)(1, 0)));
}
