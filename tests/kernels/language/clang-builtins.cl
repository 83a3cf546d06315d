// Clang's own builtins.
// run: bits failed=int[1]:-1 one=1
// expect: failed = 0
// run: overflows failed=int[1]:-1 one=1
// expect: failed = 0
// run: memory failed=int[1]:-1 one=1
// expect: failed = 0
// run: floats failed=int[1]:-1 one=1
// expect: failed = 0
// run: vectors failed=int[1]:-1 one=1
// expect: failed = 0
// run: atomics failed=int[2]:-1,0 one=1
// expect: failed = 0 _
#include "check.h"

#if !__has_builtin(__builtin_bswap32) || !__has_builtin(__builtin_smull_overflow) || !__has_builtin(__sync_fetch_and_or) \
    || !__has_builtin(__builtin_atan2f) || __has_builtin(__builtin_nothing) || __has_builtin(sqrt)
#error __has_builtin is wrong
#endif

TEST(bits) {
    char sized[__builtin_ctz(64) + __builtin_popcountll(7) + __builtin_bswap16(0x100)];
    CHECK(sizeof sized == 10);
    CHECK(__builtin_bswap16(0x1234 * one) == 0x3412 && __builtin_bswap32(0x12345678 * one) == 0x78563412);
    CHECK(__builtin_bswap64(0x0102030405060708 * one) == 0x0807060504030201);
    CHECK(__builtin_bitreverse8(3 * one) == 0xc0 && __builtin_bitreverse64(one) == 1ul << 63);
    CHECK(__builtin_rotateleft8(0x81, one) == 3 && __builtin_rotateright16(3, one) == 0x8001);
    CHECK(__builtin_rotateright32(3, 33 * one) == 0x80000001 && __builtin_rotateleft64(3, 63 * one) == 0x8000000000000001);
    CHECK(__builtin_ffs(one - 1) == 0 && __builtin_ffs(8 * one) == 4 && __builtin_ffsl((long)one << 40) == 41);
    CHECK(__builtin_parity(7 * one) == 1 && __builtin_clrsb(-one) == 31 && __builtin_clrsb(one) == 30);
    CHECK(__builtin_clzs(one) == 15 && __builtin_clzll(one) == 127 && __builtin_ctzll((long long)one << 70) == 70);
    CHECK(__builtin_abs(-one) - 2 < 0 && __builtin_labs(-(1l << 40) * one) == 1l << 40);
}

TEST(overflows) {
    int i; uint u; long l; ulong m; uchar c;
    CHECK(__builtin_add_overflow(INT_MAX, one, &i) && i == INT_MIN);
    CHECK(!__builtin_add_overflow(INT_MAX, one, &u) && u == 1u << 31);
    CHECK(__builtin_sub_overflow(0u, one, &u) && u == UINT_MAX && !__builtin_sub_overflow(0u, one, &i) && i == -1);
    CHECK(__builtin_mul_overflow(16 * one, 16, &c) && c == 0 && __builtin_mul_overflow(UINT_MAX * one, UINT_MAX, &i) && i == 1);
    CHECK(__builtin_mul_overflow(ULONG_MAX * one, ULONG_MAX, &l) && l == 1);
    CHECK(!__builtin_mul_overflow(1ul << 63, -one, &l) && l == LONG_MIN && __builtin_mul_overflow(LONG_MIN, -one, &l));
    CHECK(__builtin_uaddl_overflow(ULONG_MAX, one, &m) && m == 0 && !__builtin_smul_overflow(-3, one, &i) && i == -3);
    CHECK(__builtin_addcl(ULONG_MAX, 0, one, &m) == 0 && m == 1 && __builtin_addcb(250, 4, one, &c) == 255 && c == 0);
    CHECK(__builtin_subc(0, 0, one, &u) == UINT_MAX && u == 1 && __builtin_subc(5, 4, one, &u) == 0 && u == 0);
}

TEST(memory) {
    uchar a[16], b[16];
    for (int i = 0; i < 16; i++) a[i] = i;
    CHECK(__builtin_memset(b, 0x107, 16) == b && b[0] == 7 && b[15] == 7);
    __builtin_memset(b + 1, 9, 6 * one);
    CHECK(b[0] == 7 && b[1] == 9 && b[6] == 9 && b[7] == 7);
    __builtin_memcpy(b + 1, a + 2, 7);
    CHECK(b[0] == 7 && b[1] == 2 && b[7] == 8 && b[8] == 7);
    __builtin_memmove(a + 1, a, 10 * one);
    CHECK(a[0] == 0 && a[1] == 0 && a[5] == 4 && a[10] == 9 && a[11] == 11);
    __builtin_memmove(a, a + 2, 9 * one);
    CHECK(a[0] == 1 && a[4] == 5 && a[8] == 9 && a[9] == 8);
    struct { global int *p; } from = {failed}, to;
    __builtin_memcpy(&to, &from, sizeof to);
    CHECK(__builtin_nontemporal_load(to.p) == *failed);
}

TEST(floats) {
    float zero = one - 1, tiny = 0x1p-140f * one;
    CHECK(__builtin_isnan(zero / zero) == 1 && __builtin_isinf_sign(-1 / zero) == -1 && __builtin_signbit(-zero));
    CHECK(__builtin_fpclassify(0, 1, 2, 3, 4, tiny) == 3 && __builtin_fpclassify(0, 1, 2, 3, 4, zero) == 4);
    CHECK(__builtin_fpclassify(0, 1, 2, 3, 4, (double)tiny) == 2 && !__builtin_isnormal(tiny));
    CHECK(__builtin_fminf(one, 2) == 1 && sizeof __builtin_erf(1.f) == 8 && sizeof __builtin_erff(1.) == 4);
    CHECK(__builtin_nearbyintf(2.5f * one) == 2 && __builtin_ldexpf(3, one) == 6 && __builtin_bit_cast(int, 1.f) == 0x3f800000);
}

TEST(vectors) {
    int4 a = (int4)(0, 1, 2, 3);
    int count = 0;
    SAME(__builtin_shufflevector((count++, a), a * 10 * one, 7, 0, 5), (int3)(30, 0, 10));
    SAME(__builtin_convertvector((float2)(-1.5f, 2.5f) * one, char2), (char2)(-1, 2));
    SAME(__builtin_elementwise_max(a, (int4)(2 * one)), (int4)(2, 2, 2, 3));
    SAME(__builtin_elementwise_min((float2)(NAN, 3) * one, (float2)(2, NAN) * one), (float2)(2, 3));
    CHECK(count == 1 && __builtin_choose_expr(__builtin_types_compatible_p(uint, unsigned), 1, a) == 1);
}

TEST(atomics) {
    global int *p = failed + 1;
    int expected = 0;
    CHECK(__sync_add_and_fetch(p, 5 * one) == 5 && __sync_fetch_and_nand(p, 4) == 5 && *p == ~4);
    CHECK(!__sync_bool_compare_and_swap(p, 0, 1) && __sync_val_compare_and_swap(p, ~4, 1) == ~4);
    CHECK(__sync_lock_test_and_set(p, 7) == 1 && (__sync_lock_release(p), *p == 0));
    __atomic_store_n(p, 3, __ATOMIC_RELEASE);
    CHECK(__atomic_fetch_max(p, -1, __ATOMIC_RELAXED) == 3 && __atomic_xor_fetch(p, 1, __ATOMIC_SEQ_CST) == 2);
    CHECK(!__atomic_compare_exchange_n(p, &expected, 9, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) && expected == 2);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    CHECK(__atomic_exchange_n(p, 4, __ATOMIC_RELAXED) == 2 && __atomic_load_n(p, __ATOMIC_ACQUIRE) == 4);
}
