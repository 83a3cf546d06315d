// The softmax of each row. A group strides along its row, and reduces twice in local memory.
#define GROUP 64

float across_group(float own, bool largest, local float *shared) {
    int id = get_local_id(0);
    shared[id] = own;
    for (int step = GROUP / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step)
            shared[id] = largest ? fmax(shared[id], shared[id + step]) : shared[id] + shared[id + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return shared[0];
}

kernel void softmax(global const float *in, global float *out, int columns) {
    local float peaks[GROUP], sums[GROUP];
    int row = get_group_id(0) * columns;
    float peak = -INFINITY, sum = 0;
    for (int i = get_local_id(0); i < columns; i += GROUP)
        peak = fmax(peak, in[row + i]);
    peak = across_group(peak, true, peaks);
    for (int i = get_local_id(0); i < columns; i += GROUP)
        sum += out[row + i] = exp(in[row + i] - peak);
    sum = across_group(sum, false, sums);
    for (int i = get_local_id(0); i < columns; i += GROUP)
        out[row + i] /= sum;
}
