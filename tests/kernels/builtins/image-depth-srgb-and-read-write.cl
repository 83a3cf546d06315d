// options: -cl-std=CL3.0
// run: again global=5 image=int[5]:1,2,3,4,5
// image: image = 2d 5x1 R SIGNED_INT32
// expect: image = 4 9 16 25 36
// run: depths global=3 from=float[4]:1,3,5,9 to=float[6]
// image: from = 2d 4x1 DEPTH FLOAT
// image: to = 2d_array 3x1x2 DEPTH FLOAT
// expect: to = 0 0 0 2 4 7
// run: blend from=uchar[8]:0,255,10,0,255,255,10,200 to=uchar[4]
// image: from = 2d 2x1 sRGBA UNORM_INT8
// image: to = 2d 1x1 sBGRA UNORM_INT8
// expect: to = 10 255 188 100
constant sampler_t smooth = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void again(read_write image2d_t image) {
    int2 at = (int2)(get_global_id(0), 0);
    write_imagei(image, at, read_imagei(image, at) + 1);
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    int4 seen = read_imagei(image, at);
    write_imagei(image, at, seen * seen);
}

kernel void depths(read_only image2d_depth_t from, write_only image2d_array_depth_t to) {
    int x = get_global_id(0);
    write_imagef(to, (int4)(x, 0, 1, 0), read_imagef(from, smooth, (float2)(x + 1, 0.5f)));
}

// Colours are filtered as intensities, so halfway from 0 to 255 is 188. Alpha is linear.
kernel void blend(read_only image2d_t from, write_only image2d_t to) {
    write_imagef(to, (int2)0, read_imagef(from, smooth, (float2)(1, 0.5f)));
}
