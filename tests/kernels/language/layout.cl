// Structs, unions and enums have the sizes and offsets that a C host gives them.
// run: layout failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

#define OFFSET(type, member) __builtin_offsetof(type, member)
typedef struct { char a; float3 b; short c[3]; } Padded;
struct __attribute__((__packed__)) Packed { char a; int b; long c; };
struct Mixed { char a; int b __attribute__((packed)); char c __attribute__((aligned(8))); };
typedef short Wide __attribute__((aligned(16)));
struct Raised { char a; Wide b; } __attribute__((aligned(64)));
#pragma pack(push, 2)
struct Limited { char a; long b; };
#pragma pack(pop)
union Overlay { struct { short low, high; }; int whole; char bytes[5]; };
struct Open { int length; double items[]; };
enum Signed { NEGATIVE = -2, NEXT, FAR = NEXT + 10 };
enum __attribute__((packed)) Small { LARGEST = 255 };
typedef float Pair __attribute__((ext_vector_type(2)));
_Static_assert(sizeof(Pair) == 8, "two floats");

TEST(layout) {
    CHECK(sizeof(Padded) == 48 && OFFSET(Padded, b) == 16 && OFFSET(Padded, c[2]) == 36);
    CHECK(sizeof(struct Packed) == 13 && (size_t)&((struct Packed *)0)->c == 5);
    CHECK(OFFSET(struct Mixed, b) == 1 && OFFSET(struct Mixed, c) == 8 && sizeof(struct Mixed) == 16);
    CHECK(OFFSET(struct Raised, b) == 16 && __alignof__(struct Raised) == 64);
    CHECK(sizeof(struct Limited) == 10 && sizeof(union Overlay) == 8 && sizeof(struct Open) == 8);
    CHECK(NEXT == -1 && FAR == 9 && (enum Signed)-one < 0 && sizeof(enum Small) == 1);
    union Overlay overlay = {.whole = 0x20001 * one};
    CHECK(overlay.low == 1 && overlay.high == 2 && overlay.bytes[2] == 2);
    struct Packed packed[2] = {{1, 2, 3}, {4, 5, 6}};
    packed[0] = packed[one];
    CHECK(packed[0].a == 4 && packed[0].b == 5 && packed[0].c == 6);
    char aligned[3] __attribute__((aligned(256)));
    CHECK((size_t)aligned % 256 == 0);
}
