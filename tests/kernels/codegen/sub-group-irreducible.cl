// Code that cannot be vectorized still has sub-groups of the full size.
// options: -cl-std=CL2.0
// run: tangled global=11 local=11 out=long[11] rounds=3
// expect: out = 8710193676288 8710193676288 8710193676288 8710193676288 8710193676288 8710193676288
//   8710193676288 8710193676288 3551937953792 3551937953792 3551937953792
// check: not vectorized
// run: tangled global=11 local=11 out=long[10] rounds=3
// fault: work-item 10 writes
// run: parted global=16 local=16 out=int[16]
// fault: barrier
kernel void tangled(global long *out, int rounds) {
    long n = get_local_id(0);
    int t = 0;
    if (n % 2) goto middle;
top:
    n += 100;
middle:
    if (++t < rounds) goto top;
    out[get_local_id(0)] = sub_group_reduce_add(n << 32);
}

kernel void parted(global int *out) {
    if (sub_group_any(get_local_id(0) == 3)) barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = 1;
}
