// Six work-items share seven elements of three components, which are copied as four.
// run: thin global=3,2 local=3,2 out=short4[19] in=short4[13]:iota
// expect: out = 0 1 2 3 0 0 0 0 0 0 0 0 8 9 10 11 0 0 0 0 0 0 0 0 16 17 18 19 0 0 0 0 0 0 0 0 24 25 26 27
//     0 0 0 0 0 0 0 0 32 33 34 35 0 0 0 0 0 0 0 0 40 41 42 43 0 0 0 0 0 0 0 0 48 49 50 51
kernel void thin(global short3 *out, global const short3 *in) {
    local short3 dense[7];
    event_t event = async_work_group_strided_copy(dense, in, 7, 2, 0);
    wait_group_events(1, &event);
    event = async_work_group_strided_copy(out, dense, 7, 3, 0);
    wait_group_events(1, &event);
}
