// A volume is filtered along its depth, where an array picks the nearest layer.
// run: sample global=4 out=float2[4] volume=float[2]:0,8 layers=float[2]:0,8
// image: volume = 3d 1x1x2 R FLOAT
// image: layers = 2d_array 1x1x2 R FLOAT
// expect: out = 0 0  2 8  4 8  6 8
constant sampler_t smooth = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void sample(global float2 *out, read_only image3d_t volume, read_only image2d_array_t layers) {
    float4 at = (float4)(0.5f, 0.5f, 0.5f + 0.25f * get_global_id(0), 0);
    out[get_global_id(0)] = (float2)(read_imagef(volume, smooth, at).x, read_imagef(layers, smooth, at).x);
}
