// No group size divides 331, so the launch is cut in two. Neither part may see that.
// run: extent global=331 global_offset=7 out=ulong3[331]
// expect: out = repeat 331 7 1
// run: extent global=331,2 local=1,2 global_offset=7,0 out=ulong3[662]
// expect: out = repeat 331 7 2
kernel void extent(global ulong3 *out) {
    size_t x = get_global_id(0) - get_global_offset(0);
    out[get_global_id(1) * get_global_size(0) + x] +=
        (ulong3)(get_global_size(0), get_global_offset(0), get_work_dim());
}
