// options: -cl-std=CL3.0
// run: number global=4,2,2 local=2,1,2 global_offset=5,6,7 out=int[16]
// expect: out = 200 201 200 201 200 201 200 201 202 203 202 203 202 203 202 203
kernel void number(global int *out) {
    out[get_global_linear_id()] = 100 * get_enqueued_local_size(2) + get_local_linear_id();
}
