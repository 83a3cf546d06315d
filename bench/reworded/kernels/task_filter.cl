// One work-item filters a signal of shorts. Only the outer loop is long.
kernel void task_filter(global const short *in, constant short *taps, global short *out, int n, int count) {
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int k = 0; k < count; k++) sum += in[i + k] * taps[k];
        out[i] = convert_short_sat(sum >> 8);
    }
}
