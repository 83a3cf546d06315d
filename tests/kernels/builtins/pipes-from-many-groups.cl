// Each pair stays together, and each number comes out once.
// options: -cl-std=CL2.0
// run: produce global=1024 local=32 out=pipe:pairs:2048 valid=int[1024]
// expect: valid = repeat 1
kernel void produce(write_only pipe int out, global int *valid) {
    int2 pair = (int2)(1, -1) * (int)get_global_id(0);
    reserve_id_t id = reserve_write_pipe(out, 2);
    for (uint i = 0; i < 2; i++) write_pipe(out, id, i, (int *)&pair + i);
    commit_write_pipe(out, id);
    valid[pair.x] = is_valid_reserve_id(id);
}

// run: consume global=1088 local=32 in=pipe:pairs:2048 seen=int[1024]
// expect: seen = repeat 1
kernel void consume(read_only pipe int in, global int *seen) {
    reserve_id_t id = reserve_read_pipe(in, 2);
    if (!is_valid_reserve_id(id)) return;
    int first, second;
    read_pipe(in, id, 0, &first);
    read_pipe(in, id, 1, &second);
    commit_read_pipe(in, id);
    if (first == -second) atomic_inc(seen + first);
}

// Forged ids name a slot past the last, and reach nothing.
// run: forge global=4 local=4 out=pipe:small:3 ids=ulong[4]:0,0x100000008,0xffffffff00000000,0xffffffffffffffff status=int[4]
// expect: status = repeat -1
kernel void forge(write_only pipe int out, global const ulong *ids, global int *status) {
    int i = get_global_id(0);
    ulong bits = ids[i];
    status[i] = write_pipe(out, *(reserve_id_t *)&bits, 0, &i);
}
