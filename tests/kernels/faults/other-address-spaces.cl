// An access is held to its own object, even where a neighbour lies just after it.
// run: in_local global=4 local=4 out=int[4] shift=1
// fault: work-item 3 reads 4 bytes at offset 16 of `tile`, which has 16 bytes
// run: in_argument global=4 local=4 out=int[4] tile=int[3]
// fault: work-item 3 writes 4 bytes at offset 12 of `tile`, which has 12 bytes
// run: in_private global=4 out=int[4] shift=1
// fault: work-item 3 reads 4 bytes at offset 16 of `own`, which has 16 bytes
// run: in_constant global=4 out=int[4] shift=1
// fault: work-item 3 reads 4 bytes at offset 16 of `table`, which has 16 bytes
constant int table[4] = {5, 6, 7, 8};
constant int neighbour[4] = {1, 2, 3, 4};

kernel void in_local(global int *out, int shift) {
    local int tile[4], after[4];
    int i = get_local_id(0);
    tile[i] = after[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i + shift] + after[3 - i];
}

kernel void in_argument(global int *out, local int *tile) {
    int i = get_local_id(0);
    tile[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[0];
}

kernel void in_private(global int *out, int shift) {
    int i = get_global_id(0), own[4] = {i, 2, 3, 4};
    out[i] = own[i + shift];
}

kernel void in_constant(global int *out, int shift) {
    int i = get_global_id(0);
    out[i] = table[i + shift] + neighbour[i];
}
