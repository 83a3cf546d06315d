// What a lane does on its way out of a loop, it does with those that leave in the same iteration.
// options: -cl-std=CL2.0
// run: by_break global=13 local=13 out=int[13]
// expect: out = 9 12 7 9 12 7 9 12 19 21 10 19 21
// check: vectorized
// run: by_return global=13 local=13 out=int[13]
// expect: out = 9 12 7 9 12 7 9 12 19 21 10 19 21
// run: by_flag global=13 local=13 out=int[13]
// expect: out = 9 12 7 9 12 7 9 12 19 21 10 19 21
// run: by_argument global=13 local=13 out=int[13] stops=1
// expect: out = 9 12 7 9 12 7 9 12 19 21 10 19 21
int sum(int x) {
    return sub_group_non_uniform_reduce_add(x);
}

kernel void by_break(global int *out) {
    int i = get_local_id(0);
    for (;;) {
        if (sub_group_broadcast_first(i % 3) == i % 3) {
            out[i] = sum(i);
            break;
        }
    }
}

int among_peers(int key, int x) {
    for (int k = 0; k < 3; k++)
        if (k == key) return sum(x);
    return -1;
}

kernel void by_return(global int *out) {
    out[get_local_id(0)] = among_peers(get_local_id(0) % 3, get_local_id(0));
}

kernel void by_flag(global int *out) {
    int i = get_local_id(0);
    for (int k = 0;; k++) {
        bool is_done = false;
        if (k == i % 3) out[i] = sum(i), is_done = true;
        if (is_done) break;
    }
}

// Once `stops` is known, no path leads from the sum back into the loop.
kernel void by_argument(global int *out, int stops) {
    int i = get_local_id(0);
    for (int k = 0; k < 1000; k++) {
        if (k != i % 3) continue;
        out[i] = sum(i);
        if (stops) break;
    }
}
