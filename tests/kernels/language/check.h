// A kernel made with TEST leaves in `failed` the line of a false CHECK, or 0 if there is none.
// `one` is 1, which the compiler cannot know.
#define TEST(name) \
    void name##_body(global int *failed, int one); \
    kernel void name(global int *failed, int one) { *failed = 0; name##_body(failed, one); } \
    void name##_body(global int *failed, int one)
#define CHECK(...) do { if (!(__VA_ARGS__)) *failed = __LINE__; } while (0)
#define SAME(a, b) CHECK(all((a) == (b)))
