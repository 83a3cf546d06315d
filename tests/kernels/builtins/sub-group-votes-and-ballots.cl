// Lanes 1, 2, 4 and 7 are active, and the odd ones among them vote.
// run: votes global=8 local=8 out=int8[8]
// expect: out = 0 0 0 0 0 0 0 0  130 1 0 1 1 0 0 11  130 0 0 1 1 0 0 11  0 0 0 0 0 0 0 0
//   130 0 0 1 1 0 0 11  0 0 0 0 0 0 0 0  0 0 0 0 0 0 0 0  130 0 0 1 1 0 0 11
kernel void votes(global int8 *out) {
    int lane = get_sub_group_local_id();
    if (0x96 >> lane & 1) {
        out[lane] = (int8)(
            sub_group_ballot(lane & 1).x,
            sub_group_elect(),
            sub_group_non_uniform_all(lane & 1),
            sub_group_non_uniform_any(lane & 1),
            sub_group_non_uniform_all_equal(lane == 1 ? -0.0f : 0.0f),
            sub_group_non_uniform_all_equal(lane == 7 ? 1L << 40 : 0),
            sub_group_non_uniform_all_equal(NAN),
            sub_group_broadcast_first(10 + lane));
    }
}

// Bits from the sub-group's size on do not count.
// run: bits global=3 local=3 mask=0xf2a,1,1,1 out=uint8[3] masks=uint4[15]
// expect: out = 0 1 3 0 0 1 5 1  1 0 3 1 0 1 5 1  0 1 3 1 1 1 5 1
// expect: masks = 1 0 0 0  1 0 0 0  0 0 0 0  255 0 0 0  254 0 0 0
//   2 0 0 0  3 0 0 0  1 0 0 0  254 0 0 0  252 0 0 0
//   4 0 0 0  7 0 0 0  3 0 0 0  252 0 0 0  248 0 0 0
kernel void bits(uint4 mask, global uint8 *out, global uint4 *masks) {
    uint lane = get_sub_group_local_id();
    out[lane] = (uint8)(
        sub_group_inverse_ballot(mask),
        sub_group_ballot_bit_extract(mask, lane + 3),
        sub_group_ballot_bit_count(mask),
        sub_group_ballot_inclusive_scan(mask),
        sub_group_ballot_exclusive_scan(mask),
        sub_group_ballot_find_lsb(mask),
        sub_group_ballot_find_msb(mask),
        sub_group_all(lane < 3) && !sub_group_any(lane == 3));
    masks += 5 * lane;
    masks[0] = get_sub_group_eq_mask();
    masks[1] = get_sub_group_le_mask();
    masks[2] = get_sub_group_lt_mask();
    masks[3] = get_sub_group_ge_mask();
    masks[4] = get_sub_group_gt_mask();
}
