// Narrow integers are promoted, wrap when stored, and meet others by C's rules.
// run: promotions failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

TEST(promotions) {
    char c = 127 * one;
    uchar u = 255 * one;
    short s = -one;
    CHECK(c + 1 == 128 && u + 1 == 256 && ~u == -256 && -u == -255);
    CHECK(++c == -128 && u++ == 255 && u == 0 && --u == 255);
    CHECK((ushort)s == 65535 && (ulong)s == 0xffffffffffffffff && (uint)(char)u == 0xffffffff);
    CHECK((s < 1u) == 0 && s < 1l && (long)s < 1u && (s < 1ul) == 0);
    CHECK(sizeof(c + c) == 4 && sizeof(c << 1l) == 4 && sizeof(one + 1l) == 8 && sizeof('a') == 4);
    CHECK(-7 * one / 2 == -3 && -7 * one % 2 == -1 && (uint)(-7 * one) / 2 == 0x7ffffffc);
    CHECK(u << (9 * one) == 0x1fe00 && one << (33 * one) == 2 && 1l << (33 * one) == 0x200000000);
    u = 200;
    u /= -2 * one;
    CHECK(u == 156);
    int i = 7 * one;
    i *= 0.5f;
    CHECK(i == 3);
    bool b = 256 * one;
    CHECK(b == 1 && (b += 2) == 1 && (bool)(0.25f * one) && !(bool)(one - 1) && sizeof(b) == 1);
}
