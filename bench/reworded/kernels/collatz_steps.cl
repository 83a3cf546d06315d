// Lanes leave a loop at very different times, and it reads no memory.
kernel void collatz_steps(global const uint *in, global uint *out) {
    uint steps = 0;
    for (ulong n = in[get_global_id(0)]; n > 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    out[get_global_id(0)] = steps;
}
