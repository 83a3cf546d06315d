// These indices are contiguous or uniform in most packets, and are gathered in the others.
// run: neighbours global=70 local=70 in=int[70]:iota out=int[70] turned=int[70] last=69 period=67
// expect: out = 100 200 301 402 503 604 705 806 907 1008 1109 1210 1311 1412 1513 1614 1715 1816
//   1917 2018 2119 2220 2321 2422 2523 2624 2725 2826 2927 3028 3129 3230 3331 3432 3533 3634 3735
//   3836 3937 4038 4139 4240 4341 4442 4543 4644 4745 4846 4947 5048 5149 5250 5351 5452 5553 5654
//   5755 5856 5957 6058 6159 6260 6361 6462 6563 6664 6765 16866 16967 16968
// expect: turned = 67 68 69 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26
//   27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58
//   59 60 61 62 63 64 65 66
// check: vectorized
kernel void neighbours(global const int *in, global int *out, global int *turned, int last, int period) {
    int i = get_global_id(0);
    out[i] = in[max(i - 1, 0)] + 100 * in[min(i + 1, last)] + 10000 * in[i / period];
    turned[(i + 3) % (last + 1)] = i;
}
