// Level 0 is all 0, the two pixels of level 1 are 10 and 20, and level 2 is 100.
// run: by_lod global=8 local=8 image=float[11]:0,0,0,0,0,0,0,0,10,20,100 s=true,CLAMP_TO_EDGE,NEAREST out=float[8]
// image: image = 2d 4x2 R FLOAT 3 levels
// expect: out = 0 0 0 20 20 100 100 100
// run: by_lod global=8 local=8 image=float[11]:0,0,0,0,0,0,0,0,10,20,100 s=true,CLAMP_TO_EDGE,NEAREST,LINEAR out=float[8]
// image: image = 2d 4x2 R FLOAT 3 levels
// expect: out = 0 0 10 20 60 100 100 100
// run: by_lod global=8 local=8 image=float[11]:0,0,0,0,0,0,0,0,10,20,100 s=true,CLAMP_TO_EDGE,NEAREST,LINEAR,0.25,1.25 out=float[8]
// image: image = 2d 4x2 R FLOAT 3 levels
// expect: out = 5 5 10 20 40 40 40 40
kernel void by_lod(read_only image2d_t image, sampler_t s, global float *out) {
    int i = get_global_id(0);
    out[i] = read_imagef(image, s, (float2)(0.75f, 0.5f), 0.5f * (i - 1)).x;
}

// The gradients span 0, 1, 2, 3 and 4 pixels. Layers do not shrink.
// run: by_gradient global=5 local=5 image=int[14]:iota out=int[5]
// image: image = 1d_array 4x2 R SIGNED_INT32 3 levels
// expect: out = 7 7 11 13 13
kernel void by_gradient(read_only image1d_array_t image, global int *out) {
    const sampler_t s = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
    int i = get_global_id(0);
    out[i] = read_imagei(image, s, (float2)(-0.1f, 1), 0.0f, -0.25f * i).x;
}

// Levels -1, 2 and 3 do not exist.
// run: writes global=5 local=5 image=uchar[9]
// image: image = 3d 2x2x2 R UNSIGNED_INT8 2 levels
// expect: image = 20 0 0 0 0 0 0 0 21
kernel void writes(write_only image3d_t image) {
    int level = get_global_id(0) - 1;
    write_imageui(image, (int4)0, level, (uint4)(10 * get_image_num_mip_levels(image) + level));
}
