// Lane 0 is switched off and must not trap; five items leave a partial packet.
// run: quotients global=5 local=5 out=int[5]
// expect: out = -1 12 6 4 3
// check: vectorized
kernel void quotients(global int *out) {
    int i = get_global_id(0);
    out[i] = i ? 12 / i : -1;
}
