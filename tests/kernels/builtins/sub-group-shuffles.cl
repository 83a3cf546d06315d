// run: shuffles global=8 local=8 up=short[8] down=long[8] turned=float[8] quads=char2[8]
// expect: up = 10 10 10 10 10 10 10 -7
// expect: down = 0 2 4 6 100 102 104 106
// expect: turned = 5 6 7 0 1 2 3 4
// expect: quads = 1 -5  2 -5  3 -5  0 -5  5 -5  6 -5  7 -5  4 -5
kernel void shuffles(global short *up, global long *down, global float *turned, global char2 *quads) {
    int lane = get_sub_group_local_id();
    up[lane] = intel_sub_group_shuffle_up((short)-lane, (short)(10 + lane), lane + lane / 7);
    down[lane] = intel_sub_group_shuffle_down((long)lane, 100L + lane, lane);
    turned[lane] = sub_group_rotate((float)lane, -3);
    quads[lane].x = sub_group_clustered_rotate((char)lane, 1, 4);
    quads[lane].y = sub_group_broadcast((char2)(lane, -lane), 5).y;
}
