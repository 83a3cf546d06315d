// Each work-item picks its own object, and asks where it is. 1 is global, 2 local and 4 private.
// options: -cl-std=CL3.0
// run: spaces global=20 local=10 out=int[20] scratch=int[10]
// expect: out = repeat 1 1 2 2 2 2 4 4 4 0
// run: fences global=2 out=int[2]
// expect: out = 1 1
int total;

__attribute__((noinline)) int space_of(const int *p) {
    return (p && to_global(p) == p) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0);
}

kernel void spaces(global int *out, local int *scratch) {
    local int shared[4];
    int kept[3], i = get_local_id(0);
    int *choices[] = {out, &total, shared, shared + 4, scratch, scratch + 10, kept, kept + 3, &i, 0};
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = space_of(choices[i]);
}

kernel void fences(global int *out) {
    local int shared;
    int i = get_global_id(0), own = 0;
    *to_private(&own) = get_fence(i ? (int *)out : &shared) == (i ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
    out[i] = own;
}
