//! Powers and roots.

use cranecl_ir::{Element, Inlining, eval};

use super::coefficients::{EXP2, EXP2_REDUCED, INVERSE_CBRT, RSQRT_COARSE, RSQRT_NATIVE};
use super::exponential::{coarse_power, exp2_with, native_exp2, scale_with_care};
use super::logarithm::{log2_extended, native_logarithm};
use super::real::{ByType, Sum, power_of_two};
use crate::template::{Cond, Expr};

/// Multiplying out is within the error limit up to this power, even of a root or a reciprocal.
const MOST_FACTORS: f64 = 5.0;

pub fn pow<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let known = y.as_constant().map(|bits| eval::float(y.element().cell().ty(), bits));
    known.and_then(|y| small_power(x, y)).unwrap_or_else(|| {
        x.emitter().call("pow", Inlining::Auto, [x, y], |[x, y]| [general_pow(x, y)])[0]
    })
}

pub fn pown<'b>(x: Expr<'b>, n: Expr<'b>) -> Expr<'b> {
    n.as_constant().and_then(|bits| small_power(x, (bits as i32).into())).unwrap_or_else(|| {
        x.emitter().call("pown", Inlining::Auto, [x, n], |[x, n]| [general_pown(x, n)])[0]
    })
}

pub fn powr<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    if super::is_relaxed(x) {
        return exp2_with(y * native_logarithm(x, 1.0), &EXP2_REDUCED);
    }
    // Each case that is to give NaN has a NaN logarithm, or multiplies zero by infinity.
    raise(x, y, None, x.emitter().truth(false), |power| power)
}

pub fn rootn<'b>(x: Expr<'b>, n: Expr<'b>) -> Expr<'b> {
    let degree = n.cast(x.element());
    let y = 1.0 / degree;
    raise(x.abs(), y, Some((-y).fma(degree, 1.0) * y), x.lt(0.0), |root| {
        let is_odd = (n & 1).ne(0);
        let is_undefined = n.eq(0) | (x.lt(0.0) & !is_odd);
        is_undefined.select(f64::NAN, is_odd.select(root.times_sign(x), root))
    })
}

pub fn half_powr<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    coarse_power(y, native_logarithm(x, 1.0))
}

pub fn native_powr<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    native_exp2(y * native_logarithm(x, 1.0))
}

pub fn rsqrt(x: Expr<'_>) -> Expr<'_> {
    1.0 / x.sqrt()
}

pub fn native_rsqrt(x: Expr<'_>) -> Expr<'_> {
    refined_rsqrt(x, &RSQRT_NATIVE)
}

pub fn half_rsqrt(x: Expr<'_>) -> Expr<'_> {
    refined_rsqrt(x, &RSQRT_COARSE)
}

/// The processor's own estimate would be quicker, but differs from one register size to another.
fn refined_rsqrt<'b>(x: Expr<'b>, correction: &ByType) -> Expr<'b> {
    // The bits of a float are nearly its logarithm. With this start, halving and negating them gives
    // a guess for which `x * guess²` lies in the narrowest range there is, from 3/4 to 27/32.
    const START: u64 = 0x5f20_0000;
    let guess = (x.bits().constant(START) - (x.bits() >> 1)).bitcast(Element::Float);
    let shortfall = (-(x * guess)).mad(guess, 1.0);
    x.is_irregular().rarely([guess * shortfall.polynomial(correction)], || [rsqrt(x)])[0]
}

pub fn cbrt(x: Expr<'_>) -> Expr<'_> {
    let a = x.abs();
    let [root] = a.is_irregular_or_small().rarely([cbrt_of_normal(x, a)], || {
        let raised = x * power_of_two(108);
        let root = cbrt_of_normal(raised, raised.abs()) * power_of_two(-36);
        [a.lt(1.0).select(root, x)]
    });
    root
}

pub fn hypot<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let squares = |x: Expr<'b>, y: Expr<'b>| x.mad(x, y * y);
    let sum = squares(x, y);
    let [length] = sum.is_irregular_or_small().rarely([sum.sqrt()], || {
        let (is_small, far) = (sum.lt(1.0), power_of_two(x.by_type(90, 600)));
        let [there, back] = [far, 1.0 / far].map(|up| is_small.select(x.constant(up), 1.0 / up));
        let is_infinite = x.abs().eq(f64::INFINITY) | y.abs().eq(f64::INFINITY);
        [is_infinite.select(f64::INFINITY, squares(x * there, y * there).sqrt() * back)]
    });
    length
}

fn general_pow<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let a = x.abs();
    raise(a, y, None, x.lt(0.0), |power| {
        let is_whole = y.trunc().eq(y);
        let is_odd = is_whole & (y * 0.5).trunc().ne(y * 0.5) & y.abs().ge(1.0);
        let is_one = y.eq(0.0) | x.eq(1.0) | (a.eq(1.0) & y.abs().eq(f64::INFINITY));
        let is_complex = x.lt(0.0) & a.lt(f64::INFINITY) & !is_whole;
        let signed = is_odd.select(power.times_sign(x), power);
        is_one.select(1.0, is_complex.select(f64::NAN, signed))
    })
}

fn general_pown<'b>(x: Expr<'b>, n: Expr<'b>) -> Expr<'b> {
    let y = n.cast(x.element());
    let lost = (!x.is_double()).then(|| (n - y.cast(Element::Int)).cast(Element::Float));
    raise(x.abs(), y, lost, x.lt(0.0), |power| {
        n.eq(0).select(1.0, (n & 1).ne(0).select(power.times_sign(x), power))
    })
}

/// `x^y` by multiplication, if `y` is a small multiple of a half.
fn small_power(x: Expr<'_>, y: f64) -> Option<Expr<'_>> {
    let is_root = y.fract() != 0.0;
    let factors = if is_root { 2.0 * y.abs() } else { y.abs() };
    if factors.fract() != 0.0 || !(1.0..=MOST_FACTORS).contains(&factors) {
        return None;
    }
    // Unlike `sqrt`, `pow` takes the magnitude of -0 and of -∞.
    let base = if is_root { x.eq(f64::NEG_INFINITY).select(-x, x.sqrt().abs()) } else { x };
    let base = if y < 0.0 { 1.0 / base } else { base };
    Some((1..factors as u32).fold(base, |product, _| product * base))
}

/// `base^(y + y_low)`. When `needs_care` holds, or the power is not a number well inside the range,
/// the result is what `finish` makes of it.
fn raise<'b>(
    base: Expr<'b>,
    y: Expr<'b>,
    y_low: Option<Expr<'b>>,
    needs_care: Cond<'b>,
    finish: impl FnOnce(Expr<'b>) -> Expr<'b>,
) -> Expr<'b> {
    let Sum { high, low } = log2_extended(base);
    let exponent = y * high;
    let n = exponent.to_whole(0);
    let r = y.mad(low, y.fma(high, -n.number));
    let r = y_low.map_or(r, |y_low| y_low.mad(high, r));
    let significand = r.polynomial(&EXP2).mad(r, 1.0);
    let is_ordinary = exponent.abs().lt(y.bias() - 2);
    let [power] = (needs_care | !is_ordinary).rarely([significand.add_to_exponent(n)], || {
        [finish(scale_with_care(significand, n.number))]
    });
    power
}

/// The cube root of a normal number or zero, whose magnitude is `a`.
fn cbrt_of_normal<'b>(x: Expr<'b>, a: Expr<'b>) -> Expr<'b> {
    let refine = |y: Expr<'b>, series: &ByType| {
        let error = (-(a * y)).mad(y * y, 1.0);
        (y * error).mad(error.polynomial(series), y)
    };
    let mut inverse = refine(inverse_cbrt_guess(a), &INVERSE_CBRT);
    if x.is_double() {
        inverse = refine(inverse, &ByType { float: &[], double: &[1.0 / 3.0, 2.0 / 9.0] });
    }
    let inverse_square = inverse * inverse;
    let root = x * inverse_square;
    (root * root).fma(root, -x).mad(inverse_square * (-1.0 / 3.0), root)
}

/// `a^(-1/3)` within 3.5%. The bits of a float are nearly its logarithm, so it divides them by -3.
fn inverse_cbrt_guess(a: Expr<'_>) -> Expr<'_> {
    /// Centres the error of reading the bits as a logarithm, in units of the exponent.
    const CENTRE: f64 = 0.0662;
    let start = f64::from(a.bias()) * 4.0 / 3.0 - CENTRE;
    if !a.is_double() {
        let bits = a.signed_bits().cast(Element::Float).mad(-1.0 / 3.0, start * power_of_two(23));
        return bits.cast(Element::Int).bitcast(Element::Float);
    }
    // The upper word, as the low bits of 2^52, is a number without a conversion.
    let shifter = power_of_two(52);
    let upper = ((a.bits() >> 32) | shifter.to_bits()).bitcast(Element::Double);
    let third = upper.mad(-1.0 / 3.0, shifter * 4.0 / 3.0 + start * power_of_two(20));
    (third.bits() << 32).bitcast(Element::Double)
}
