//! Logarithms, and the inverse hyperbolic functions that are made of them.
//!
//! Each splits its argument into `2^n (1 + f)`, with `1 + f` between √½ and √2.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use cranecl_ir::Element;

use super::coefficients::{
    LN_2_PARTS, LOG, LOG_RATIO, LOG2_COARSE, LOG2_CUBIC, LOG2_E_PARTS, LOG2_E_THIRD_PARTS,
    LOG2_NATIVE, LOG2_QUINTIC, LOG10_2_PARTS, LOG10_E_PARTS,
};
use super::real::{ByType, Sum, power_of_two};
use crate::template::Expr;

pub fn log(x: Expr<'_>) -> Expr<'_> {
    let parts = Parts::of(x);
    parts.n_times(LN_2, log_near_one(parts.f, parts.f))
}

pub fn log2(x: Expr<'_>) -> Expr<'_> {
    let parts = Parts::of(x);
    log_near_one(parts.f, parts.f).mad(LOG2_E, parts.n())
}

pub fn log10(x: Expr<'_>) -> Expr<'_> {
    let parts = Parts::of(x);
    let (per_e, per_2) = (x.constants(&LOG10_E_PARTS), x.constants(&LOG10_2_PARTS));
    let (log, n) = (log_near_one(parts.f, parts.f), parts.n());
    // Keeps an infinite `n` from meeting itself with the other sign.
    let small = n.clamp(-2000.0, 2000.0).mad(per_2[1], log * per_e[1]);
    n.fma(per_2[0], log.fma(per_e[0], small))
}

pub fn log1p(x: Expr<'_>) -> Expr<'_> {
    x.eq(0.0).select(x, log1p_doubled(x, None))
}

pub fn asinh(x: Expr<'_>) -> Expr<'_> {
    let a = x.abs();
    let excess = a.mad(a / (a.mad(a, 1.0).sqrt() + 1.0), a);
    log_of_root_sum(a, excess).times_sign(x)
}

pub fn acosh(x: Expr<'_>) -> Expr<'_> {
    let t = x - 1.0;
    log_of_root_sum(x, x.lt(1.0).select(f64::NAN, t + t.mad(t, t + t).sqrt()))
}

pub fn atanh(x: Expr<'_>) -> Expr<'_> {
    let a = x.abs();
    (log1p_doubled((a + a) / (1.0 - a), None) * 0.5).times_sign(x)
}

/// `log2(x) * factor` to 19.5 bits.
pub fn native_logarithm(x: Expr<'_>, factor: f64) -> Expr<'_> {
    Parts::of(x).log2_with(&LOG2_NATIVE, factor)
}

/// `log2(x) * factor` to 11.5 bits.
pub fn half_logarithm(x: Expr<'_>, factor: f64) -> Expr<'_> {
    Parts::of(x).log2_with(&LOG2_COARSE, factor)
}

/// `log2 x` with five bits to spare in `float` and ten in `double`, as an exponent needs.
/// The high part alone is right for zero, infinity and NaN.
pub fn log2_extended(x: Expr<'_>) -> Sum<'_> {
    let parts = Parts::of(x);
    let (n, f) = (parts.n(), parts.f);
    // log2(1 + f) = c (s + s³/3 + s⁵/5 + ...) for s = f / (2 + f) and c = 2 / ln 2.
    let inverse = 1.0 / (f + 2.0);
    let s = f * inverse;
    let s_low = (-s).fma(f, s.mad(-2.0, f)) * inverse;
    let doubled = |parts| [0, 1].map(|index| 2.0 * x.constants(parts)[index]);
    let [c, c_low] = doubled(&LOG2_E_PARTS);
    let z = s * s;
    if !x.is_double() {
        let tail = z.mad(z.polynomial(&LOG2_CUBIC), c_low);
        let high = s.mad(tail + c, n);
        let low = s.mad(tail, s.fma(c, n - high));
        return Sum { high, low: s_low.mad(z.mad(c, c), low) };
    }
    let [third, third_low] = doubled(&LOG2_E_THIRD_PARTS);
    let cube = Sum::product(s, z);
    let cube_low = s.mad(s.fma(s, -z), cube.low);
    let tail = z.mad(z.polynomial(&LOG2_QUINTIC), third_low);
    let linear = s.fma(c, n);
    let high = cube.high.mad(tail + third, linear);
    let low = cube.high.mad(tail, cube.high.fma(third, linear - high)) + s.fma(c, n - linear);
    let slope = z.mad(z.mad(c, c), c);
    Sum { high, low: s_low.mad(slope, cube_low.mad(third, s.mad(c_low, low))) }
}

/// A number as `2^n (1 + f)`.
#[derive(Clone, Copy)]
pub struct Parts<'b> {
    /// `n / unit`. A `float` leaves the exponent where it lies in the bits, which saves a shift.
    scaled_n: Expr<'b>,
    unit: f64,
    f: Expr<'b>,
}

impl<'b> Parts<'b> {
    /// For any `x`. Where the logarithm is infinite or NaN, so is `n`.
    pub fn of(x: Expr<'b>) -> Self {
        let usual = Self::of_normal(x);
        let [scaled_n, f] = x.is_irregular().rarely([usual.scaled_n, usual.f], || {
            let raised = Self::of_normal(x * power_of_two(54));
            let n = (x.gt(0.0) & x.lt(1.0)).select(raised.scaled_n - 54.0 / usual.unit, x.sqrt());
            [x.eq(0.0).select(f64::NEG_INFINITY, n), raised.f]
        });
        Self { scaled_n, f, ..usual }
    }

    /// For a positive normal `x`.
    pub fn of_normal(x: Expr<'b>) -> Self {
        // √½ is rounded up, so that `log2(1 + f)` stays inside ±½ and its sum with `n` splits exactly.
        let root = x.constant(FRAC_1_SQRT_2).signed_bits() + x.by_type(1, 0);
        let from_root = x.signed_bits() - root;
        let exponent = from_root & !x.fraction_mask();
        let f = (x.signed_bits() - exponent).bitcast(x.element()) - 1.0;
        if !x.is_double() {
            return Self { scaled_n: exponent.cast(Element::Float), unit: power_of_two(-23), f };
        }
        // SIMD has no conversion of 64-bit integers: the exponent becomes the low bits of 2^52.
        let shifter = x.constant(power_of_two(52) + 2048.0);
        let shifted = ((from_root.bits() >> 52) ^ shifter.bits()).bitcast(Element::Double);
        Self { scaled_n: shifted - shifter, unit: 1.0, f }
    }

    /// `factor` times the base 2 logarithm, as precise as the polynomial.
    pub fn log2_with(self, polynomial: &ByType, factor: f64) -> Expr<'b> {
        self.n_times(factor, self.f * self.f.scaled_polynomial(polynomial, factor))
    }

    fn n(self) -> Expr<'b> {
        if self.unit == 1.0 { self.scaled_n } else { self.scaled_n * self.unit }
    }

    fn n_times(self, factor: f64, addend: Expr<'b>) -> Expr<'b> {
        self.scaled_n.mad(factor * self.unit, addend)
    }
}

/// `log(1 + f) - f + linear`.
fn log_near_one<'b>(f: Expr<'b>, linear: Expr<'b>) -> Expr<'b> {
    if !f.is_double() {
        return (f * f).mad(f.polynomial(&LOG), linear);
    }
    // The series starts with 2s = f - s f, and in that form the rounding of `s` matters less.
    let s = f / (f + 2.0);
    let z = s * s;
    s.mad(z.mad(z.polynomial(&LOG_RATIO), -f), linear)
}

/// `log(1 + x) + doublings * ln 2`. The sign of a zero is lost.
fn log1p_doubled<'b>(x: Expr<'b>, doublings: Option<Expr<'b>>) -> Expr<'b> {
    let sum = x + 1.0;
    let parts = Parts::of_normal(sum);
    let n = doublings.map_or(parts.n(), |doublings| parts.n() + doublings);
    let ln_2 = x.constants(&LN_2_PARTS);
    let lost = (x - (sum - 1.0)) / sum;
    let small = log_near_one(parts.f, n.mad(ln_2[1], lost));
    let special = sum.eq(0.0).select(f64::NEG_INFINITY, sum.lt(0.0).select(f64::NAN, sum));
    sum.is_irregular().select(special, n.fma(ln_2[0], parts.f + small))
}

/// `log(a + √(a² ± 1))`, where the sum is `1 + excess`, or `2a` long before the square overflows.
fn log_of_root_sum<'b>(a: Expr<'b>, excess: Expr<'b>) -> Expr<'b> {
    let is_large = a.gt(power_of_two(a.fraction_bits()));
    log1p_doubled(is_large.select(a, excess), Some(is_large.select(a.constant(1.0), 0.0)))
}
