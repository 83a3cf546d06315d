// Beyond 2^16 the value is free, but a sine stays within ±1 and a tangent is a number.
// run: k global=6 x=float[6]:0x1.938p+24,-0x1.7a2p+25,0x1.74cp+67,1e20,-3e38,70000 is_right=int[6]
// expect: is_right = 1 1 1 1 1 1
kernel void k(global const float *x, global int *is_right) {
    size_t i = get_global_id(0);
    is_right[i] = fabs(half_sin(x[i])) <= 1.0005f && fabs(half_cos(x[i])) <= 1.0005f && !isnan(half_tan(x[i]));
}
