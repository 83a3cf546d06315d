// A struct that fills a range is evaluated once, as a number is.
// run: fill in=int[4]:10,20,30,40 out=int[5]
// expect: out = 2 10 1 7 98
typedef struct { int a; } S;
constant S sevens[4] = {[0 ... 3] = {7}};
constant char words[3][3] = {[0 ... 2] = "ab"};
kernel void fill(global int *in, global int *out) {
    int i = 0;
    S loaded[4] = {[0 ... 3] = ((global S *)in)[i++]};
    S literal[4] = {[0 ... 3] = (S){i++}};
    out[0] = i, out[1] = loaded[3].a, out[2] = literal[3].a, out[3] = sevens[3].a, out[4] = words[2][1];
}
