// Variables in global memory start with their initializers, and keep their values through a launch.
// options: -cl-std=CL3.0
// run: count out=int[3]
// expect: out = 0 0 30
int counter;
global int table[] = {10, 20, 30};
global int *global last = &table[2];

int next(void) {
    static int calls = 5;
    return calls++;
}

kernel void count(global int *out) {
    int before = counter, first = next();
    counter += 2;
    out[0] = counter - before - 2;
    out[1] = next() - first - 1;
    out[2] = *last;
}
