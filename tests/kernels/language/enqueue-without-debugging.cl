// Only `-g` tells the causes of failure apart.
// options: -cl-std=CL2.0
// run: failure q=null out=int[1]
// expect: out = 1
kernel void failure(queue_t q, global int *out) {
    *out = enqueue_kernel(q, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{}) == CLK_ENQUEUE_FAILURE;
}
