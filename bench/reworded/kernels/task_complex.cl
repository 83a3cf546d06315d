// A few work-items multiply stretches of complex numbers, which are `float2`.
kernel void task_complex(global const float2 *a, global const float2 *b, global float2 *out, int each) {
    for (int i = get_global_id(0) * each, end = i + each; i < end; i++)
        out[i] = (float2)(a[i].x * b[i].x - a[i].y * b[i].y, a[i].x * b[i].y + a[i].y * b[i].x);
}
