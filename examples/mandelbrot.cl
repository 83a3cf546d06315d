// A corner of the Mandelbrot set, with four samples for each pixel.

// How many steps `c` takes to escape, smoothed between whole steps. Negative if it never does.
float escape_time(float2 c, int limit) {
    float2 z = 0;
    for (int step = 0; step < limit; step++) {
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        if (dot(z, z) > 256)
            return step + 4 - log2(log2(dot(z, z)));
    }
    return -1;
}

float3 colour(float time) {
    return time < 0 ? 0 : 0.5f + 0.5f * cos(0.6f * sqrt(time) + (float3)(0.0f, 0.6f, 1.0f));
}

kernel void mandelbrot(global uchar4 *picture, float2 centre, float width, int limit) {
    float2 pixel = (float2)(get_global_id(0), get_global_id(1));
    float2 size = (float2)(get_global_size(0), get_global_size(1));
    float3 sum = 0;
    for (int i = 0; i < 4; i++) {
        float2 place = pixel + 0.5f * (float2)(i % 2, i / 2) - size / 2;
        sum += colour(escape_time(centre + place * width / size.x, limit));
    }
    picture[get_global_id(1) * get_global_size(0) + get_global_id(0)] =
        (uchar4)(convert_uchar3_sat_rte(sum * 255 / 4), 255);
}
