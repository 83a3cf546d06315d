//! Sine, cosine and tangent, of radians and of half-turns.
//!
//! A multiple of π is taken off in three exact steps. Only a huge argument, for which that is not
//! enough, calls a function that reads π from a table.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2, PI};

use cranecl_ir::{Element, Inlining};

use super::coefficients::{
    COS_NATIVE, INVERSE_PI, PI_PARTS, PI_POSITIVE_PARTS, SIN, SIN_NATIVE, SINPI, TAN, TAN_NATIVE,
};
use super::is_relaxed;
use super::real::{Sum, power_of_two};
use crate::template::Expr;

pub fn sin(x: Expr<'_>) -> Expr<'_> {
    if is_relaxed(x) {
        return moderate_sin(x);
    }
    unless_huge(x, moderate_sin(x), "huge_sin", |[x]| [sine(reduce_huge(x, Multiples::Pi))])
}

pub fn cos(x: Expr<'_>) -> Expr<'_> {
    if is_relaxed(x) {
        return moderate_cos(x);
    }
    unless_huge(x, moderate_cos(x), "huge_cos", |[x]| [sine(reduce_huge(x, Multiples::PiLessHalf))])
}

pub fn tan(x: Expr<'_>) -> Expr<'_> {
    unless_huge(x, moderate_tan(x), "huge_tan", |[x]| [tangent(reduce_huge(x, Multiples::HalfPi))])
}

pub fn sincos(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    (sin(x), cos(x))
}

/// `sin` of an argument that is not huge.
fn moderate_sin(x: Expr<'_>) -> Expr<'_> {
    let n = x.nearest_whole(FRAC_1_PI, 0);
    sine(Reduced { r: x.less_multiple(n.number, &PI_POSITIVE_PARTS, 1.0), odd: n.odd_as_sign() })
}

/// `cos` of an argument that is not huge.
fn moderate_cos(x: Expr<'_>) -> Expr<'_> {
    let n = x.mad(FRAC_1_PI, 0.5).to_whole(0);
    let r = x.less_multiple(n.number - 0.5, &PI_POSITIVE_PARTS, 1.0);
    sine(Reduced { r, odd: n.odd_as_sign() })
}

/// `tan` of an argument that is not huge.
fn moderate_tan(x: Expr<'_>) -> Expr<'_> {
    let n = x.nearest_whole(FRAC_2_PI, 0);
    tangent(Reduced { r: x.less_multiple(n.number, &PI_POSITIVE_PARTS, 0.5), odd: n.odd_as_sign() })
}

pub fn sinpi(x: Expr<'_>) -> Expr<'_> {
    let turn = within_one_turn(x.abs());
    let n = turn.to_whole(0);
    // Adding zero makes every zero positive, so that it takes the sign of `x` alone.
    (sinpi_of_rest(turn - n.number).flip_sign(n.odd_as_sign()) + 0.0).times_sign(x)
}

pub fn cospi(x: Expr<'_>) -> Expr<'_> {
    sinpi_of_rest(0.5 - within_one_turn(x).abs())
}

pub fn tanpi(x: Expr<'_>) -> Expr<'_> {
    let turn = within_one_turn(x.abs());
    let n = turn.nearest_whole(2.0, 0);
    let (rest, pi) = (n.number.mad(-0.5, turn), x.constants(&PI_PARTS));
    let value = tangent(Reduced { r: rest.mad(pi[0], rest * pi[1]), odd: n.odd_as_sign() });
    // A zero or a pole has the sign of sinpi / cospi: negative in the second half of a turn.
    let exact = (turn.lt(0.0) | turn.eq(1.0)).select(-value.abs(), value.abs());
    rest.eq(0.0).select(exact, value).times_sign(x)
}

pub fn native_sin(x: Expr<'_>) -> Expr<'_> {
    let n = x.nearest_whole(FRAC_1_PI, 0);
    let r = n.number.mad(-PI, x);
    r.flip_sign(n.odd_as_sign()) * (r * r).polynomial(&SIN_NATIVE)
}

pub fn native_cos(x: Expr<'_>) -> Expr<'_> {
    let turns = x.mad(0.5 * FRAC_1_PI, -x.nearest_whole(0.5 * FRAC_1_PI, 0).number);
    (turns * turns).polynomial(&COS_NATIVE)
}

pub fn native_tan(x: Expr<'_>) -> Expr<'_> {
    let r = x.nearest_whole(FRAC_1_PI, 0).number.mad(-PI, x);
    r * (r * r).polynomial(&TAN_NATIVE) / (-r).mad(r, FRAC_PI_2 * FRAC_PI_2)
}

/// What is left of an angle when the `n`th of some [`Multiples`] is taken off.
#[derive(Clone, Copy)]
struct Reduced<'b> {
    r: Expr<'b>,
    /// The sign bit if `n` is odd.
    odd: Expr<'b>,
}

#[derive(Clone, Copy, PartialEq)]
enum Multiples {
    /// `n π`
    Pi,
    /// `(n - ½) π`
    PiLessHalf,
    /// `n π / 2`
    HalfPi,
}

fn sine(Reduced { r, odd }: Reduced<'_>) -> Expr<'_> {
    let z = r * r;
    // Adding zero keeps the sign of sin(-0).
    r.mad(z.mad(z.polynomial(&SIN), 0.0), r).within_one().flip_sign(odd)
}

fn tangent(Reduced { r, odd }: Reduced<'_>) -> Expr<'_> {
    let (above, below) = (r * r).ratio(&TAN);
    let (above, is_odd) = (r * above, odd.sign_bit());
    is_odd.select(-below, above) / is_odd.select(above, below)
}

/// `x` less the nearest even number, exactly.
fn within_one_turn(x: Expr<'_>) -> Expr<'_> {
    (x * 0.5).round_even().mad(-2.0, x)
}

fn sinpi_of_rest(r: Expr<'_>) -> Expr<'_> {
    let (z, pi) = (r * r, r.constants(&PI_PARTS));
    r.fma(pi[0], r * z.mad(z.polynomial(&SINPI), pi[1])).within_one()
}

fn unless_huge<'b>(
    x: Expr<'b>,
    moderate: Expr<'b>,
    name: &str,
    huge: fn([Expr<'b>; 1]) -> [Expr<'b>; 1],
) -> Expr<'b> {
    let is_huge = x.abs().gt(power_of_two(x.by_type(17, 30)));
    is_huge.rarely([moderate], || x.emitter().call(name, Inlining::Cold, [x], huge))[0]
}

/// The method of Payne and Hanek: of the bits of 1 / π, only a window bears on `x / π` modulo 2.
fn reduce_huge(x: Expr<'_>, multiples: Multiples) -> Reduced<'_> {
    let bits = x.cast(Element::Double).bits();
    let halves = u64::from(multiples == Multiples::HalfPi);
    // |x| is `significand * 2^(8 * byte - 63)`, times two when counting halves of π. The lower
    // bound keeps the window inside the table whatever the argument.
    let position = ((bits << 1) >> 53).max(1023) + halves - (1075 - 63);
    let significand = ((bits & ((1u64 << 52) - 1)) | (1u64 << 52)) << (position & 7);
    let table = x.emitter().table("inverse_pi", Element::Ulong, &PADDED_INVERSE_PI);
    let window = table.offset(8 * (INVERSE_PI.len() as i32 - 2) - (position >> 3));
    let [least, middle, most] = [0, 1, 2].map(|word| window.at(word).load());

    // The top 128 bits of the product: one of whole number, and the rest fraction.
    let carried = significand.mul_high(least);
    let low = significand * middle + carried;
    let carry = low.lt(carried).to_number(Element::Ulong);
    let high = significand * most + significand.mul_high(middle) + carry;
    let half = 1u64 << 62;
    let high = if multiples == Multiples::PiLessHalf { high + half } else { high };

    let to_double = |word: Expr<'_>, weight| {
        x.emitter().expr(Element::Long, word.value()).cast(Element::Double) * power_of_two(weight)
    };
    let first = to_double((high << 1).signed_bits() >> 11, -53);
    let second = to_double(((high << 54) >> 11) | (low >> 21), -106);
    let fraction = Sum::ordered(first, second);
    let rest = fraction.low + to_double((low << 43) >> 43, -127);
    let pi = [0, 1].map(|part| PI_PARTS.double[part] / (1 + halves) as f64);
    let r = fraction.high.mad(pi[0], fraction.high.mad(pi[1], rest * pi[0])).cast(x.element());

    // The product with zero turns infinity into NaN.
    let r = x.mad(0.0, r);
    let odd = ((high + half) >> 63).cast(x.bits().element()) << x.by_type(31, 63);
    Reduced { r: if multiples == Multiples::PiLessHalf { r } else { r.times_sign(x) }, odd }
}

/// With a zero word for the whole part, which the window of a smaller argument reaches.
const PADDED_INVERSE_PI: [u64; INVERSE_PI.len() + 1] = {
    let mut words = [0; INVERSE_PI.len() + 1];
    words.split_at_mut(INVERSE_PI.len()).0.copy_from_slice(&INVERSE_PI);
    words
};
