// The functions of `cl_khr_work_group_uniform_arithmetic`, with the identity in the first place.
// options: -cl-std=CL3.1
// run: combine global=4 local=4 in=int[4]:7,6,0,3 out=int8[4]
// expect: out = 1 -1 7 7 1 1 1 2   7 7 7 1 1 1 0 2   42 6 7 1 1 1 0 2   0 0 7 2 0 1 1 2
kernel void combine(global int *in, global int8 *out) {
    int x = in[get_local_id(0)];
    out[get_local_id(0)] = (int8)(
        work_group_scan_exclusive_mul(x), work_group_scan_exclusive_and(x),
        work_group_reduce_or(x), work_group_scan_inclusive_xor(x),
        work_group_scan_exclusive_logical_and(x), work_group_reduce_logical_or(x),
        work_group_scan_inclusive_logical_xor(x), work_group_reduce_xor(x));
}
