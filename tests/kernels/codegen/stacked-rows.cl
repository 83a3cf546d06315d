// Groups this narrow run several rows in lockstep. Rows share the loads of a column, and must not
// share a private array or the two steps of a local atomic.
// run: product global=4,4 local=4,4 out=int[16]
// expect: out = 90 100 110 120 202 228 254 280 314 356 398 440 426 484 542 600
// run: private_table global=4,4 local=4,4 out=int[16]
// expect: out = 0 0 2 7 10 1 7 1 0 7 2 20 7 3 30 3
// run: tally global=4,4 local=4,4 out=int[16]
// expect: out = 8 8 8 8 8 8 8 8 8 8 8 8 8 8 8 8
kernel void product(global int *out) {
    local int tile[4][4];
    int x = get_local_id(0), y = get_local_id(1), sum = 0;
    tile[y][x] = 4 * y + x + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 4; k++) sum += tile[y][k] * tile[k][x];
    out[4 * y + x] = sum;
}

kernel void private_table(global int *out) {
    int x = get_global_id(0), y = get_global_id(1);
    int table[4] = {y, 10 * y, x, 7};
    out[4 * y + x] = table[(x + y) % 4];
}

kernel void tally(global int *out) {
    local int counts[4][4];
    int x = get_local_id(0), y = get_local_id(1);
    counts[y][x] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&counts[y / 2][0]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[4 * y + x] = counts[y / 2][0];
}
