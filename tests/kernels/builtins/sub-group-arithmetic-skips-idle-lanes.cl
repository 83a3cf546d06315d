// Each result is compared with a loop over the active lanes. `out` has a bit for each that agrees.
// run: narrow global=21 local=21 in=int[24]:random active=0xb6 out=int[21]
// expect: out = repeat 255
// run: wide global=21 local=21 in=int[32]:random active=0xd6b5 out=int[21]
// expect: out = repeat 255
#define ADD(a, b) (a + b)
#define XOR(a, b) (a ^ b)
#define CHECK(T, call, value, combine, identity, first, end) { \
    T expected = identity, x = value(in[lane]); \
    for (uint i = first; i < min(end, size); i++) \
        if (active >> i & 1) expected = combine(expected, (T)value(in[i])); \
    agreed = agreed << 1 | (call == expected); \
}
#define SMALL(n) (n & 15)
#define LARGE(n) ((long)n << 20)

int check(global const int *in, uint active) {
    uint lane = get_sub_group_local_id(), size = get_sub_group_size(), quad = lane & ~3;
    int agreed = 0;
    in += get_sub_group_id() * get_max_sub_group_size();
    if (!(active >> lane & 1)) return 255;
    CHECK(uchar, sub_group_non_uniform_reduce_add(x), , ADD, 0, 0, size)
    CHECK(char, sub_group_non_uniform_scan_exclusive_min(x), , min, CHAR_MAX, 0, lane)
    CHECK(ushort, sub_group_non_uniform_scan_inclusive_max(x), , max, 0, 0, lane + 1)
    CHECK(long, sub_group_non_uniform_scan_inclusive_add(x), LARGE, ADD, 0, 0, lane + 1)
    CHECK(half, sub_group_non_uniform_scan_exclusive_add(x), SMALL, ADD, 0, 0, lane)
    CHECK(double, sub_group_non_uniform_reduce_min(x), , fmin, INFINITY, 0, size)
    CHECK(uint, sub_group_clustered_reduce_xor(x, 4), , XOR, 0, quad, quad + 4)
    CHECK(float, sub_group_clustered_reduce_max(x, 4), , fmax, -INFINITY, quad, quad + 4)
    return agreed;
}

kernel void narrow(global const int *in, uint active, global int *out) {
    out[get_global_id(0)] = check(in, active);
}

__attribute__((intel_reqd_sub_group_size(16)))
kernel void wide(global const int *in, uint active, global int *out) {
    out[get_global_id(0)] = check(in, active);
}
