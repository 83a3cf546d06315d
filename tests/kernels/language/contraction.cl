// A product is fused with a sum only within one expression, and only where the pragma allows.
// run: contraction failed=int[1]:-1 one=1
// expect: failed = 0
#include "check.h"

float apart(float a, float b) {
#pragma OPENCL FP_CONTRACT OFF
    return a * a - b;
}

TEST(contraction) {
    float a = 0x1.001p0f * one, rounded = 0x1.002p0f * one, square = a * a;
    CHECK(apart(a, rounded) == 0 && square - rounded == 0);
    float x = 2 * one, y = 3 * one, z = 10 * one;
    CHECK(x * y + z == 16 && x * y - z == -4 && z - x * y == 4 && -(x * y) - z == -16);
    CHECK(z - -(x * y) == 16 && x * y - z * z == -94 && (z -= x * y) == 4);
}
