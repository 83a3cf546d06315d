// Neighbours along y use neighbouring memory, so x and y change places, offsets and sizes too.
// run: columns global=5,9 global_offset=1,2 out=int[45]
// expect: out = 1025 1035 1045 1055 1065 1075 1085 1095 1105 2025 2035 2045 2055 2065 2075 2085
//   2095 2105 3025 3035 3045 3055 3065 3075 3085 3095 3105 4025 4035 4045 4055 4065 4075 4085 4095
//   4105 5025 5035 5045 5055 5065 5075 5085 5095 5105
// run: columns global=5,9 global_offset=1,2 out=int[44]
// fault: (5, 10)
kernel void columns(global int *out) {
    int x = get_global_id(0), y = get_global_id(1);
    int place = (x - get_global_offset(0)) * get_global_size(1) + y - get_global_offset(1);
    out[place] = x * 1000 + y * 10 + get_global_size(0);
}
