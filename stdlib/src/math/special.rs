//! The error and gamma functions.

use std::f64::consts::{PI, TAU};

use cranecl_ir::Element;

use super::coefficients::{
    ERF, ERF_SMALL, ERFC_DOUBLE, ERFC_FLOAT, EXP, EXP2, LOG_GAMMA, LOG_STIRLING, LOG2_E_PARTS,
    STIRLING,
};
use super::exponential::{scale, split_natural};
use super::logarithm::{log, log2_extended};
use super::real::{Sum, power_of_two};
use super::trigonometric::sinpi;
use crate::template::Expr;

pub fn erf(x: Expr<'_>) -> Expr<'_> {
    if x.is_double() {
        let a = x.abs();
        let small = a * (a * a).polynomial(&ERF_SMALL);
        return a.lt(1.0).select(small, 1.0 - erfc_of_positive(a.at_most(6.0))).times_sign(x);
    }
    // Past the end of its fit, the ratio rises above one.
    let x = x.at_least(-4.5).at_most(4.5);
    let (above, below) = (x * x).ratio(&ERF);
    (x * above / below).within_one()
}

pub fn erfc(x: Expr<'_>) -> Expr<'_> {
    let tail = erfc_of_positive(x.abs().at_most(x.by_type(10.1, 27.3)));
    x.lt(0.0).select(2.0 - tail, tail)
}

/// Stirling's formula with a fitted correction, in `double` whatever the type.
pub fn tgamma(argument: Expr<'_>) -> Expr<'_> {
    let x = argument.cast(Element::Double);
    let a = x.abs();
    let (is_small, is_negative) = (a.lt(1.0), x.lt(0.0));
    let u = is_small.select(a + 1.0, a.at_most(200.0));

    // Γ(u) = significand * 2^n, with an exponent of (u - ½) log2 u - u log2 e.
    let (log2_u, log2_e) = (log2_extended(u), LOG2_E_PARTS.double);
    let gain = Sum::product(u - 0.5, log2_u.high);
    let loss = Sum::product(u, u.constant(log2_e[0]));
    let n = (gain.high - loss.high).round_even();
    let low = (u - 0.5).mad(log2_u.low, gain.low) - u.mad(log2_e[1], loss.low);
    let r = ((gain.high - n) - loss.high) + low;
    let w = 1.0 / u;
    let (above, below) = w.ratio(&STIRLING);
    let significand =
        r.polynomial(&EXP2).mad(r, 1.0) * (w * above / below).mad(TAU.sqrt(), TAU.sqrt());

    // Γ(a) = Γ(a + 1) / a, and Γ(-a) = π / (sinpi(-a) Γ(a + 1)).
    let sine = sinpi_over_pi(x);
    let reflected = sine * is_small.select(significand, significand * u);
    let (first, second) = two_factors(is_negative.select(-n, n));
    let divisor = is_negative.select(reflected, is_small.select(x, 1.0));
    let gamma = is_negative.select(first, significand * first) / divisor * second;
    // Rounding makes the smaller factorials exact.
    let at_whole = is_negative.select(f64::NAN, gamma.round_even());
    x.trunc().eq(x).select(at_whole, gamma).cast(argument.element())
}

pub fn lgamma(x: Expr<'_>) -> Expr<'_> {
    lgamma_r(x).0
}

/// Also in `double`. Between the negative poles, the error is small only in absolute terms.
pub fn lgamma_r(argument: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let x = argument.cast(Element::Double);
    let a = x.abs();
    let (is_small, log_a) = (a.lt(1.0), log(a));

    // log Γ(a), or log Γ(a + 1) for a small `a`. The factors are its two zeros.
    let t = is_small.select(a, a - 1.0);
    let (above, below) = t.ratio(&LOG_GAMMA);
    let w = 1.0 / a;
    let correction = w.mad((w * w).polynomial(&LOG_STIRLING), 0.5 * (TAU.ln() - 1.0));
    let stirling = (a - 0.5).mad(log_a - 1.0, correction);
    let base = a.lt(8.0).select((t * (t - 1.0)).mad(above / below, 0.0), stirling);

    let sine = sinpi_over_pi(x);
    let positive = is_small.select(base - log_a, base);
    let negative = -log(is_small.select(sine, sine * a).abs()) - base;
    let is_pole = x.le(0.0) & x.trunc().eq(x);
    let value = is_pole.select(f64::INFINITY, x.lt(0.0).select(negative, positive));
    let sign = is_pole.select(0, (x.lt(0.0) & sine.lt(0.0)).select(-1, 1));
    (value.cast(argument.element()), sign)
}

fn erfc_of_positive(a: Expr<'_>) -> Expr<'_> {
    // The exponential magnifies the rounding of the square, so that is put back.
    let square = Sum::product(a, a);
    let (n, r) = split_natural(-square.high);
    let r = r - square.low;
    let (above, below) = a.ratio(a.by_type(&ERFC_FLOAT, &ERFC_DOUBLE));
    scale(r.polynomial(&EXP).mad(r, 1.0) * (above / below), n)
}

/// Two normal numbers whose product is `2^n`, which itself may be out of range.
fn two_factors(n: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let biased = n.to_whole(2 * n.bias()).bits;
    (n.with_exponent_field(biased >> 1), n.with_exponent_field(biased - (biased >> 1)))
}

fn sinpi_over_pi(x: Expr<'_>) -> Expr<'_> {
    x.abs().lt(power_of_two(-60)).select(x, sinpi(x) * PI.recip())
}
