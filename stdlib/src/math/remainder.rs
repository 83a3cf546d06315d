//! Exact remainders.
//!
//! While the quotient fits the significand, one fused multiply-add gives the remainder exactly. A
//! larger quotient calls a function that first takes off large multiples of the divisor.

use cranecl_ir::{Element, Inlining};

use super::exact::{ldexp, normalize};
use super::real::power_of_two;
use crate::template::Expr;

/// `remquo` gives this many bits of the quotient.
const QUOTIENT_BITS: i32 = 7;

pub fn fmod<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    divide(x.abs(), y.abs()).1.times_sign(x)
}

pub fn remainder<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    divide_to_nearest(x.abs(), y.abs()).1.times_sign(x)
}

pub fn remquo<'b>(x: Expr<'b>, y: Expr<'b>) -> (Expr<'b>, Expr<'b>) {
    let (quotient, rest) = divide_to_nearest(x.abs(), y.abs());
    let low_bits = quotient.to_whole(0).bits.cast(Element::Int) & ((1 << QUOTIENT_BITS) - 1);
    let signed = (x.sign_bit() ^ y.sign_bit()).select(-low_bits, low_bits);
    (rest.times_sign(x), rest.is_nan().select(0, signed))
}

/// As [`divide`], with the quotient rounded to the nearest, ties to even.
fn divide_to_nearest<'b>(a: Expr<'b>, b: Expr<'b>) -> (Expr<'b>, Expr<'b>) {
    let (quotient, rest) = divide(a, b);
    let is_odd = quotient.to_whole(0).odd_as_sign().sign_bit();
    let goes_up = rest.gt(b - rest) | (rest.eq(b - rest) & is_odd);
    (goes_up.select(quotient + 1.0, quotient), goes_up.select(rest - b, rest))
}

/// The quotient of two magnitudes, rounded down and right in its low bits, and the remainder.
fn divide<'b>(a: Expr<'b>, b: Expr<'b>) -> (Expr<'b>, Expr<'b>) {
    let (quotient, rest) = step(a, b);
    let [quotient, rest] = quotient.gt(largest_quotient(a)).rarely([quotient, rest], || {
        a.emitter().call("long_division", Inlining::Cold, [a, b], long_division)
    });
    (quotient, a.lt(b).select(a, rest))
}

/// An infinite dividend or a zero divisor makes the first remainder NaN, which ends the loop.
fn long_division<'b>([a, b]: [Expr<'b>; 2]) -> [Expr<'b>; 2] {
    let least_multiple = b * power_of_two(QUOTIENT_BITS);
    let significand = b.eq(0.0).select(f64::NAN, normalize(b).0);
    let take_multiple = |[a]: [Expr<'b>; 1]| {
        let multiple = ldexp(significand, normalize(a).1 - (a.fraction_bits() - 5));
        [step(a, least_multiple.max(multiple)).1]
    };
    let [a] = a.emitter().repeat([a], |[a]| (a / b).gt(largest_quotient(a)), take_multiple);
    step(a, b).into()
}

fn step<'b>(a: Expr<'b>, b: Expr<'b>) -> (Expr<'b>, Expr<'b>) {
    let quotient = (a / b).trunc();
    let rest = (-quotient).fma(b, a);
    // The division may have rounded up to a whole number.
    let overshot = rest.lt(0.0);
    (overshot.select(quotient - 1.0, quotient), overshot.select(rest + b, rest))
}

fn largest_quotient(a: Expr<'_>) -> f64 {
    power_of_two(a.fraction_bits() - 2)
}
