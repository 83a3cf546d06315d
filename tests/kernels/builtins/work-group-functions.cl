// Calls follow each other with no barrier between them, in groups that fill no packet.
// options: -cl-std=CL3.0
// run: scans global=6 local=3 in=int[6]:3,-1,4,1,5,-9 out=int8[6]
// expect: out = 3 0 3 2147483647 3 -2147483648 -1 4   2 3 -1 3 3 3 -1 4   6 2 -1 -1 4 3 -1 4
//   1 0 1 2147483647 1 -2147483648 -9 5   6 1 1 1 5 1 -9 5   -3 6 -9 1 5 5 -9 5
// run: floats global=3 local=3 in=float[3]:nan,2,-1 out=float4[3]
// expect: out = -1 2 inf -inf   -1 2 nan nan   -1 2 2 2
// run: volume global=14,3,2 local=7,3,2 out=long8[84]
// expect: out = repeat 3697966841856 861 33 12 5 1 0 1
// run: sums global=4096 local=4096 out=double4[4096]
// expect: out = repeat 4193280 4096 0 4294967295
// check: vectorized
// run: in_order global=33 local=33 out=float[33]
// expect: out = repeat 16777244
kernel void scans(global const int *in, global int8 *out) {
    int x = in[get_global_id(0)];
    out[get_global_id(0)] = (int8)(
        work_group_scan_inclusive_add(x), work_group_scan_exclusive_add(x),
        work_group_scan_inclusive_min(x), work_group_scan_exclusive_min(x),
        work_group_scan_inclusive_max(x), work_group_scan_exclusive_max(x),
        work_group_reduce_min(x), work_group_reduce_max(x));
}

kernel void floats(global const float *in, global float4 *out) {
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = (float4)(work_group_reduce_min(x), work_group_reduce_max(x),
        work_group_scan_exclusive_min(x), work_group_scan_exclusive_max(x));
}

int total(int x) { return work_group_reduce_add(x); }

kernel void volume(global long8 *out) {
    int i = get_local_linear_id();
    out[get_global_linear_id()] = (long8)(work_group_reduce_add((long)i << 32), total(i),
        work_group_broadcast(i, 5, 1, 1), work_group_broadcast(i, 5, 1), work_group_broadcast(i, 5),
        work_group_any(i == 41), work_group_all(i), work_group_all(-1 - i));
}

kernel void sums(global double4 *out) {
    uint i = get_local_id(0);
    out[i] = (double4)(work_group_reduce_add(i * 0.5), work_group_reduce_add((half)1),
        work_group_scan_exclusive_add(1u) - i, work_group_reduce_max(~i));
}

// The first of the eight chains loses its four ones; each of the others adds 4.
kernel void in_order(global float *out) {
    out[get_local_id(0)] = work_group_reduce_add(get_local_id(0) ? 1.0f : 0x1p24f);
}
