// The image is 10 20 30 40, and is sampled from a quarter before its start to its very end.
// run: sample global=6 out=float[6] line=float[4]:10,20,30,40 s=true,CLAMP_TO_EDGE,NEAREST
// image: line = 1d 4 R FLOAT
// expect: out = 10 10 20 30 40 40
// run: sample global=6 out=float[6] line=float[4]:10,20,30,40 s=true,CLAMP,LINEAR
// image: line = 1d 4 R FLOAT
// expect: out = 0 5 15 25 35 20
// run: sample global=6 out=float[6] line=float[4]:10,20,30,40 s=true,REPEAT,LINEAR
// image: line = 1d 4 R FLOAT
// expect: out = 35 25 15 25 35 25
// run: sample global=6 out=float[6] line=float[4]:10,20,30,40 s=true,MIRRORED_REPEAT,LINEAR
// image: line = 1d 4 R FLOAT
// expect: out = 15 10 15 25 35 40
// check: vectorized
kernel void sample(global float *out, read_only image1d_t line, sampler_t s) {
    int i = get_global_id(0);
    out[i] = read_imagef(line, s, 0.25f * (i - 1)).x;
}
