// options: -cl-std=CL2.0
typedef struct { char tag; long values[9]; } Packet;

// Only 10 of 13 packets fit.
// run: fill global=13 local=13 out=pipe:ring:10 refused=int[1]
// expect: refused = 3
kernel void fill(write_only pipe Packet out, global int *refused) {
    Packet packet = { 7, { [8] = 1L << 40 } };
    if (write_pipe(out, &packet) < 0) atomic_inc(refused);
}

// run: drain global=7 local=7 in=pipe:ring:10 out=long[7]
// expect: out = repeat 0x10000000007
kernel void drain(read_only pipe Packet in, global long *out) {
    Packet packet;
    if (read_pipe(in, &packet) == 0) out[get_global_id(0)] = packet.tag + packet.values[8];
}

// The reservation wraps around the ring, and leaves no room for two more.
// run: fill_by_group global=6 local=6 out=pipe:ring:10 valid=int[6]
// expect: valid = repeat 10
kernel void fill_by_group(write_only pipe Packet out, global int *valid) {
    reserve_id_t id = work_group_reserve_write_pipe(out, 6);
    Packet packet = { get_local_id(0) };
    write_pipe(out, id, 5 - get_local_id(0), &packet);
    work_group_commit_write_pipe(out, id);
    reserve_id_t more = work_group_reserve_write_pipe(out, 2);
    valid[get_global_id(0)] = 10 * is_valid_reserve_id(id) + is_valid_reserve_id(more);
}

// run: drain_by_sub_group global=8 local=8 in=pipe:ring:10 tags=int[8] counts=uint2[8]
// expect: tags = 7 7 7 5 4 3 2 1
// expect: counts = repeat 1 10
kernel void drain_by_sub_group(read_only pipe Packet in, global int *tags, global uint2 *counts) {
    uint lane = get_sub_group_local_id();
    reserve_id_t id = sub_group_reserve_read_pipe(in, 8);
    Packet packet;
    read_pipe(in, id, lane, &packet);
    sub_group_commit_read_pipe(in, id);
    tags[lane] = packet.tag;
    counts[lane] = (uint2)(get_pipe_num_packets(in), get_pipe_max_packets(in));
}
