// options: -cl-std=CL3.0

typedef struct { char tag; float3 place; } Item;
typedef write_only pipe Item Sink;

int send(Sink sink, Item item) { return write_pipe(sink, &item); }

// A pipe passes through a typedef, a function and a block.
// run: produce sink=pipe:items:4 status=int[1]:-1
// expect: status = 0
kernel void produce(Sink sink, global int *status) {
    *status = send(sink, (Item){1, (float3)(0, 0, 2)});
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{
        send(sink, (Item){3, (float3)(0, 0, 4)});
    });
}

// run: consume source=pipe:items:4 out=float[5]
// expect: out = 3 4 1 2 0
kernel void consume(pipe Item source, global float *out) {
    reserve_id_t ids[2] = {reserve_read_pipe(source, 2), CLK_NULL_RESERVE_ID};
    for (int i = 0; i < 2; i++) {
        Item item;
        read_pipe(source, ids[0], 1 - i, &item);
        vstore2((float2)(item.tag, item.place.z), i, out);
    }
    commit_read_pipe(source, ids[0]);
    out[4] = is_valid_reserve_id(ids[1]);
}
