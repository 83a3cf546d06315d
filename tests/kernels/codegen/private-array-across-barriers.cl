// Only the first region indexes the array by a variable. It still lives on in the others.
// run: rounds global=4 local=4 n=3 trips=2 out=int[4]
// expect: out = 26 66 26 66
kernel void rounds(int n, int trips, global int *out) {
    int i = get_global_id(0), own[2] = {10, 20};
    own[i & 1] += 40;
    for (int r = 0; r < n; r++) {
        int j = 0;
        do {
            barrier(CLK_LOCAL_MEM_FENCE);
            own[1] += r;
        } while (++j < trips);
    }
    out[i] = own[1];
}
