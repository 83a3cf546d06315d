// What drops the lane's number is uniform, and what nearly does is not.
// options: -cl-std=CL2.0
// run: parts global=24 local=24 global_offset=0 out=int[24]
// expect: out = 33000115 33001139 33002163 33003187 23020595 23021619 23022643 23023667 33041210
//   33042186 33043210 33044234 23061642 23062666 23063690 23064714 33065804 33066828 33067852
//   33068876 23086284 23087308 23088332 23089356
// run: parts global=24 local=12 global_offset=0 out=int[24]
// expect: out = 33000115 33001139 33002163 33003187 23020595 23021619 23022643 23023667 33041210
//   33042186 33043210 33044234 33061683 33062707 33063731 33064755 23065843 23066867 23067891
//   23068915 33086330 33087306 33088330 33089354
// run: parts global=24 local=24 global_offset=3 out=int[24]
// expect: out = 33003187 33020595 33021619 33022643 23023667 23041203 23042227 23043251 33044282
//   33061642 33062666 33063690 23064714 23065802 23066826 23067850 33068876 33086284 33087308
//   33088332 23089356 23106892 23107916 23108940
kernel void parts(global int *out) {
    int g = get_global_id(0), l = get_local_id(0), laps = 0;
    for (uint i = get_sub_group_local_id(); i < 24; i += get_max_sub_group_size()) laps++;
    for (uint i = get_sub_group_local_id(); i < 20; i += get_max_sub_group_size()) laps += 10;
    out[g - get_global_offset(0)] = (l < 8) + 2 * (l <= 15) + 4 * (l >= 16) + 8 * (l > 7) + 16 * (l < 9)
        + 32 * (l <= 8) + 64 * (g - 16 < 0) + 128 * (g / 8) + 1024 * (g % 16) + 16384 * (g / 4 % 2)
        + 32768 * ((g & ~7) >> 3) + 1000000 * laps;
}
