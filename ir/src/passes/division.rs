//! Replaces division by a constant with multiplication and shifts, after Granlund and Montgomery.
//!
//! This runs last, as the range of `x % 7` cannot be seen in `x - q * 7`.

use crate::BinaryOp::{self, *};
use crate::analysis::{Assumptions, Cfg, Dominators, Interval, Ranges};
use crate::edit::{Forwarding, instructions, rewrite_block};
use crate::{Builder, Function, Op, Type, Value};

pub(super) fn run(function: &mut Function, assumptions: &Assumptions) -> bool {
    let cfg = Cfg::new(function);
    if !instructions(function, &cfg).any(|value| as_division(function, value).is_some()) {
        return false;
    }
    let ranges = Ranges::new(function, &cfg, &Dominators::new(&cfg), assumptions);
    let mut forwarding = Forwarding::default();
    for &block in cfg.order() {
        rewrite_block(function, block, |builder, value| {
            let Some(replacement) = expand(builder, value, &ranges) else { return true };
            forwarding.replace(value, replacement);
            false
        });
    }
    forwarding.apply(function, cfg.order());
    true
}

/// The operation, the dividend and the divisor's bits, if the divisor is a constant.
fn as_division(function: &Function, value: Value) -> Option<(BinaryOp, Value, u64)> {
    let Op::Binary(op @ (SDiv | UDiv | SRem | URem), a, b) = *function.op(value) else {
        return None;
    };
    Some((op, a, function.as_constant(b)?.max(1)))
}

fn expand(builder: &mut Builder, value: Value, ranges: &Ranges) -> Option<Value> {
    let (op, a, bits) = as_division(builder.function, value)?;
    let (ty, range) = (builder.ty(a), ranges.at(a, builder.block));
    let quotient = match op {
        _ if let Some((factor, shift)) = short_reciprocal(bits, ty, range) => {
            let product = builder.binary_constant(Mul, a, factor as i64);
            builder.binary_constant(UShr, product, shift.into())
        }
        UDiv | URem => unsigned_quotient(builder, a, bits, range),
        _ => signed_quotient(builder, a, ty.signed(bits)),
    };
    if matches!(op, SDiv | UDiv) {
        return Some(quotient);
    }
    let product = builder.binary_constant(Mul, quotient, bits as i64);
    Some(builder.binary(Sub, a, product))
}

/// The least `shift`, with its `factor`, such that `n * factor >> (size + shift)` is `n / divisor`
/// for every `n` up to `2^precision`. The divisor is no power of two.
fn reciprocal(divisor: u64, size: u32, precision: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let mut shift = 0;
    loop {
        // As the divisor does not divide the power, one less has the same quotient.
        let below_power = u128::MAX >> (128 - size - shift);
        let excess = divisor - 1 - below_power % divisor;
        if excess <= 1 << (size + shift - precision) {
            return (below_power / divisor + 1, shift);
        }
        shift += 1;
    }
}

/// A factor and a shift that divide the numbers of `range` with a plain multiplication, which
/// vector units have, unlike the high half of one.
fn short_reciprocal(divisor: u64, ty: Type, range: Interval) -> Option<(u64, u32)> {
    if !range.is_non_negative() || ty.signed(divisor) < 0 || divisor.is_power_of_two() {
        return None;
    }
    let precision = (64 - range.max.leading_zeros()).max(1);
    let (factor, shift) = reciprocal(divisor, precision, precision);
    let fits = factor * range.max as u128 <= ty.mask().into() && precision + shift < ty.bits();
    fits.then_some((factor as u64, precision + shift))
}

fn unsigned_quotient(builder: &mut Builder, mut a: Value, divisor: u64, range: Interval) -> Value {
    let zeros = divisor.trailing_zeros();
    if divisor.is_power_of_two() {
        return builder.binary_constant(UShr, a, zeros.into());
    }
    let size = builder.ty(a).bits();
    let (mut factor, mut shift) =
        reciprocal(divisor, size, size - u32::from(range.is_non_negative()));
    if factor >> size != 0 && zeros > 0 {
        a = builder.binary_constant(UShr, a, zeros.into());
        (factor, shift) = reciprocal(divisor >> zeros, size, size - zeros);
    }
    let high = builder.binary_constant(UMulHigh, a, factor as i64);
    if factor >> size == 0 {
        return builder.binary_constant(UShr, high, shift.into());
    }
    // The factor has one bit too many, so `a` is added once more, by halves to avoid a carry.
    let rest = builder.binary(Sub, a, high);
    let half = builder.binary_constant(UShr, rest, 1);
    let sum = builder.binary(Add, half, high);
    builder.binary_constant(UShr, sum, (shift - 1).into())
}

fn signed_quotient(builder: &mut Builder, a: Value, divisor: i64) -> Value {
    let size = builder.ty(a).bits();
    let magnitude = divisor.unsigned_abs();
    let sign = builder.binary_constant(SShr, a, (size - 1).into());
    let quotient = if magnitude.is_power_of_two() {
        let bias = builder.binary_constant(And, sign, (magnitude - 1) as i64);
        let biased = builder.binary(Add, a, bias);
        builder.binary_constant(SShr, biased, magnitude.trailing_zeros().into())
    } else {
        let (factor, shift) = reciprocal(magnitude, size, size - 1);
        let mut high = builder.binary_constant(SMulHigh, a, factor as i64);
        if factor >> (size - 1) != 0 {
            high = builder.binary(Add, high, a);
        }
        let floor = builder.binary_constant(SShr, high, shift.into());
        builder.binary(Sub, floor, sign)
    };
    if divisor > 0 {
        return quotient;
    }
    let zero = builder.int(builder.ty(a), 0);
    builder.binary(Sub, zero, quotient)
}
