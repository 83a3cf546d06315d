// Even work-items go around the inner loop once and then twice, and odd ones twice and then once.
// All reach the one barrier three times, and each keeps the values of its own outer iteration.
// run: k global=4 local=4 out=int[4] digits=int[2]:3,7 laps=int[4]:1,2,2,1 rounds=2
// expect: out = 377 337 377 337
kernel void k(global int *out, global const int *digits, global const int *laps, int rounds) {
    int id = get_local_id(0);
    for (int outer = 0; outer < rounds; outer++) {
        int digit = digits[outer], left = laps[2 * outer + id % 2];
        do {
            barrier(CLK_LOCAL_MEM_FENCE);
            out[id] = 10 * out[id] + digit;
        } while (--left);
    }
}
