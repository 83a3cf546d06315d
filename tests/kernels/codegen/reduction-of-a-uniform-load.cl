// The steps of the reduction want the loaded value in fewer lanes than the exclusive or does.
// run: k global=16 local=16 out=int[16] in=int[1]
// expect: out = 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global int *out, global const int *in) {
    int i = get_global_id(0), v = in[0];
    out[i] = sub_group_reduce_add(v) + (v ^ i);
}
