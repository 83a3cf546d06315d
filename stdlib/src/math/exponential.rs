//! Exponentials, and the hyperbolic functions that are made of them.
//!
//! Each splits its argument into `n` doublings and a small rest `r`. Overflow and underflow are
//! common in real kernels, so they take no branch.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E};

use super::coefficients::{
    COSH, EXP, EXP2, EXP2_NATIVE, EXP10, EXPM1, LN_2_PARTS, LOG10_2_PARTS, SINH,
};
use super::real::{ByType, Whole, power_of_two};
use crate::template::{Cond, Expr};

pub fn exp(x: Expr<'_>) -> Expr<'_> {
    let (n, r) = split_natural(x);
    reconstruct(n, r, &EXP)
}

pub fn exp2(x: Expr<'_>) -> Expr<'_> {
    exp2_with(x, &EXP2)
}

pub fn exp10(x: Expr<'_>) -> Expr<'_> {
    let x = saturate(x, LOG2_10);
    let n = x.nearest_whole(LOG2_10, 2 * x.bias());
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
    let x = saturate(x, 1.0);
    let n = x.to_whole(2 * x.bias());
    let r = x - n.number;
    reconstruct(n, r, polynomial)
}

/// `2^(x * doublings)` to 13 bits. It is zero below 2^-126.5, and infinite above 2^127.5.
pub fn native_power(x: Expr<'_>, doublings: f64) -> Expr<'_> {
    let x = x.at_least(-127.0 / doublings).at_most(128.0 / doublings);
    let (n, r) = if doublings == 1.0 {
        let n = x.to_whole(x.bias());
        (n, x - n.number)
    } else {
        let n = x.nearest_whole(doublings, x.bias());
        (n, x.mad(doublings, -n.number))
    };
    r.polynomial(&EXP2_NATIVE).mad(r, 1.0) * x.with_exponent_field(n.bits)
}

/// `x` as `n ln 2 + r`, with the `n` that [`two_factors`] takes.
pub fn split_natural(x: Expr<'_>) -> (Whole<'_>, Expr<'_>) {
    let x = saturate(x, LOG2_E);
    let n = x.nearest_whole(LOG2_E, 2 * x.bias());
    (n, x.less_multiple(n.number, &LN_2_PARTS, 1.0))
}

/// Two normal numbers whose product is `2^n`, for an `n` that is offset by twice the bias.
/// Multiplying by each in turn overflows and underflows as it should, and rounds once.
pub fn two_factors(n: Whole<'_>) -> (Expr<'_>, Expr<'_>) {
    let half = n.bits >> 1;
    (n.number.with_exponent_field(half), n.number.with_exponent_field(n.bits - half))
}

/// Limits `x` to where `2^(x * doublings)` has just become zero or infinite.
pub fn saturate(x: Expr<'_>, doublings: f64) -> Expr<'_> {
    let limit = f64::from(x.bias() + x.fraction_bits() + 4) / doublings;
    x.at_least(-limit).at_most(limit)
}

/// `(1 + r P(r)) * 2^n`.
fn reconstruct<'b>(n: Whole<'b>, r: Expr<'b>, polynomial: &ByType) -> Expr<'b> {
    let (first, second) = two_factors(n);
    r.polynomial(polynomial).mad(r, 1.0) * first * second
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
