// Casts round as C says, and give the same whether they are folded or run.
// run: conversions failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define BOTH(from, value, to, expected) \
    CHECK((to)(from)(value) == (expected) && (to)(one ? (from)(value) : (from)0) == (expected))

TEST(conversions) {
    BOTH(float, -2.9f, int, -2);
    BOTH(float, 200.9f, uchar, 200);
    BOTH(float, 0x1.fffffep31f, uint, 0xffffff00);
    BOTH(double, 0x1.8p63, ulong, 0xc000000000000000);
    BOTH(uint, 0xffffffff, float, 0x1p32f);
    BOTH(ulong, 0x8000008000000001, float, 0x1.000002p63f);
    BOTH(long, -9007199254740993, double, -0x1p53);
    BOTH(double, 0x1.000001000001p0, float, 0x1.000002p0f);
    BOTH(double, 0x1.0020000001p0, half, 0x1.004p0h);
    BOTH(int, 2049, half, 2048.0h);
    BOTH(half, -3.5h, short, -3);
    half h = 2048 * one;
    CHECK(sizeof(h + h) == 2 && sizeof(h + 1.0f) == 4 && -h == -2048);
    h += 1;
    CHECK(h == 2048);
    float zero = one - 1, nan = zero / zero;
    CHECK(nan != nan && !(nan <= nan) && nan && !-zero && as_uint(-zero) == 0x80000000);
}
