// run: race global=1000 local=50 n=int[6]:0,0,0,0,-1,0 wide=long[2] sum=float[1]
// expect: n = 499500 -1000 -500 999 -1024 676240
// expect: wide = 8589934592000 1000
// expect: sum = 500
kernel void race(global int *n, global long *wide, global float *sum) {
    int i = get_global_id(0);
    atomic_add(n, i);
    atomic_dec(n + 1);
    atomic_min(n + 2, i - 500);
    atomic_max((global uint *)n + 3, i);
    atomic_and(n + 4, ~i);
    atomic_xor(n + 5, i * i);
    atom_add(wide, 1L << 33);
    atom_inc(wide + 1);

    int seen = 0, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg((global int *)sum, expected, as_int(as_float(expected) + 0.5f));
    } while (seen != expected);
}
