// Each way of moving lanes, for each size of lane and of sub-group, against a loop over memory.
// `wrong` has a bit for each comparison that failed.
// options: -cl-std=CL2.0
// run: int8s global=32 local=32 wrong=int[32] far=5
// expect: wrong = repeat 0
// check: vectorized
// run: int16s global=32 local=32 wrong=int[32] far=5
// expect: wrong = repeat 0
// check: vectorized
// run: long8s global=32 local=32 wrong=int[32] far=5
// expect: wrong = repeat 0
// check: vectorized
// run: long16s global=32 local=32 wrong=int[32] far=5
// expect: wrong = repeat 0
// check: vectorized
// run: float8s global=32 local=32 wrong=int[32] far=5
// expect: wrong = repeat 0
// check: vectorized
// run: float16s global=32 local=32 wrong=int[32] far=5
// expect: wrong = repeat 0
// check: vectorized
// run: double8s global=32 local=32 wrong=int[32] far=5
// expect: wrong = repeat 0
// check: vectorized
// run: double16s global=32 local=32 wrong=int[32] far=5
// expect: wrong = repeat 0
// check: vectorized
#define AT(T, lane) ((T)(((first + (lane)) * 37 % 23 - 11) * (sizeof(T) == 8 ? 0x100000003 : 3)))
#define SAME(a, b) bits = bits << 1 | ((a) != (b))
#define MOVES(T, SIZE) \
    __attribute__((intel_reqd_sub_group_size(SIZE))) \
    kernel void T##SIZE##s(global int *wrong, int far) { \
        int lane = get_sub_group_local_id(), first = get_local_id(0) - lane, bits = 0; \
        T x = AT(T, lane), sum = 0, before = 0, least = x, four = x, pair = AT(T, lane ^ 1) + x; \
        for (int k = 0; k < get_sub_group_size(); k++) { \
            sum += AT(T, k); \
            before += k < lane ? AT(T, k) : 0; \
            least = k <= lane ? min(least, AT(T, k)) : least; \
            four = k / 4 == lane / 4 ? max(four, AT(T, k)) : four; \
        } \
        SAME(sub_group_reduce_add(x), sum); \
        SAME(sub_group_scan_exclusive_add(x), before); \
        SAME(sub_group_scan_inclusive_min(x), least); \
        SAME(sub_group_clustered_reduce_max(x, 4), four); \
        SAME(sub_group_clustered_reduce_add(x, 2), pair); \
        SAME(sub_group_broadcast(x, 0), AT(T, 0)); \
        SAME(sub_group_broadcast(x, SIZE - 2), AT(T, SIZE - 2)); \
        SAME(sub_group_broadcast(x, far), AT(T, far)); \
        SAME(sub_group_shuffle_xor(x, 1), AT(T, lane ^ 1)); \
        SAME(sub_group_shuffle_xor(x, 6), AT(T, lane ^ 6)); \
        SAME(sub_group_shuffle(x, lane * 5 % SIZE), AT(T, lane * 5 % SIZE)); \
        SAME(sub_group_shuffle(x, (lane * far + 3) % SIZE), AT(T, (lane * far + 3) % SIZE)); \
        SAME(sub_group_reduce_add((T)far), far * SIZE); \
        SAME(sub_group_shuffle((T)2, lane ^ far), 2); \
        wrong[get_local_id(0)] = bits; \
    }
MOVES(int, 8)
MOVES(int, 16)
MOVES(long, 8)
MOVES(long, 16)
MOVES(float, 8)
MOVES(float, 16)
MOVES(double, 8)
MOVES(double, 16)
