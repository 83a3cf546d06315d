// A matrix times a vector, one row for each work-item, summed in global memory.
kernel void matvec_rows(global const float *a, global const float *x, global float *out, int n) {
    int row = get_global_id(0);
    out[row] = 0;
    for (int column = 0; column < n; column++)
        out[row] += a[row * n + column] * x[column];
}
