// options: -cl-denorms-are-zero
// run: halve global=2 x=float[2]:0x1p-126,0x1p-125
// expect: x = 0 0x1p-126
kernel void halve(global float *x) {
    x[get_global_id(0)] *= 0.5f;
}
