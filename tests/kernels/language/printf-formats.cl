// A format may be named. Hints to unroll change no result.
// run: formats
// prints: array 0
// prints: pointer 1
// prints: variable 2
// prints: variable 3
constant char array[] = "array %d\n";
constant char *constant pointer = "pointer %d\n";

kernel void formats() {
    constant char *variable = "variable %d\n";
    printf(array, 0);
#pragma unroll 4
    for (int i = 1; i < 2; i++) printf(pointer, i);
    __attribute__((opencl_unroll_hint(2)))
    for (int i = 2; i < 4; i++) printf(variable, i);
}
