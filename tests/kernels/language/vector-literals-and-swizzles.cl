// Vectors are built from parts and taken apart by name, as values and as targets.
// run: literals failed=int[1]:-1 one=1
// expect: failed = 0
// run: swizzles failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

int4 counting(int from) { return from + (int4)(0, 1, 2, 3); }

TEST(literals) {
    int2 pair = (int2)(one, 2);
    SAME((int8)(0, pair, counting(3), 7).s7531, (int4)(7, 5, 3, 1));
    SAME((float4)(one), ((float4){1, 1, 1, 1}));
    SAME((int3)((0, 5)), (int3)(5, 5, 5));
    SAME((int2)true, (int2)(-1));
    CHECK((int4)(pair, pair).w == 2 && (int4)(4, 5, 6, 7)[one] == 5 && counting(one)[2 * one] == 3);
    CHECK(sizeof(char3) == 4 && vec_step(char3) == 4 && vec_step(pair) == 2 && vec_step(int) == 1);
}

TEST(swizzles) {
    int8 v = (int8)(counting(0), counting(4 * one));
    SAME(v.hi.odd, (int2)(5, 7));
    v.even.hi = v.lo.yx;
    v.s01.y += 10;
    v.s75++;
    v[2] = 20;
    SAME(v, (int8)(0, 11, 20, 3, 1, 6, 0, 8));
    int3 w = counting(one).xyz;
    w.zxy = w;
    w.hi = (int2)(9, 8);
    w[one] *= 2;
    SAME(w, (int3)(2, 6, 9));
    int16 wide = 0, *p = &wide;
    p->sFa = (int2)(one, 2);
    CHECK(wide.hi.hi.w == 1 && wide.sA == 2 && wide.sb == 0);
}
