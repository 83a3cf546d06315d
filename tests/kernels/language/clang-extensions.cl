// Clang's pragmas, attributes and forms of declaration.
// options: -Werror -Wno-multichar -O2
// run: macros failed=int[1]:-1 one=1
// expect: failed = 0
// run: layouts failed=int[1]:-1 one=1
// expect: failed = 0
// run: declarations failed=int[1]:-1 one=1
// expect: failed = 0
// run: wide failed=int[1]:-1 one=1
// expect: failed = 0
// run: dead failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

#define LIST(first, ...) first __VA_OPT__(+ (__VA_ARGS__))
#define JOIN(a, ...) a ## __VA_OPT__(0) ## 1
#define NOTHING
#pragma push_macro("FRESH")
#define FRESH 1
#pragma pop_macro("FRESH")
#ifdef FRESH
#error it was not defined when it was pushed
#endif

TEST(macros) {
    CHECK(LIST(1) == 1 && LIST(1, NOTHING) == 1 && LIST(1, 2) == 3 && JOIN(2) == 21 && JOIN(2, x) == 201);
    CHECK(__INT32_MAX__ == INT_MAX && __UINT64_MAX__ == ULONG_MAX && __SIZEOF_LONG_LONG__ == 16 && __INCLUDE_LEVEL__ == 0);
    CHECK(sizeof(__INT_LEAST16_TYPE__) == 2 && __FLT_DENORM_MIN__ == 0x1p-149f && 'ab' == 0x6162);
    #pragma clang diagnostic push
    #pragma clang diagnostic ignored "-Wincompatible-pointer-types"
    float *punned = &one;
    #pragma clang diagnostic pop
    CHECK(punned != 0);
}

#pragma pack(push, outer, 2)
#pragma pack(push, 1)
struct tight { char c; int i; };
#pragma pack(pop, outer)
struct loose { char c; int i; };
#pragma options align=packed
struct also_tight { char c; int i; };
#pragma options align=reset

TEST(layouts) {
    CHECK(sizeof(struct tight) == 5 && sizeof(struct loose) == 8 && sizeof(struct also_tight) == 5);
    __attribute__((opencl_global)) int *same = failed;
    CHECK(same == failed);
}

int __attribute__((overloadable)) which(int *p, int x) { return 1; }
int __attribute__((overloadable)) which(uint *p, uint x) { return 2; }

TEST(declarations) {
    int count = 0;
    uint u;
    __auto_type next = ++count * 1.5f;
    int grid[3][4] = {[0 ... 1][1 ... 2] = ++count, 7, [2] = {[0 ... 3] = 4}};
    struct loose many[] = {[1 ... 3] = {1, one}, {2}};
    CHECK(next == 1.5f && sizeof next == 4 && count == 2 && which(&u, 1) == 2);
    CHECK(grid[0][0] == 0 && grid[0][1] == 2 && grid[0][3] == 0 && grid[1][2] == 2 && grid[1][3] == 7 && grid[2][3] == 4);
    CHECK(sizeof many == 40 && many[0].i == 0 && many[3].i == 1 && many[4].c == 2);
    [[maybe_unused]] int spare [[gnu::aligned(64)]];
    CHECK(__alignof__(spare) == 64);
}

constant unsigned __int128 table[] = {~0ull, 1ull << 100};

TEST(wide) {
    long long w = -one;
    const long long fixed = -2;
    char sized[(1ull << 100) >> 98];
    CHECK(sizeof w == 16 && sizeof sized == 4 && w < 0 && w > 1ull && fixed * w == 2 && (ulong)w + 1ull == 1ull << 64);
    CHECK(table[one] >> 100 == 1 && (long)(table[one - 1] >> 64) == -1 && table[one] && !(bool)!table[one]);
    w <<= 64, w++;
    switch (w) { case 1: CHECK(false); break; case -(1ll << 64) + 1: break; default: CHECK(false); }
    SAME((ulong2)(0x1ff * one) & 0xffull, (ulong2)(0xff));
    CHECK(max((ulong)one, 5ull) == 5 && (float)(w - 1) == -0x1p64f && (long long)(-0x1p70 * one) == -(1ll << 70));
}

int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

TEST(dead) {
    int copy;
    __asm__ volatile("" : "=r"(copy) : "0"(one) : "memory");
    if (sizeof(int) == 2) copy = factorial(one);
    CHECK(copy == 1 || 0 && factorial(2));
    if (one == 2) __builtin_trap();
}
