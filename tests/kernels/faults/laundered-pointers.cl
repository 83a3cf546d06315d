// A pointer that has been an integer, or has lain in memory, still cannot leave the launch's memory.
// run: through_integer out=int[4] distance=1099511627776
// fault: write out of bounds
// run: through_integer out=int[4] distance=8
// expect: out = 0 0 1 0
// run: from_memory address=ulong[1]:0x10000000
// fault: write out of bounds
// run: from_memory address=ulong[1]:0
// fault: null pointer
kernel void through_integer(global int *out, ulong distance) {
    *(global int *)((ulong)out + distance) = 1;
}

kernel void from_memory(global ulong *address) {
    *(global int *)*address = 1;
}
