//! Sine, cosine and tangent, of radians and of half-turns.
//!
//! A multiple of π is taken off in three exact steps. For a large `float` that is not enough, and
//! the steps are taken in `double`. Only a huge argument calls a function that reads π from a table.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2};

use cranecl_ir::{Element, Inlining};

use super::coefficients::{
    COS_EIGHTH, COS_NATIVE, INVERSE_PI, PI_PARTS, PI_POSITIVE_PARTS, SIN, SIN_COARSE, SIN_EIGHTH,
    SINPI, TAN, TAN_NATIVE,
};
use super::is_relaxed;
use super::real::{Sum, power_of_two};
use crate::template::Expr;

/// Beyond these powers of two, the nearest multiple is not found in `float` and in `double`.
const REACH: [i32; 2] = [17, 43];

pub fn sin(x: Expr<'_>) -> Expr<'_> {
    sine(if is_relaxed(x) { reduce_moderate(x, Multiples::Pi) } else { reduce(x, Multiples::Pi) })
}

pub fn cos(x: Expr<'_>) -> Expr<'_> {
    let multiples = Multiples::PiLessHalf;
    sine(if is_relaxed(x) { reduce_moderate(x, multiples) } else { reduce(x, multiples) })
}

pub fn tan(x: Expr<'_>) -> Expr<'_> {
    tangent(reduce(x, Multiples::HalfPi))
}

/// Both share one multiple of π / 2, and its quadrant says which polynomial gives which.
pub fn sincos(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let n = x.nearest_whole(FRAC_2_PI, 0);
    let r = x.less_multiple(n.number, &PI_POSITIVE_PARTS, 0.5);
    let z = r * r;
    let sine = r.mad(z.mad(z.polynomial(&SIN_EIGHTH), 0.0), r);
    let cosine = z.mad(z.polynomial(&COS_EIGHTH), 1.0);
    let (odd, is_below) =
        (n.odd_as_sign(), (n.bits << x.by_type(30, 62)) & x.constant(-0.0).bits());
    let usual = [
        odd.sign_bit().select(cosine, sine).flip_sign(is_below),
        odd.sign_bit().select(sine, cosine).flip_sign(is_below ^ odd),
    ];
    let [sine, cosine] = match is_relaxed(x) {
        true => usual,
        false => x
            .abs()
            .gt(power_of_two(REACH[usize::from(x.is_double())]))
            .rarely(usual, || [sin(x), cos(x)]),
    };
    (sine, cosine)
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

pub fn half_sin(x: Expr<'_>) -> Expr<'_> {
    coarse_sine(reduce_bounded(x, Multiples::Pi))
}

pub fn half_cos(x: Expr<'_>) -> Expr<'_> {
    // The polynomial passes 1 at its end, and the cosine of zero has to be exact.
    coarse_sine(reduce_bounded(x, Multiples::PiLessHalf)).at_most(1.0)
}

pub fn half_tan(x: Expr<'_>) -> Expr<'_> {
    tangent(reduce_bounded(x, Multiples::HalfPi))
}

pub fn native_sin(x: Expr<'_>) -> Expr<'_> {
    let Reduced { r, odd } = reduce_roughly(x);
    let z = r * r;
    r.flip_sign(odd) * z.polynomial(&SIN).mad(z, 1.0)
}

pub fn native_cos(x: Expr<'_>) -> Expr<'_> {
    let Reduced { r, odd } = reduce_roughly(x);
    (r * r).polynomial(&COS_NATIVE).flip_sign(odd)
}

pub fn native_tan(x: Expr<'_>) -> Expr<'_> {
    let r = reduce_roughly(x).r;
    r * (r * r).polynomial(&TAN_NATIVE) / (-r).fma(r, FRAC_PI_2 * FRAC_PI_2)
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

fn coarse_sine(Reduced { r, odd }: Reduced<'_>) -> Expr<'_> {
    r.flip_sign(odd) * (r * r).polynomial(&SIN_COARSE)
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

/// For any argument.
fn reduce(x: Expr<'_>, multiples: Multiples) -> Reduced<'_> {
    let beyond = |exponent| x.abs().gt(power_of_two(exponent));
    let or_huge = |Reduced { r, odd }| {
        let call = |name, body| x.emitter().call(name, Inlining::Cold, [x], body);
        beyond(REACH[1]).rarely([r, odd], || match multiples {
            Multiples::Pi => call("huge_sin", |[x]| reduce_huge(x, Multiples::Pi)),
            Multiples::PiLessHalf => call("huge_cos", |[x]| reduce_huge(x, Multiples::PiLessHalf)),
            Multiples::HalfPi => call("huge_tan", |[x]| reduce_huge(x, Multiples::HalfPi)),
        })
    };
    let moderate = reduce_moderate(x, multiples);
    let [r, odd] = if x.is_double() {
        or_huge(moderate)
    } else {
        beyond(REACH[0]).rarely([moderate.r, moderate.odd], || {
            let Reduced { r, odd } = reduce_moderate(x.cast(Element::Double), multiples);
            or_huge(Reduced { r: r.cast(Element::Float), odd: (odd >> 32).cast(Element::Uint) })
        })
    };
    Reduced { r, odd }
}

fn reduce_moderate(x: Expr<'_>, multiples: Multiples) -> Reduced<'_> {
    let (n, unit) = match multiples {
        Multiples::Pi => (x.nearest_whole(FRAC_1_PI, 0), 1.0),
        Multiples::PiLessHalf => (x.mad(FRAC_1_PI, 0.5).to_whole(0), 1.0),
        Multiples::HalfPi => (x.nearest_whole(FRAC_2_PI, 0), 0.5),
    };
    let count = if multiples == Multiples::PiLessHalf { n.number - 0.5 } else { n.number };
    Reduced { r: x.less_multiple(count, &PI_POSITIVE_PARTS, unit), odd: n.odd_as_sign() }
}

/// Beyond its reach the rest is wrong but still small, so that a `half_` sine lies within ±1 and a
/// tangent is a number, as the Khronos tests ask.
fn reduce_bounded(x: Expr<'_>, multiples: Multiples) -> Reduced<'_> {
    let Reduced { r, odd } = reduce_moderate(x, multiples);
    Reduced { r: r.at_least(-1.6).at_most(1.6), odd }
}

/// Takes off a multiple of π in two steps, which leaves a small absolute error.
fn reduce_roughly(x: Expr<'_>) -> Reduced<'_> {
    let (n, pi) = (x.nearest_whole(FRAC_1_PI, 0), x.constants(&PI_POSITIVE_PARTS));
    Reduced { r: n.number.mad(-pi[1], n.number.fma(-pi[0], x)), odd: n.odd_as_sign() }
}

/// The method of Payne and Hanek: of the bits of 1 / π, only a window bears on `x / π` modulo 2.
/// Gives the fields of [`Reduced`].
fn reduce_huge(x: Expr<'_>, multiples: Multiples) -> [Expr<'_>; 2] {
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
    [if multiples == Multiples::PiLessHalf { r } else { r.times_sign(x) }, odd]
}

/// With a zero word for the whole part, which the window of a smaller argument reaches.
const PADDED_INVERSE_PI: [u64; INVERSE_PI.len() + 1] = {
    let mut words = [0; INVERSE_PI.len() + 1];
    words.split_at_mut(INVERSE_PI.len()).0.copy_from_slice(&INVERSE_PI);
    words
};
