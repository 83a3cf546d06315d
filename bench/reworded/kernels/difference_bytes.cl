// Byte arithmetic with one pixel to a work-item: a mean, a distance and a saturating sum.
kernel void difference_bytes(global const uchar *a, global const uchar *b, global uchar *out) {
    size_t i = get_global_id(0);
    out[i] = add_sat(abs_diff(a[i], b[i]), rhadd(a[i], b[i]));
}
