// The first trip of the inner loop sees the new `r`, not that of the round before.
// run: k global=4 local=4 out=int[4] rounds=3 trips=2
// expect: out = repeat 6
kernel void k(global int *out, int rounds, int trips) {
    for (int r = 0; r < rounds; r++) {
        int j = 0;
        do {
            out[get_global_id(0)] += r;
            barrier(CLK_LOCAL_MEM_FENCE);
        } while (++j < trips);
    }
}
