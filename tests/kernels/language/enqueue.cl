// options: -cl-std=CL3.0 -g

#define NOW CLK_ENQUEUE_FLAGS_NO_WAIT
#define AFTER CLK_ENQUEUE_FLAGS_WAIT_KERNEL

typedef struct { char tag; double weight; global float *target; } Small;
typedef struct { short items[50]; } Large;

// run: captures out=float[8]
// expect: out = -3 200 0.5 2.25 -7 9 4 1.5
kernel void captures(global float *out) {
    char negative = -3;
    uchar2 bytes = (uchar2)(1, 200);
    float3 vector = (float3)(0, 0, 0.5f);
    Small small = {-7, 2.25, out + 4};
    Large large = {.items[49] = 9};
    int array[3] = {2, 3, 4};
    half narrow = 1.5f;
    enqueue_kernel(get_default_queue(), AFTER, ndrange_1D(1), ^{
        vstore4((float4)(negative, bytes.y, vector.z, (float)small.weight), 0, out);
        vstore4((float4)(small.tag, large.items[49], array[2], (float)narrow), 0, small.target);
    });
}

// Each work-item enqueues a row of its own length.
// run: rows global=3 q=default out=int[9]
// expect: out = 10 0 0  20 21 0  30 31 32
kernel void rows(queue_t q, global int *out) {
    int row = get_global_id(0);
    enqueue_kernel(q, AFTER, ndrange_1D(row + 1), ^{
        out[3 * row + get_global_id(0)] = 10 * (row + 1) + get_global_id(0);
    });
}

// run: ranges out=int[6]
// expect: out = 2 5 7 6 2 12
kernel void ranges(global int *out) {
    size_t offset[] = {5, 7}, all[] = {6, 2}, group[] = {2, 1};
    enqueue_kernel(get_default_queue(), AFTER, ndrange_2D(offset, all, group), ^{
        atomic_inc(out + 5);
        if (get_global_linear_id() != 0) return;
        out[0] = get_work_dim();
        vstore4((int4)(get_global_id(0), get_global_id(1), get_global_size(0), get_local_size(0)), 0, out + 1);
    });
}

// run: local_memory out=int[4]
// expect: out = 33 22 11 0
kernel void local_memory(global int *out) {
    void (^reverse)(local int *, local void *) = ^(local int *ones, local void *memory) {
        local int *tens = memory;
        int i = get_local_id(0);
        ones[i] = i;
        tens[i] = 10 * i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = ones[3 - i] + tens[3 - i];
    };
    if (get_kernel_work_group_size(reverse) >= 4 && get_kernel_preferred_work_group_size_multiple(reverse))
        enqueue_kernel(get_default_queue(), AFTER, ndrange_1D(4, 4), reverse, 16, 4 * sizeof(int));
}

// Events, not the order of the calls, decide the order of the digits.
// run: events out=int[1]
// expect: out = 123
kernel void events(global int *out) {
    queue_t q = get_default_queue();
    ndrange_t one = ndrange_1D(1);
    clk_event_t gate = create_user_event(), done[2], marker;
    enqueue_kernel(q, NOW, one, 1, &gate, &done[0], ^{ *out = *out * 10 + 2; });
    enqueue_kernel(q, NOW, one, 0, NULL, &done[1], ^{
        *out = *out * 10 + 1;
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
    });
    enqueue_marker(q, 2, done, &marker);
    enqueue_kernel(q, NOW, one, 1, &marker, NULL, ^{ *out = *out * 10 + 3; });
    release_event(done[0]);
    release_event(done[1]);
    release_event(marker);
}

// A kernel may enqueue itself, which is no recursion.
// run: countdown n=5 out=int[1]
// expect: out = 54321
kernel void countdown(int n, global int *out) {
    *out = *out * 10 + n;
    if (n > 1) enqueue_kernel(get_default_queue(), AFTER, ndrange_1D(1), ^{ countdown(n - 1, out); });
}

// run: sub_groups out=uint[2]
// expect: out = 8 3
kernel void sub_groups(global uint *out) {
    out[0] = get_kernel_max_sub_group_size_for_ndrange(ndrange_1D(40, 20), ^{});
    out[1] = get_kernel_sub_group_count_for_ndrange(ndrange_1D(40, 20), ^{});
}

// run: failures out=int[8]
// expect: out = repeat 1
kernel void failures(global int *out) {
    queue_t q = get_default_queue();
    ndrange_t one = ndrange_1D(1);
    clk_event_t none = CLK_NULL_EVENT;
    out[0] = enqueue_kernel(CLK_NULL_QUEUE, NOW, one, ^{}) == CLK_INVALID_QUEUE;
    out[1] = enqueue_kernel(q, NOW, ndrange_1D(1 << 30, 1 << 30), ^{}) == CLK_INVALID_NDRANGE;
    out[2] = enqueue_kernel(q, NOW, one, 1, NULL, NULL, ^{}) == CLK_INVALID_EVENT_WAIT_LIST;
    out[3] = enqueue_kernel(q, NOW, one, 0, &none, NULL, ^{}) == CLK_INVALID_EVENT_WAIT_LIST;
    out[4] = enqueue_kernel(q, NOW, one, 1, &none, &none, ^{}) == CLK_INVALID_EVENT_WAIT_LIST;
    out[5] = enqueue_kernel(q, NOW, one, ^(local void *p) {}, 0) == CLK_INVALID_ARG_SIZE;
    out[6] = !is_valid_event(none) && none == CLK_NULL_EVENT && q != CLK_NULL_QUEUE;
    out[7] = enqueue_kernel(q, NOW, one, ^{}) == CLK_SUCCESS;
}

// The most that a block may capture.
// run: largest out=int[1]
// expect: out = 1021
kernel void largest(global int *out) {
    int array[1022];
    for (int i = 0; i < 1022; i++) array[i] = i;
    enqueue_kernel(get_default_queue(), AFTER, ndrange_1D(1), ^{ *out = array[1021]; });
}

// run: overrun out=int[4]
// fault: out of bounds
kernel void overrun(global int *out) {
    enqueue_kernel(get_default_queue(), AFTER, ndrange_1D(5), ^{ out[get_global_id(0)] = 1; });
}
