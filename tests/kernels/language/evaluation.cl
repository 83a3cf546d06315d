// Operands are evaluated once, and those that C skips are not evaluated.
// run: evaluation failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

int bump(int *counter) { return ++*counter; }
#define LARGER(a, b) ({ __typeof__(a) x = (a), y = (b); x > y ? x : y; })

int early(int n) {
    return 1 + (n ? ({ return 7; 0; }) : ({ int twice = 2 * n + 4; twice; }));
}

TEST(evaluation) {
    int count = 0, plain = 0, items[3] = {0};
    CHECK((one || bump(&count)) && !(!one && bump(&count)) && count == 0);
    int both = one && plain++, either = plain - 1 || ++plain;
    CHECK(both == 0 && either == 1 && plain == 2);
    items[bump(&count)] += 5;
    CHECK(count == 1 && items[1] == 5 && sizeof(count++) == 4 && count == 1);
    CHECK((bump(&count) ?: 9) == 2 && (count - 2 ?: 9) == 9 && (plain++, plain++, plain) == 4);
    CHECK(LARGER(plain++, 2) == 4 && plain == 5 && early(one) == 7 && early(one - 1) == 5);
    one ? (void)bump(&count) : (void)plain++;
    count += bump(&count);
    CHECK(count == 8 && plain == 5 && __builtin_expect(one, 0) == 1);
}
