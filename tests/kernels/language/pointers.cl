// Pointers step by their pointee's size, and compare, subtract and convert.
// run: pointers failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

typedef struct Node { int value[3]; struct Node *next; } Node;
int sum(const int row[static 2], int (*rest)[2]) { return row[1] + rest[1][0] + **rest; }

TEST(pointers) {
    int grid[3][2] = {1, 2, 3, 4, 5, 6}, *p = grid[0], **handle = &p;
    CHECK(sum(grid[0], grid + one) == 10 && one[p] == 2 && *(2 + p) == 3);
    *handle += 4u * one;
    CHECK(*p-- == 5 && *--p == 3 && p[-one] == 2 && *(p - 2u) == 1 && p - grid[0] == 2);
    CHECK(p > grid[0] && p != 0 && p && (void *)p == grid[1] && *(int *)((size_t)p + 4) == 4);
    Node nodes[3] = {{{1}, nodes + 2}, {{2}, 0}, {{3}, &nodes[one]}};
    CHECK(nodes->next->next->value[0] == 2 && nodes - nodes->next == -2);
    CHECK((one ? nodes[1].next : 0) == 0 && sizeof(&grid) == 8 && sizeof *&grid == 24);
}
