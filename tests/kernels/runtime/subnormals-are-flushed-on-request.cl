// options: -cl-denorms-are-zero
// run: halve global=2 x=float[2]:0x1p-126,0x1p-125
// expect: x = 0 0x1p-126
// run: to_whole global=2 x=float[2]:0x1p-140,-0x1p-140
// expect: x = 0 0
kernel void halve(global float *x) {
    x[get_global_id(0)] *= 0.5f;
}

kernel void to_whole(global float *x) {
    size_t i = get_global_id(0);
    x[i] = (as_uint(floor(x[i])) | as_uint(ceil(x[i]))) << 1;
}
