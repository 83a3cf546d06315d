//! The functions in `f64` that `libm` lacks, or that OpenCL C defines in its own way.

use std::f64::consts::PI;

use crate::Format;

pub fn sinpi(x: f64) -> f64 {
    let turn = within_one_turn(x);
    let folded = if turn.abs() > 0.5 { 1f64.copysign(turn) - turn } else { turn };
    if folded == 0.0 { 0f64.copysign(x) } else { libm::sin(PI * folded) }
}

pub fn cospi(x: f64) -> f64 {
    libm::sin(PI * (0.5 - within_one_turn(x).abs()))
}

pub fn tanpi(x: f64) -> f64 {
    sinpi(x) / cospi(x)
}

pub fn powr(x: f64, y: f64) -> f64 {
    let is_indeterminate = (libm::log(x) * y).is_nan();
    if is_indeterminate { f64::NAN } else { libm::pow(x.abs(), y) }
}

pub fn rootn(x: f64, n: f64) -> f64 {
    let magnitude = libm::pow(x.abs(), 1.0 / n);
    match n % 2.0 == 0.0 {
        true if n == 0.0 || x < 0.0 => f64::NAN,
        true => magnitude,
        false => magnitude.copysign(x),
    }
}

pub fn fmin(x: f64, y: f64) -> f64 {
    if y < x || x.is_nan() { y } else { x }
}

pub fn fmax(x: f64, y: f64) -> f64 {
    if x < y || x.is_nan() { y } else { x }
}

pub fn minmag(x: f64, y: f64) -> f64 {
    by_magnitude(x, y).map_or(fmin(x, y), |(smaller, _)| smaller)
}

pub fn maxmag(x: f64, y: f64) -> f64 {
    by_magnitude(x, y).map_or(fmax(x, y), |(_, larger)| larger)
}

pub fn fract(x: f64, format: Format) -> f64 {
    if x == 0.0 || x.is_infinite() {
        return 0f64.copysign(x);
    }
    (x - libm::floor(x)).clamp(0.0, 1.0 - format.ulp(0.5))
}

pub fn ilogb(x: f64) -> f64 {
    if x.is_nan() { i32::MAX } else { libm::ilogb(x) }.into()
}

pub fn logb(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() { libm::log(x.abs()) } else { ilogb(x) }
}

pub fn nextafter(x: f64, y: f64, format: Format) -> f64 {
    match x.partial_cmp(&y) {
        None => f64::NAN,
        Some(order) if order.is_eq() => y,
        Some(_) if x == 0.0 => format.decode(1).copysign(y),
        Some(order) => format.step(x, if order.is_lt() == (x > 0.0) { 1 } else { -1 }),
    }
}

/// The low seven bits of the quotient that `remainder` takes off, with its sign.
pub fn remquo_quotient(x: f64, y: f64) -> f64 {
    (libm::remquo(x, y).1 % 128).into()
}

/// The sign that `lgamma_r` stores.
pub fn gamma_sign(x: f64) -> f64 {
    match x {
        ..=0.0 if libm::floor(x) == x => 0.0,
        ..0.0 => sinpi(x).signum(),
        _ => 1.0,
    }
}

fn within_one_turn(x: f64) -> f64 {
    x - 2.0 * libm::rint(x / 2.0)
}

fn by_magnitude(x: f64, y: f64) -> Option<(f64, f64)> {
    [(x, y), (y, x)].into_iter().find(|(smaller, larger)| smaller.abs() < larger.abs())
}
