// The first region runs at width 1, so it says nothing of the lanes past the group's end. What an
// earlier launch left there must not wake them in the vectorized region.
// run: litter global=8 local=8 out=int[8]
// expect: out = repeat -1
// run: survivors global=3 local=3 in=int[8] out=int[8]
// expect: out = 4 4 4 0 0 0 0 0
kernel void litter(global int *out) {
    local int junk[4096];
    for (int i = get_local_id(0); i < 4096; i += 8) junk[i] = -1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = junk[out[get_local_id(0)]];
}

kernel void survivors(global const int *in, global int *out) {
    int id = get_local_id(0), turns = 0;
    if (in[id] == 1) return;
    if (in[id] == 2) goto second;
first:
    turns++;
second:
    if (++turns < 4 + in[turns]) goto first;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = 4;
    if (turns != 4) out[0] = -1;
}
