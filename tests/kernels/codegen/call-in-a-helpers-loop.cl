// A helper's loop runs in packets and calls another helper. The first must still know its work-item.
// run: k global=4 local=4 out=float[64] ids=int[4] n=16
// expect: ids = 0 1 2 3
__attribute__((noinline)) float twice(float x) { return 2 * x + 1; }

__attribute__((noinline)) void work(global float *out, global int *ids, int n) {
    global float *own = out + get_global_id(0) * n;
    for (int i = 0; i < n; i++) own[i] = twice(own[i]);
    ids[get_global_id(0)] = get_local_id(0);
}

kernel void k(global float *out, global int *ids, int n) { work(out, ids, n); }
