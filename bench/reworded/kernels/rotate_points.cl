// `sincos` of an angle for each point.
kernel void rotate_points(global const float2 *points, global const float *angles, global float2 *out) {
    size_t i = get_global_id(0);
    float c, s = sincos(angles[i], &c);
    out[i] = (float2)(points[i].x * c - points[i].y * s, points[i].x * s + points[i].y * c);
}
