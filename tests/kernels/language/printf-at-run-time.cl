// Formats, strings, widths and precisions that only the launch knows.
// run: k global=2 local=2 pick=1
// prints: b 0 [  -7] [2.50 ] [lo] ff,1
// prints: b 1 [   -7] [2.50 ] [lon] ff,1
constant char formats[2][40] = {"a %d\n", "b %d [%*d] [%-*.*f] [%.*s] %v2hhx\n"};

kernel void k(int pick) {
    int id = get_global_id(0);
    printf(formats[pick], id, 4 + id, -7, 5, 2, 2.5f, 2 + id, pick ? "long" : "short", (char2)(-1, 1));
}
