// Euclid's algorithm: divisors and trip counts both differ from item to item.
kernel void gcd(global const uint *left, global const uint *right, global uint *out) {
    size_t i = get_global_id(0);
    uint a = left[i], b = right[i];
    while (b != 0) {
        uint rest = a % b;
        a = b;
        b = rest;
    }
    out[i] = a;
}
