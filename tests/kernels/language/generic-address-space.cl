// An unqualified pointer takes global, local and private addresses.
// options: -cl-std=CL3.0
// run: generic_pointers failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

__attribute__((noinline)) void add(int *target, int amount) { *target += amount; }

TEST(generic_pointers) {
    int own = 1;
    int *either = one ? &own : (int *)failed;
    add(either, 2);
    add(failed, 5);
    add(failed, -5);
    CHECK(own == 3 && (private int *)either == &own && either != failed);
}
