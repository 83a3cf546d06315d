// A guard on consecutive numbers is decided from the packet's ends, which must allow for numbers
// that wrap within the packet.
// run: guards global=8 local=8 out=int[48] start=0xfffffffd
// expect: out = 0 0 0 1 1 0 0 0  1 1 0 0 0 0 0 0  0 0 0 1 1 0 0 0
//   1 1 0 0 0 0 0 0  0 0 0 0 1 0 0 0  1 1 1 1 0 1 1 1
// run: guards global=8 local=8 out=int[48] start=2
// expect: out = 0 0 0 0 0 0 0 0  0 0 0 0 0 0 0 0  0 0 0 0 0 0 0 0
//   0 0 0 0 0 0 0 0  0 0 0 0 0 0 0 0  1 1 1 1 1 1 1 1
kernel void guards(global int *out, uint start) {
    uint i = get_global_id(0), n = start + i;
    int s = as_int(n + 0x80000000u);
    if (n < 2) out[i] = 1;
    if (n - 0xfffffffdu <= 1 && 0xfffffffcu < n) out[8 + i] = 1;
    if (s <= INT_MIN + 1) out[16 + i] = 1;
    if (s > INT_MAX - 3 && s != INT_MAX) out[24 + i] = 1;
    if (n == 1) out[32 + i] = 1;
    if (n != 1) out[40 + i] = 1;
}
