// Each angle's sine and cosine share a reduction, but not across a store that changes the angle.
// run: waves global=4 x=float[4]:0.5,-2,100,1e6 s=float[4] c=float[4] later=float[4]
// expect: s = 0.479425539 -0.909297427 -0.506365641 -0.349993502 tolerance 4 ulp
// expect: c = 0.877582562 -0.416146837 0.862318872 0.936752128 tolerance 4 ulp
// expect: later = 0.0707372017 0.540302306 0.89200487 0.800638711 tolerance 4 ulp
kernel void waves(global float *x, global float *s, global float *c, global float *later) {
    size_t i = get_global_id(0);
    float cosine = cos(x[i]), sine = sin(x[i]);
    x[i] += 1;
    later[i] = cos(x[i]);
    s[i] = sine;
    c[i] = cosine;
}
