// The atomic decides a branch but not when the loop ends, so no lane can wait for another.
// run: first_hits global=12 local=12 seen=int[5] firsts=int[1] rounds=3
// expect: seen = 7 8 8 7 6
// expect: firsts = 5
// check: vectorized
kernel void first_hits(global int *seen, global int *firsts, int rounds) {
    for (int round = 0; round < rounds; round++)
        if (atomic_inc(&seen[(get_global_id(0) + round) % 5]) == 0) atomic_inc(firsts);
}
