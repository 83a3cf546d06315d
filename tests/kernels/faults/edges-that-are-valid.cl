// Neither an idle lane, a pointer one past the end nor `vload3` at a buffer's end is a fault.
// run: edges global=70 out=int[2] in=const:int[6]:iota n=2
// expect: out = 18 27
kernel void edges(global int *out, global const int *in, int n) {
    int i = get_global_id(0), sum = 0;
    if (i >= n)
        return;
    for (global const int *p = in, *end = in + 3 * n; p != end; p++)
        sum += *p;
    int3 own = vload3(i, in);
    out[i] = sum + own.x + own.y + own.z;
}
