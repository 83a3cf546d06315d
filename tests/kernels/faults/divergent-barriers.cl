// run: in_branch global=8 local=8 out=int[8]:iota
// fault: divergent barrier
// run: in_loop global=8 local=8 out=int[8]:iota
// fault: divergent barrier
//
// The same barriers are fine when the data makes every work-item agree.
// run: in_branch global=8 local=8 out=int[8]:repeat,1
// expect: out = repeat 2
// run: in_loop global=8 local=8 out=int[8]:repeat,3
// expect: out = repeat 0
kernel void in_branch(global int *out) {
    if (out[get_global_id(0)] & 1)
        barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)]++;
}

kernel void in_loop(global int *out) {
    while (out[get_global_id(0)] > 0) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[get_global_id(0)]--;
    }
}
