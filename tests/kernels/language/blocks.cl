// options: -cl-std=CL3.0

typedef int (^Map)(int);
typedef struct { int items[20]; } Large;
typedef struct { char tag; float weight; } Small;

int total = 100;
constant Map add_total = ^(int x) { return x + total; };

// A value is captured when the literal is evaluated, and an array by its address.
// run: captures global=3 out=int[12]
// expect: out = 7 8 11 5  14 8 11 6  21 8 11 7
kernel void captures(global int *out) {
    int i = get_global_id(0), factor = 7, array[2] = {0, 1};
    Small small = {5, 6};
    Large large = {.items[19] = 5 + i};
    Map scale = ^(int x) { return x * factor; };
    int (^element)(void) = ^{ return array[1] * (int)(sizeof array / 8); };
    int (^sum)(void) = ^int { return small.tag + small.weight; };
    Large (^whole)(void) = ^{ return large; };
    factor = array[1] = small.tag = large.items[19] = 8;
    Map alias = scale;
    vstore4((int4)(alias(i + 1), element(), sum(), whole().items[19]), i, out);
}

// An inner literal captures through the outer one, and each pass of a loop captures anew.
// run: nesting global=4 out=int[4]
// expect: out = 100 103 112 130
kernel void nesting(global int *out) {
    int sum = 0, three = 3;
    for (int n = 1; n <= get_global_id(0); n++) {
        Map outer = ^(int x) { return ^int(int y) { return three * n + y; }(x); };
        for (int k = 0; k < n; k++) sum += k == 0 ? outer(0) : outer(-3 * k);
    }
    out[get_global_id(0)] = add_total(sum);
}

// A block has its own labels, and a jump may pass one that is not used.
// run: jumps global=2 out=int[2]
// expect: out = 4 1
kernel void jumps(global int *out) {
    int i = get_global_id(0);
    if (i) goto end;
    Map count = ^(int x) {
    end:
        if (++x < 4 + i) goto end;
        return x;
    };
    out[0] = count(0);
    return;
end:
    out[i] = i;
}

// run: waits global=4 local=4 out=int[4]
// expect: out = 3 2 1 0
kernel void waits(global int *out) {
    local int shared[4];
    int i = get_local_id(0);
    out[i] = ^{
        shared[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        return shared[3 - i];
    }();
}
