//! Exponentials, and the hyperbolic functions that are made of them.
//!
//! Each splits its argument into `n` doublings and a small rest `r`.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use super::coefficients::{
    COSH, EXP, EXP2, EXP2_COARSE, EXP2_NATIVE, EXP10, EXP10_NATIVE, EXPM1, LN_2_PARTS,
    LOG10_2_PARTS, SINH,
};
use super::real::{ByType, Whole, power_of_two};
use crate::template::{Cond, Expr, Operand};

pub fn exp(x: Expr<'_>) -> Expr<'_> {
    let (n, r) = split_natural(x);
    reconstruct(n, r, &EXP)
}

pub fn exp2(x: Expr<'_>) -> Expr<'_> {
    exp2_with(x, &EXP2)
}

pub fn exp10(x: Expr<'_>) -> Expr<'_> {
    let n = x.nearest_whole(LOG2_10, x.bias());
    let r = x.less_multiple(n.number, &LOG10_2_PARTS, 1.0);
    reconstruct(n, r, &EXP10)
}

pub fn expm1(x: Expr<'_>) -> Expr<'_> {
    // Half the power, because the whole of it can overflow before the result does.
    let bounded = x.at_least(-40.0).at_most((f64::from(x.bias()) + 1.25) * LN_2);
    let n = bounded.nearest_whole(LOG2_E, x.bias() - 1);
    let r = bounded.less_multiple(n.number, &LN_2_PARTS, 1.0);
    let half_power = x.with_exponent_field(n.bits);
    let half = expm1_of_rest(r).fma(half_power, half_power - 0.5);
    is_tiny(x).select(x, half + half)
}

pub fn sinh(x: Expr<'_>) -> Expr<'_> {
    let a = x.abs();
    let half = half_hyperbolic(a, |up, down| (up - down, up + down));
    is_tiny(a).select(a, half + half).times_sign(x)
}

pub fn cosh(x: Expr<'_>) -> Expr<'_> {
    let half = half_hyperbolic(x.abs(), |up, down| (up + down, up - down));
    half + half
}

pub fn tanh(x: Expr<'_>) -> Expr<'_> {
    let a = x.abs().at_most(x.by_type(10.0, 20.0));
    let doubled = a + a;
    let n = doubled.nearest_whole(LOG2_E, x.bias());
    // The curve flattens faster than the error of a one-part ln 2 grows.
    let r = n.number.fma(-LN_2, doubled);
    let power = x.with_exponent_field(n.bits);
    let less_one = expm1_of_rest(r).mad(power, power - 1.0);
    (less_one / (less_one + 2.0)).times_sign(x)
}

/// `2^x` over the whole range, as precise as the polynomial.
pub fn exp2_with<'b>(x: Expr<'b>, polynomial: &ByType) -> Expr<'b> {
    let n = x.to_whole(x.bias());
    let r = x - n.number;
    reconstruct(n, r, polynomial)
}

pub fn native_exp(x: Expr<'_>) -> Expr<'_> {
    let x = within_range(x, LN_2);
    let n = x.nearest_whole(LOG2_E, x.bias());
    normal_power(n, n.number.fma(-LN_2, x), &EXP)
}

pub fn native_exp2(x: Expr<'_>) -> Expr<'_> {
    let x = within_range(x, 1.0);
    let n = x.to_whole(x.bias());
    normal_power(n, x - n.number, &EXP2_NATIVE)
}

pub fn native_exp10(x: Expr<'_>) -> Expr<'_> {
    let x = within_range(x, LOG10_2);
    let n = x.nearest_whole(LOG2_10, x.bias());
    normal_power(n, x.less_multiple(n.number, &LOG10_2_PARTS, 1.0), &EXP10_NATIVE)
}

/// Bounds `x` so that its doublings fit an exponent field, where the ends mean zero and infinity.
fn within_range(x: Expr<'_>, per_doubling: f64) -> Expr<'_> {
    x.at_least(-127.0 * per_doubling).at_most(128.0 * per_doubling)
}

fn normal_power<'b>(n: Whole<'b>, r: Expr<'b>, polynomial: &ByType) -> Expr<'b> {
    r.polynomial(polynomial).mad(r, 1.0) * r.with_exponent_field(n.bits)
}

/// `2^(x * doublings)` to 13 bits, and zero in place of a subnormal number.
pub fn coarse_power<'b>(x: Expr<'b>, doublings: impl Operand<'b>) -> Expr<'b> {
    // From 512 up, a float's fraction is a fixed-point number: an exponent field, then 14 bits.
    let fixed = x.mad(doublings, 512.0 + 127.0).at_least(512.0).at_most(512.0 + 255.0);
    let whole = fixed.bits() & !0x3fff;
    let r = fixed - whole.bitcast(x.element());
    r.polynomial(&EXP2_COARSE).mad(r, 1.0) * (whole << 9).bitcast(x.element())
}

/// `x` as `n ln 2 + r`, with the `n` that [`scale`] takes.
pub fn split_natural(x: Expr<'_>) -> (Whole<'_>, Expr<'_>) {
    let n = x.nearest_whole(LOG2_E, x.bias());
    (n, x.less_multiple(n.number, &LN_2_PARTS, 1.0))
}

/// `significand * 2^n`, for a significand from 2^-7 to 2 and an `n` that is offset by the bias.
pub fn scale<'b>(significand: Expr<'b>, n: Whole<'b>) -> Expr<'b> {
    let usual = significand * significand.with_exponent_field(n.bits);
    let is_extreme = n.number.abs().gt(significand.bias() - 8);
    is_extreme.rarely([usual], || [scale_with_care(significand, n.number)])[0]
}

/// As [`scale`], for a whole, infinite or NaN `n`. Far out of range, the significand may be anything.
///
/// Underflow is common in real kernels, and a product that underflows takes some processors a
/// hundred cycles. So a subnormal result is rounded by an addition, at a safe size.
pub fn scale_with_care<'b>(significand: Expr<'b>, n: Expr<'b>) -> Expr<'b> {
    let (reach, shift) = (f64::from(n.bias() + n.fraction_bits() + 4), n.fraction_bits() + 16);
    let bounded = n.at_least(-reach).at_most(reach);
    let significand = bounded.eq(n).select(significand, bounded.abs().at_most(1.0));
    let inward = n.constant(-shift).times_sign(n);
    let power = |n: Expr<'b>| n.with_exponent_field(n.to_whole(n.bias()).bits);
    let safe = significand * power(bounded + inward);
    let least = n.constant(n.least_normal() * power_of_two(shift));
    let subnormal = ((safe + least).bits() - least.bits()).bitcast(n.element());
    safe.lt(least).select(subnormal, least.max(safe) * power(-inward))
}

/// `(1 + r P(r)) * 2^n`.
fn reconstruct<'b>(n: Whole<'b>, r: Expr<'b>, polynomial: &ByType) -> Expr<'b> {
    scale(r.polynomial(polynomial).mad(r, 1.0), n)
}

fn expm1_of_rest(r: Expr<'_>) -> Expr<'_> {
    r.polynomial(&EXPM1).mad(r * r, r)
}

/// Whether `x` is its own `expm1` and `sinh`, and halving it might lose a bit.
fn is_tiny(x: Expr<'_>) -> Cond<'_> {
    x.abs().lt(power_of_two(-60))
}

/// Half of `sinh` or `cosh` by the addition formula, which needs no division. From `2^n / 4` and
/// `2^-n / 4`, `weights` makes those of `cosh r` and `sinh r`.
fn half_hyperbolic<'b>(
    a: Expr<'b>,
    weights: impl FnOnce(Expr<'b>, Expr<'b>) -> (Expr<'b>, Expr<'b>),
) -> Expr<'b> {
    let a = a.at_most((f64::from(a.bias()) + 2.25) * LN_2);
    let n = a.nearest_whole(LOG2_E, a.bias() - 2);
    let r = a.less_multiple(n.number, &LN_2_PARTS, 1.0);
    let up = a.with_exponent_field(n.bits);
    let down = a.constant(0.25).bits() * 2 - up.min(power_of_two(60)).bits();
    let (even, odd) = weights(up, down.bitcast(a.element()));
    let z = r * r;
    let sinh = (z * r).mad(z.polynomial(&SINH), r);
    odd.mad(sinh, even * (z * z.polynomial(&COSH))) + even
}
