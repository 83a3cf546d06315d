// Vector operators work on each component without promotion, and truth is -1.
// run: operators failed=int[1]:-1 one=1
// expect: failed = 0
// run: reinterpretation failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

TEST(operators) {
    char4 c = (char4)(127, -128, 1, 0) * (char)one;
    uchar4 u = (uchar4)(255, 128, 1, 0) * (uchar)one;
    SAME(c + (char)1, (char4)(-128, -127, 2, 1));
    SAME(-c, (char4)(-127, -128, -1, 0));
    SAME(~u, (uchar4)(0, 127, 254, 255));
    SAME(u << 9, (uchar4)(254, 0, 2, 0));
    SAME(c >> (char4)(1, 15, 8, 0), (char4)(63, -1, 1, 0));
    SAME(u > (uchar)127, (char4)(-1, -1, 0, 0));
    SAME(!c, (char4)(0, 0, 0, -1));
    SAME(c && c.wzyx, (char4)(0, -1, -1, 0));
    SAME(u ? c : (char)5, (char4)(127, -128, 5, 5));
    double2 d = (double2)(one, -0.0);
    SAME(d || 0.0, (long2)(-1, 0));
    SAME(d == 1 ? 2.5 : 3.0, (double2)(2.5, 3));
    SAME(one ? d : 7, d);
    CHECK(sizeof(d < d) == 16 && sizeof(u == u) == 4);
}

TEST(reinterpretation) {
    uint word = 0x80ff7f01 * one;
    SAME(as_char4(word), (char4)(1, 127, -1, -128));
    SAME(as_short2(as_char4(word)), (short2)(0x7f01, -0x7f01));
    SAME(as_ushort4((int2)(word, 2)), (ushort4)(0x7f01, 0x80ff, 2, 0));
    CHECK(as_ulong(as_char8((uint2)(word, word))) == 0x80ff7f0180ff7f01);
    CHECK(as_double((float2)(0, 2 * one)) == 2.0 && as_int(-1.0f * one) == (int)0xbf800000);
    SAME(as_int3((float4)(2 * one)), (int3)(0x40000000));
}
