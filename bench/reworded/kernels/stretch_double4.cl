// Vectorized by hand: a dot product in `double4`, over each work-item's stretch.
kernel void stretch_double4(global const double *a, global const double *b, global double *out, int each) {
    double4 sum = 0;
    for (int i = get_global_id(0) * each, end = i + each; i < end; i++) sum = fma(vload4(i, a), vload4(i, b), sum);
    out[get_global_id(0)] = sum.x + sum.y + sum.z + sum.w;
}
