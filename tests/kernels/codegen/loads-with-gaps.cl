// Whole registers are loaded across the gaps, but never past the last cell, which ends each buffer.
// run: sums global=64 bytes=uchar[190]:iota words=int[127]:iota longs=long[127]:iota out=long[64]
// expect: out = 1260 1443 1626 1809 1992 2175 2358 2541 2724 2907 3090 3273 3456 3639 3822 4005
//   4188 4371 4554 4737 4920 5103 5286 5469 5652 5835 6018 6201 6384 6567 6750 6933
//   7116 7299 7482 7665 7848 8031 8214 8397 8580 8763 8946 9129 9312 9495 9678 9861
//   10044 10227 10410 10593 10776 10959 11142 11325 11508 11691 11874 12057 12240 12423 12606 12789
// check: vectorized
kernel void sums(global const uchar *bytes, global const int *words, global const long *longs, global long *out) {
    int i = get_global_id(0);
    out[i] = bytes[3 * i] + 10 * words[126 - 2 * i] + 100 * longs[2 * i];
}
