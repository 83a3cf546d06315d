// Each of a few work-items finds the least and the greatest number of its stretch, with a pointer as the counter.
kernel void stretch_extremes(global const int *in, global int2 *out, uint count) {
    size_t each = (count + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * each;
    global const int *at = in + first, *end = in + min(first + each, (size_t)count);
    int least = INT_MAX, greatest = INT_MIN;
    while (at != end) {
        int x = *at++;
        if (x < least) least = x;
        if (x > greatest) greatest = x;
    }
    out[get_global_id(0)] = (int2)(least, greatest);
}
