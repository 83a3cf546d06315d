// run: report global=3
// prints: 0 is even: 0x1,0x2 [ 0.5, 0.0] 100%
// prints: 1 is odd: 0x2,0x3 [ 0.5,-1.0] 100%
// prints: 2 is even: 0x3,0x4 [ 0.5,-2.0] 100%
kernel void report(void) {
    int i = get_global_id(0);
    printf("%zu is %s: %#v2hhx [%4.1v2hlf] %s\n", get_global_id(0), i & 1 ? "odd" : "even",
           (uchar2)(i + 1, i + 2), (float2)(0.5f, -i), "100%");
}
