// run: pick global=5 few=int2[5] many=uchar2[5]
// expect: few = 10 13  11 12  12 11  13 10  10 13
// expect: many = 100 115  107 108  114 101  105 110  112 103
// check: vectorized
kernel void pick(global int2 *few, global uchar2 *many) {
    uint i = get_global_id(0);
    uchar8 low = (uchar8)(100, 101, 102, 103, 104, 105, 106, 107);
    few[i] = shuffle((int4)(10, 11, 12, 13), (uint2)(i, ~i));
    many[i] = shuffle2(low, low + (uchar)8, (uchar2)(7 * i, ~(7 * i)));
}
