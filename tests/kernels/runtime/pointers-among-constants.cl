// A constant's initial value may point into another constant.
// run: follow global=2 out=int[2]
// expect: out = 30 10
constant int numbers[] = {10, 20, 30};
constant int *constant places[] = {numbers + 2, numbers};

kernel void follow(global int *out) {
    out[get_global_id(0)] = *places[get_global_id(0)];
}
