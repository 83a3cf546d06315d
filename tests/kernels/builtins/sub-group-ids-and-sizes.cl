// A group of 5 by 2 is a whole sub-group and a partial one. The last group has only 3 by 2.
// options: -cl-std=CL3.0
// run: ids global=8,2 local=5,2 id=uint[16] lane=uint[16] size=uint[16] counts=uint[16]
// expect: id = 0 0 0 0 0 0 0 0  0 0 0 1 1 0 0 0
// expect: lane = 0 1 2 3 4 0 1 2  5 6 7 0 1 3 4 5
// expect: size = 8 8 8 8 8 6 6 6  8 8 8 2 2 6 6 6
// expect: counts = 822 822 822 822 822 812 812 812  822 822 822 822 822 812 812 812
kernel void ids(global uint *id, global uint *lane, global uint *size, global uint *counts) {
    size_t i = get_global_linear_id();
    id[i] = get_sub_group_id();
    lane[i] = get_sub_group_local_id();
    size[i] = get_sub_group_size();
    counts[i] = 100 * get_max_sub_group_size() + 10 * get_num_sub_groups()
        + get_enqueued_num_sub_groups();
}
