// One kernel meets two formats and two samplers, so no variant may outlive what it assumed.
// run: sample global=3 out=float[3] picture=float[2]:1,3 s=false,CLAMP_TO_EDGE,NEAREST
// image: picture = 2d 2x1 R FLOAT
// expect: out = 1 3 3
// run: sample global=3 out=float[3] picture=float[2]:1,3 s=false,CLAMP,LINEAR
// image: picture = 2d 2x1 R FLOAT
// expect: out = 0.5 2 1.5
// run: sample global=3 out=float[3] picture=uchar[2]:255,0 s=false,CLAMP_TO_EDGE,NEAREST
// image: picture = 2d 2x1 R UNORM_INT8
// expect: out = 1 0 0
kernel void sample(global float *out, read_only image2d_t picture, sampler_t s) {
    int i = get_global_id(0);
    out[i] = read_imagef(picture, s, (float2)(i, 0.5f)).x;
}
