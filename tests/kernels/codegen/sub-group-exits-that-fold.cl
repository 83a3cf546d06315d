// A sub-group operation stays in its loop when the optimizer finds that every lane leaves after it.
// options: -cl-std=CL2.0
// run: inner_loop_unrolls global=13 local=13 out=int[13]
// expect: out = 9 12 7 9 12 7 9 12 19 21 10 19 21
// run: inner_loop_never_ends global=13 local=13 out=int[13] stops=1
// expect: out = 9 12 7 9 12 7 9 12 19 21 10 19 21
// run: by_goto global=13 local=13 out=int[13] stops=1
// expect: out = 9 12 7 9 12 7 9 12 19 21 10 19 21
// run: in_condition global=13 local=13 out=int[13] stops=1
// expect: out = 9 12 7 9 12 7 9 12 19 21 10 19 21
// run: inner_loop_only_returns global=13 local=13 out=int[13] stops=1
// expect: out = 9 12 7 9 12 7 9 12 19 21 10 19 21
int sum(int x) {
    return sub_group_non_uniform_reduce_add(x);
}

kernel void inner_loop_unrolls(global int *out) {
    int i = get_local_id(0);
    for (int k = 0; k < 1000; k++) {
        if (k != i % 3) continue;
        out[i] = sum(i);
        for (int j = 0; j < 4; j++)
            if (j == 2) return;
    }
}

kernel void inner_loop_never_ends(global int *out, int stops) {
    int i = get_local_id(0);
    for (int k = 0; k < 1000; k++) {
        if (k != i % 3) continue;
        out[i] = sum(i) - 2;
        for (int j = 0; stops; j++) {
            out[i]++;
            if (j == stops) return;
        }
    }
}

kernel void by_goto(global int *out, int stops) {
    int i = get_local_id(0), k = 0;
again:
    if (k == i % 3) {
        out[i] = sum(i);
        if (stops) return;
    }
    if (++k < 1000) goto again;
}

kernel void in_condition(global int *out, int stops) {
    int i = get_local_id(0), k = 0;
    while (k++ != i % 3 || (out[i] = sum(i), !stops)) {}
}

kernel void inner_loop_only_returns(global int *out, int stops) {
    int i = get_local_id(0);
    for (int k = 0; k < 1000; k++) {
        if (k != i % 3) continue;
        out[i] = sum(i);
        for (int j = 0;; j++)
            if (j == stops) return;
    }
}
