// The active lanes are those in the same iteration and on the same side of each branch.
// options: -cl-std=CL2.0
// run: uneven global=21 local=21 out=int[21]
// expect: out = 8000000 8060011 8101206 8121014 8131610 8000000 8061200 8101011 8155634 8173155
//   8000000 8060033 8113434 8152255 8175648 8000000 5043400 5073636 5095218 5105555 5000000
// check: vectorized
// run: nested global=12 local=12 out=int[12] rounds=3
// expect: out = 45 45 45 45 45 45 45 45 27 27 27 27
// run: skips global=19 local=19 out=int[19] rounds=3
// expect: out = 2248 2148 2148 2248 2148 2148 2248 2148 2148 2248 2148 2148 2248 2148 2148 2248 409
//   409 409
int count(void) {
    return sub_group_non_uniform_reduce_add(1);
}

kernel void uneven(global int *out) {
    int i = get_local_id(0), total = 0;
    for (int t = 0; t < i % 5; t++) {
        if ((i + t) % 2)
            total += sub_group_non_uniform_reduce_add(i);
        else
            total += 100 * sub_group_non_uniform_reduce_add(i);
        total += 10000 * count();
    }
    out[i] = total + 1000000 * count();
}

// Nothing lies between the starts of the two loops.
kernel void nested(global int *out, int rounds) {
    int i = get_local_id(0), steps = 0, total = 0;
    do {
        do steps++; while (steps <= i % 3);
        total += sub_group_reduce_add(steps);
        steps = 0;
    } while (--rounds);
    out[i] = total;
}

// A lane that skips the end of an iteration does not get ahead.
__attribute__((intel_reqd_sub_group_size(16)))
kernel void skips(global int *out, int rounds) {
    int i = get_local_id(0), t = -1;
    while (++t < rounds) {
        out[i] += count();
        if ((i + t) % 3 == 0) continue;
        out[i] += 100 * count();
    }
}
