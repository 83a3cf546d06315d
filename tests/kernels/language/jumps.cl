// Jumps may enter loops and blocks, and variables keep their values across them.
// run: jumps failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

int classify(long n) {
    switch (n) {
        int shared;
    case -0x100000000: return 1;
    case -1: shared = 20;
        n = shared;
    case 0: return n + 2;
    default: break;
    case 3 ... 5: case 7: return 3;
    case 0x100000000: return 4;
    }
    return 5;
}

int unrolled(int n) {
    int total = 0, rounds = (n + 2) / 3;
    switch (n % 3) {
    case 0: do { total += 100;
    case 2:      total += 10;
    case 1:      total += 1;
            } while (--rounds > 0);
    }
    return total;
}

int revisit(int n) {
    int total = 0;
    goto inside;
    while (total < 20) {
        int step = 5;
    inside:
        if (total == 0) step = n;
        total += step;
    }
again:;
    int doubled = 2 * total;
    if (++total < 24) goto again;
    return doubled;
}

TEST(jumps) {
    CHECK(classify(-0x100000000 * one) == 1 && classify(-one) == 22 && classify(one - 1) == 2);
    CHECK(classify(4 * one) == 3 && classify(6 * one) == 5 && classify(0x100000000 * one) == 4);
    CHECK(unrolled(4 * one) == 112 && unrolled(5 * one) == 122 && revisit(one) == 46);
    int total = 0;
    for (uint i = -2 * one; i != 3; i++) {
        switch (i) { case -1: continue; case 0: case 2: case 5: case 0x80000000: total += 10; }
        do { if (i == 1) continue; total++; } while (0);
    }
    CHECK(total == 23);
}
