// run: each global=2 least=float2[2] nans=int2[2] signs=float[2] a=float2[2]:1,8,nan,-3 b=float2[2]:4,2,0,-5
// expect: least = 1 2 _ -5
// expect: nans = 0 0 -1 0
// expect: signs = 1 -1
kernel void each(global float2 *least, global int2 *nans, global float *signs,
                 global const float2 *a, global const float2 *b) {
    int i = get_global_id(0);
    least[i] = min(a[i], b[i]);
    nans[i] = isnan(a[i]);
    signs[i] = normalize(a[i].y);
}
