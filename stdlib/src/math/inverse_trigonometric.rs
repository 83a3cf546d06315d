//! Arc sine, arc cosine and arc tangent, in radians and in half-turns.

use std::f64::consts::PI;

use super::coefficients::{ASIN, ASIN_REDUCED, ATAN, ATAN_REDUCED, PI_PARTS};
use super::is_relaxed;
use super::real::ByType;
use crate::template::{Cond, Expr};

/// What a result is measured in.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Radians,
    HalfTurns,
}

pub fn asin(x: Expr<'_>, unit: Unit) -> Expr<'_> {
    let (is_steep, angle) = folded_asin(x, unit);
    is_steep.select(angle.mad(-2.0, unit.half_turn() / 2.0), angle).times_sign(x)
}

pub fn acos(x: Expr<'_>, unit: Unit) -> Expr<'_> {
    let (is_steep, angle) = folded_asin(x, unit);
    let signed = angle.times_sign(x);
    let start = x.lt(0.0).select(x.constant(unit.half_turn()), 0.0);
    is_steep.select(signed.mad(2.0, start), unit.half_turn() / 2.0 - signed)
}

pub fn atan(x: Expr<'_>, unit: Unit) -> Expr<'_> {
    let a = x.abs();
    let angle = atan_up_to_one(a.at_most(1.0) / a.at_least(1.0), unit);
    // With the low part of π, a steep angle is good to about one ULP.
    let complement = match unit {
        Unit::Radians => x.constants(&PI_PARTS)[1] / 2.0 - angle + PI / 2.0,
        Unit::HalfTurns => 0.5 - angle,
    };
    a.gt(1.0).select(complement, angle).times_sign(x)
}

pub fn atan2<'b>(y: Expr<'b>, x: Expr<'b>, unit: Unit) -> Expr<'b> {
    let (rise, run) = (y.abs(), x.abs());
    // In this order of operands, a NaN in either one reaches the quotient.
    let angle = atan_up_to_one(rise.min(run) / run.max(rise), unit);
    // Two zeros and two infinities have no quotient.
    let diagonal = run.ne(0.0).select(x.constant(unit.half_turn() / 4.0), 0.0);
    let angle = rise.eq(run).select(diagonal, angle);
    let angle = rise.gt(run).select(unit.half_turn() / 2.0 - angle, angle);
    x.sign_bit().select(unit.half_turn() - angle, angle).times_sign(y)
}

impl Unit {
    fn half_turn(self) -> f64 {
        if self == Self::Radians { PI } else { 1.0 }
    }

    /// `r + r z P(z)` radians.
    fn odd_series<'b>(self, r: Expr<'b>, z: Expr<'b>, tail: &ByType) -> Expr<'b> {
        let radians = (r * z).mad(z.polynomial(tail), r);
        if self == Self::Radians { radians } else { radians * PI.recip() }
    }
}

/// Whether |x| is past ½, and then half of `acos |x|`; otherwise `asin |x|`.
fn folded_asin(x: Expr<'_>, unit: Unit) -> (Cond<'_>, Expr<'_>) {
    let a = x.abs();
    let is_steep = a.gt(0.5);
    let z = (a * a).min(a.mad(-0.5, 0.5));
    let tail = if is_relaxed(x) { &ASIN_REDUCED } else { &ASIN };
    (is_steep, unit.odd_series(is_steep.select(z.sqrt(), a), z, tail))
}

fn atan_up_to_one(r: Expr<'_>, unit: Unit) -> Expr<'_> {
    unit.odd_series(r, r * r, if is_relaxed(r) { &ATAN_REDUCED } else { &ATAN })
}
