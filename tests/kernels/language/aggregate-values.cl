// Structs are copied when assigned, passed and returned, whatever their size.
// run: small failed=int[1]:-1 one=1
// expect: failed = 0
// run: large failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

typedef struct { char tag[3]; float x; int *pointer; } Small;
typedef struct { int items[200]; char tail[3]; } __attribute__((packed)) Large;
typedef struct { int *pointers[80]; } Pointers;

Small swapped(Small value, Small *original) {
    original->x = 100;
    return (Small){{value.tag[2], value.tag[1], value.tag[0]}, -value.x, value.pointer};
}

__attribute__((noinline)) Large bumped(Large value, int index) {
    value.items[index]++;
    value.tail[2]++;
    return value;
}

TEST(small) {
    int target = 7;
    Small a = {{1, -2, 3}, one, &target}, b, c;
    c = b = swapped(a, &a);
    CHECK(a.x == 100 && b.x == -1 && c.tag[0] == 3 && c.tag[1] == -2 && *c.pointer == 7);
    CHECK((one ? a : b).x == 100 && (one - 1 ? a : b).x == -1 && swapped(a, &b).tag[one + 1] == 1);
    a = (Small){.x = a.x + 1};
    CHECK(a.x == 101 && !a.pointer);
}

TEST(large) {
    Large a = {{[199] = 5}, {1, 2, 3}}, b = bumped(bumped(a, 199 * one), 0);
    CHECK(a.items[199] == 5 && b.items[199] == 6 && b.items[0] == 1 && b.tail[2] == 5);
    a = bumped(a, one);
    CHECK(a.items[1] == 1 && a.tail[0] == 1 && a.tail[2] == 4);
    int target = 9;
    Pointers p = {{[79] = &target}}, q = p;
    CHECK(*q.pointers[79 * one] == 9 && q.pointers[one] == 0);
}
