// Lanes that share an address share one locked instruction, and each still gets a ticket of its own.
// run: tickets global=21 local=21 counters=int[7]:0,100,99,-99,-1,0,0 taken=int[15]
// expect: counters = 14 -47 -9 10 -1797559 1797558 9
// expect: taken = 1 1 1 1 1 1 1 1 1 1 1 1 1 1 0
// check: vectorized
kernel void tickets(global int *counters, global int *taken) {
    int i = get_global_id(0);
    if (i % 3 == 0) return;
    taken[atomic_inc(&counters[0])] += 1;
    atomic_sub(&counters[1], i);
    atomic_min(&counters[2], i - 10);
    atomic_max(&counters[3], i - 10);
    atomic_and(&counters[4], ~(1 << i));
    atomic_or(&counters[5], 1 << i);
    atomic_xor(&counters[6], i);
}
