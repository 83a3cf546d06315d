// A matrix product in two work-items, with the loop over columns innermost.
kernel void task_product(global const float *a, global const float *b, global float *out, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        for (int j = 0; j < n; j++) out[i * n + j] = 0;
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) out[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}
