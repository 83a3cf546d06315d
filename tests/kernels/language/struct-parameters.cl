// Each work-item has its own copy of a struct argument, and a kernel can pass one to a kernel.
// run: changes global=3 out=int[3] value=int[3]:1,2,3
// expect: out = 16 26 36
typedef struct { int items[3]; } Triple;

kernel void reads(global int *out, Triple value) {
    out[get_global_id(0)] = value.items[0] + value.items[1] + value.items[2];
}

kernel void changes(global int *out, Triple value) {
    int i = get_global_id(0);
    value.items[i] += 10 * (i + 1);
    reads(out, value);
}
