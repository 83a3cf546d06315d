// A matrix times each of many points, with swizzles.
kernel void transform_float4(global const float4 *points, constant float4 *matrix, global float4 *out) {
    float4 p = points[get_global_id(0)];
    out[get_global_id(0)] = matrix[0] * p.xxxx + matrix[1] * p.yyyy + matrix[2] * p.zzzz + matrix[3] * p.wwww;
}
