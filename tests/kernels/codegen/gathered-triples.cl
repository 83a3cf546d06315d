// A gather of triples reads a fourth cell, but not past the end of a buffer.
// run: sums global=32 bytes=uchar[66]:iota words=int[66]:iota out=int[32]
// expect: out = 381 336 291 246 201 354 309 264 219 372 327 282 237 192 345 300
//   255 210 363 318 273 228 381 336 291 246 201 354 309 264 219 372
// check: vectorized
kernel void sums(global const uchar *bytes, global const int *words, global int *out) {
    int i = get_global_id(0), j = i * 5 % 22;
    int3 both = convert_int3(vload3(j, bytes)) + 2 * vload3(21 - j, words);
    out[i] = both.x + 3 * both.y - both.z;
}
