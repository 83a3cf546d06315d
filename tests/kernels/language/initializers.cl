// One initializer gives the same values in constant and in private memory.
// run: initializers failed=int[1]:-1 one=1
// expect: failed = 0
// run: each_time_around failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

typedef struct { int a; struct { short b[2]; char name[4]; }; union { int c; float d; } u; } Item;
#define ITEMS(x) { \
    x, 2, 3, "abc", 4, \
    {.u.d = 1.5f, .b[1] = 6, "wxyz"}, \
    [3].b = {7, 8}, [3].b = {9}, [2] = {x}, \
}
#define CHECK_ITEMS(items) \
    CHECK(sizeof(items) == 4 * sizeof(Item) && items[0].a == 1 && items[0].b[one] == 3); \
    CHECK(items[0].name[2] == 'c' && items[0].name[3] == 0 && items[0].u.c == 4); \
    CHECK(items[one].a == 0 && items[one].u.d == 1.5f && items[one].b[1] == 6); \
    CHECK(items[one].name[3] == 'z' && items[2].a == 1 && items[2].u.c == 0); \
    CHECK(items[3 * one].b[0] == 9 && items[3].b[one] == 0)

constant Item fixed[] = ITEMS(1);
constant int grid[][3] = {{1}, 2, 3, 4, 5};
constant int *constant cell = &grid[1][2] + 1;
constant char *constant words[] = {"no", "yes" + 1};
constant float4 scaled = (float4)((float2)(1, 2), 3, 4) * 2.0f;
constant int rows = sizeof grid / sizeof grid[0];

TEST(initializers) {
    Item computed[] = ITEMS(one), table[] = ITEMS(1);
    CHECK_ITEMS(fixed);
    CHECK_ITEMS(computed);
    CHECK_ITEMS(table);
    CHECK(cell[one - 1] == 5 && cell[-one] == 4 && words[one][0] == 'e' && rows == 3);
    SAME(scaled, (float4)(2, 4, 6, 8));
    char text[] = {"hi"};
    CHECK(sizeof text == 3 && text[one] == 'i' && sizeof __func__ == 18);
}

TEST(each_time_around) {
    for (int i = 0; i < 2 * one; i++) {
        int large[300] = {[299] = 1}, small[3] = {2}, *literal = (private int[]){3, i};
        CHECK(large[150 * one]++ == 0 && large[299] == 1 && small[one]++ == 0);
        CHECK(literal[0]++ == 3 && literal[one] == i);
    }
}
