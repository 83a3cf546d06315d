// A divisor that all lanes share is multiplied by its reciprocal. Whole quotients and their
// neighbours are where that could go wrong.
// run: mismatches global=512 out=int[1] divisor=3
// expect: out = 0
// run: mismatches global=512 out=int[1] divisor=49
// expect: out = 0
// run: mismatches global=512 out=int[1] divisor=1048573
// expect: out = 0
// run: mismatches global=512 out=int[1] divisor=1
// expect: out = 0
kernel void mismatches(global int *out, uint divisor) {
    uint quotient = UINT_MAX / divisor - 2 - get_global_id(0), whole = quotient * divisor;
    int half_quotient = quotient / 2, negative = -half_quotient * (int)divisor;
    bool is_right = whole / divisor == quotient && (whole + divisor - 1) / divisor == quotient;
    is_right &= negative / (int)divisor == -half_quotient;
    is_right &= (negative + 1 - (int)divisor) / (int)divisor == -half_quotient;
    if (!is_right) atomic_inc(out);
}
