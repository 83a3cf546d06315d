// Counter and bound have one stride, so all lanes leave together, unless the bound wraps.
// run: stretches global=8 local=8 out=int[8] start=0
// expect: out = 3 12 21 30 39 48 57 66
// run: stretches global=8 local=8 out=int[8] start=0xfffffff4
// expect: out = 3 12 21 0 39 48 57 66
kernel void stretches(global int *out, uint start) {
    uint i = get_global_id(0), sum = 0;
    for (uint k = start + 3 * i; k < start + 3 * i + 3; k++) sum += k - start;
    out[i] = sum;
}
