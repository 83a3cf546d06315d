// Inner names hide outer ones and builtins, and overloads are chosen by their fit.
// run: scopes failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

#define OVERLOAD __attribute__((overloadable))
typedef unsigned int uint;
typedef int T;
struct S { int outer; };
extern constant int later[];
inline int OVERLOAD kind(int x) { return 1; }
static int OVERLOAD kind(float x) { return 2; }
int OVERLOAD kind(float4 x) { return 3; }
int OVERLOAD kind(global int *x) { return 4; }
int OVERLOAD kind(private int *x) { return 5; }
int OVERLOAD max(struct S a, struct S b) { return 6; }
int never_defined(void);

TEST(scopes) {
    T value = 1;
    {
        struct S { long inner[2]; };
        int T = 2, step = 3, value = T * step;
        enum { LENGTH = 4 };
        const int doubled = 2 * LENGTH;
        char sized[doubled];
        CHECK(sizeof(struct S) == 16 && value == 6 && sizeof sized == 8);
    }
    CHECK(sizeof(struct S) == 4 && value == 1 && later[one] == 8);
    CHECK(kind((char)1) == 1 && kind(1.0f) == 2 && kind((float4)1) == 3);
    CHECK(kind(failed) == 4 && kind(&value) == 5 && max((struct S){1}, (struct S){2}) == 6);
    if (0) never_defined();
}

constant int later[] = {7, 8};
