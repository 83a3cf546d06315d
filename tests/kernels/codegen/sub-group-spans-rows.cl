// A sub-group is a run of linear local ids, whatever the shape of its work-group.
// options: -cl-std=CL2.0
// run: rows global=6,3,2 local=3,3,2 global_offset=5,0,0 out=int[36]
// expect: out = 5 10011 20018 8 10017 20027 29 10041 20054 41 10056 20072 71 10089 21019 92 10113
//   21022 1042 11066 21091 1048 11075 21103 1120 11150 21181 1135 11168 21202 1216 12036 22073 1240
//   12039 22079
// check: vectorized
// run: rows global=2,10 local=1,10 out=int[20]
// expect: out = 0 1 2 4 6 9 12 16 20 25 30 36 42 49 56 64 1016 1017 1034 1036
// run: rows global=8,4 local=8,2 out=int[32]
// expect: out = 0 10001 20003 30006 40010 50015 60021 70028 1008 11017 21027 31038 41050 51063
//   61077 71092 16 10033 20051 30070 40090 50111 60133 70156 1024 11049 21075 31102 41130 51159
//   61189 71220
// run: rows global=3,3 local=3,3 out=int[7]
// fault: work-item (1, 2) writes
__attribute__((noinline)) int place(void) {
    return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
}

kernel void rows(global int *out) {
    int sum = sub_group_scan_inclusive_add(place());
    barrier(CLK_LOCAL_MEM_FENCE);
    out[place() - get_global_offset(0)] = sum + 1000 * get_sub_group_id() + 10000 * get_local_id(0);
}
