// Only some lanes take the path that rescales.
// run: measure global=6 lengths=float[6] units=float2[6] in=float2[6]
// input: in = 3 4  3e30 -4e30  0 0  3e-30 4e-30  -inf 1  -6 8
// expect: lengths = 5 5e30 0 5e-30 inf 10 tolerance 2 ulp
// expect: units = 0.6 0.8  0.6 -0.8  0 0  0.6 0.8  -1 0  -0.6 0.8 tolerance 3 ulp
// check: vectorized
kernel void measure(global float *lengths, global float2 *units, global const float2 *in) {
    int i = get_global_id(0);
    lengths[i] = length(in[i]);
    units[i] = normalize(in[i]);
}
