//! The functions with one right answer: rounding, choosing, and taking numbers apart.

use cranecl_ir::{Element, eval};

use super::real::power_of_two;
use crate::ElementFacts;
use crate::template::Expr;

pub fn fma<'b>(a: Expr<'b>, b: Expr<'b>, c: Expr<'b>) -> Expr<'b> {
    if a.element() != Element::Half {
        return a.fma(b, c);
    }
    // Where a `double` cannot hold the sum, it is far from any tie between two halves.
    let [a, b, c] = [a, b, c].map(|x| x.cast(Element::Double));
    a.mad(b, c).cast(Element::Half)
}

pub fn mad<'b>(a: Expr<'b>, b: Expr<'b>, c: Expr<'b>) -> Expr<'b> {
    a.mad(b, c)
}

pub fn fmin<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    choose(x, y, |first, second| first.min(second))
}

pub fn fmax<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    choose(x, y, |first, second| first.max(second))
}

pub fn minmag<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    x.abs().lt(y.abs()).select(x, y.abs().lt(x.abs()).select(y, fmin(x, y)))
}

pub fn maxmag<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    x.abs().gt(y.abs()).select(x, y.abs().gt(x.abs()).select(y, fmax(x, y)))
}

pub fn fdim<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    x.le(y).select(0.0, x - y)
}

pub fn round(x: Expr<'_>) -> Expr<'_> {
    // Adding a whole half would carry the number just below ½ up to 1.
    let nearly_half = x.constant(0.5 - power_of_two(-x.fraction_bits() - 2));
    (x + nearly_half.times_sign(x)).trunc()
}

pub fn fract(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let floor = x.floor();
    let below_one = (x.constant(1.0).bits() - 1).bitcast(x.element());
    let is_plain = x.ne(0.0) & x.abs().ne(f64::INFINITY);
    (is_plain.select(below_one.min(x - floor), x.constant(0.0).copysign(x)), floor)
}

pub fn modf(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let whole = x.trunc();
    (whole.eq(x).select(0.0, x - whole).copysign(x), whole)
}

pub fn frexp(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let (significand, exponent) = normalize(x);
    let is_plain = x.ne(0.0) & x.is_finite();
    (is_plain.select(significand, x), is_plain.select(exponent + 1, 0))
}

pub fn ilogb(x: Expr<'_>) -> Expr<'_> {
    x.eq(0.0).select(i32::MIN, x.is_finite().select(normalize(x).1, i32::MAX))
}

pub fn logb(x: Expr<'_>) -> Expr<'_> {
    let exponent = normalize(x).1.cast(x.element());
    x.eq(0.0).select(f64::NEG_INFINITY, x.is_finite().select(exponent, x * x))
}

pub fn ldexp<'b>(x: Expr<'b>, k: Expr<'b>) -> Expr<'b> {
    // The largest step comes last. If an earlier one rounds, the result is zero anyway.
    let step = |k: Expr<'b>| k.clamp(1 - x.bias(), x.bias());
    let last = step(k);
    let second = step(k - last);
    let steps = [step(k - last - second), second, last];
    steps.into_iter().filter(|step| step.as_constant() != Some(0)).fold(x, |x, step| {
        x * x.with_exponent_field((step + x.bias()).bits().cast(x.bits().element()))
    })
}

pub fn nextafter<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let is_outward = x.lt(y) ^ x.lt(0.0);
    let next = is_outward.select(x.bits() + 1, x.bits() - 1).bitcast(x.element());
    let least = x.emitter().from_bits(x.element(), 1).copysign(y);
    let is_unordered = x.is_nan() | y.is_nan();
    is_unordered.select(f64::NAN, x.eq(y).select(y, x.eq(0.0).select(least, next)))
}

pub fn nan(code: Expr<'_>) -> Expr<'_> {
    let element = match code.element().width() {
        16 => Element::Half,
        32 => Element::Float,
        _ => Element::Double,
    };
    (code | code.emitter().constant(element, f64::NAN).bits()).bitcast(element).abs()
}

/// A finite `x` other than zero as `2 * significand * 2^exponent`, with an `int` exponent.
pub fn normalize(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let is_subnormal = x.abs().lt(x.least_normal());
    let normal = is_subnormal.select(x * power_of_two(54), x);
    let field = (normal.abs().bits() >> x.fraction_bits()).cast(Element::Int);
    let exponent_mask = x.constant(f64::INFINITY).bits();
    let significand = (normal.bits() & !exponent_mask) | x.constant(0.5).bits();
    (significand.bitcast(x.element()), field - is_subnormal.select(x.bias() + 54, x.bias()))
}

/// `x`, unless `y` is better or `x` is NaN. `better` gives its second operand on a tie or a NaN.
fn choose<'b>(x: Expr<'b>, y: Expr<'b>, better: fn(Expr<'b>, Expr<'b>) -> Expr<'b>) -> Expr<'b> {
    let known =
        |x: Expr<'b>| x.as_constant().map(|bits| eval::float(x.element().cell().ty(), bits));
    if x.emitter().options().finite_math || known(x).is_some_and(|x| !x.is_nan()) {
        better(y, x)
    } else if known(y).is_some_and(|y| y.abs() > 0.0) {
        // Only zeros can tie and yet differ.
        better(x, y)
    } else {
        x.is_nan().select(y, better(y, x))
    }
}
