// What clang takes beyond OpenCL C.
// run: selections failed=int[1]:-1 one=1
// expect: failed = 0
// run: intrinsics failed=int[1]:-1 one=1
// expect: failed = 0
// run: declarations failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#error the target is little-endian
#endif

#define KIND(x) _Generic(x, int: 1, default: 0, float4: 2, global int *: 3, constant char *: 4)

TEST(selections) {
    const int fixed = one;
    int count = 0;
    CHECK(KIND(fixed) == 1 && KIND((float4)(1)) == 2 && KIND(failed) == 3 && KIND("text") == 4);
    CHECK(KIND((char)1) == 0 && KIND(count++) == 1 && count == 0);
    _Generic(one, int: count, default: one) = 7;
    CHECK(count == 7 && one == 1);
}

float __attribute__((overloadable)) fabs(float);
typedef struct { float x; } Line;
float dot(Line a, Line b) { return a.x * b.x; }

TEST(intrinsics) {
    CHECK(__builtin_clz((char)one) == 31 && __builtin_clzl(one) == 63 && __builtin_ctz(8 * one) == 3);
    CHECK(__builtin_popcount(-one) == 32 && __builtin_popcountl(-one) == 64 && __builtin_clz(one) - 32 < 0);
    CHECK(__builtin_floorf(2.5 * one) == 2 && __builtin_fmax(one, 3) == 3 && sizeof __builtin_sqrtf(1) == 4);
    CHECK(fabs(-2.f * one) == 2);
    CHECK(dot((Line){2}, (Line){3}) == 6 && dot((float2)(one, 2), (float2)(3, 4)) == 11);
}

struct Tag { char outer; };
struct Aligned {
    char first;
    _Alignas(16) char second;
    _Static_assert(sizeof(__UINT16_TYPE__) == 2, "among members");
    _Alignas(long) _Alignas(0) char third;
};
_Noreturn void never_returns(void);

TEST(declarations) {
    CHECK(__builtin_offsetof(struct Aligned, third) == 24 && sizeof(struct Aligned) == 32);
    CHECK(sizeof(__SIZE_TYPE__) == __SIZEOF_POINTER__ && __INT_MAX__ == INT_MAX && __FLT_MIN__ == FLT_MIN);

    __typeof__(*failed) *same = failed, copy = 5;
    CHECK(same == failed && copy == 5);

    int value = 1;
    switch (one) {
    case 1:
        int value = 5;
        CHECK(value == 5);
    again:
        int step = 2;
        if ((value += step) < 9) goto again;
        CHECK(value == 9);
    }
    CHECK(value == 1);

    struct Tag;
    struct Tag *early;
    struct Tag { int inner; } later = {3};
    early = &later;
    CHECK(early->inner == 3);
}
