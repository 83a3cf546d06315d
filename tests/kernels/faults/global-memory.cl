// Each report names the fault, the place, the work-item, the object and the offset.
// run: copy global=9 out=int[8] in=int[9] shift=0
// fault: write out of bounds in kernel `copy`
// fault: global-memory.cl:20:
// fault: work-item 8 writes 4 bytes at offset 32 of `out`, which has 32 bytes
// run: copy global=8 out=int[8] in=int[8] shift=-1
// fault: work-item 0 reads 4 bytes at offset -4 of `in`
// run: copy global=8 out=int[8] in=int[8] shift=268435456
// fault: read out of bounds
// run: copy global=8 out=int[8] in=null shift=0
// fault: read through a null pointer
// run: copy global=8 out=const:int[8] in=int[8] shift=0
// fault: write to read-only memory
//
// The program still works after all of those.
// run: copy global=4 out=int[4] in=const:int[5]:iota shift=1
// expect: out = 1 2 3 4
kernel void copy(global int *out, global const int *in, int shift) {
    int i = get_global_id(0);
    out[i] = in[i + shift];
}
