//! What lets one template serve `float` and `double`: formats, polynomials and exponent tricks.

use cranecl_ir::Element;

use crate::template::{Cond, Expr, Operand};

/// A list of constants for each type.
pub struct ByType {
    pub float: &'static [f64],
    pub double: &'static [f64],
}

/// The coefficients of a ratio of polynomials.
pub struct Ratio {
    pub numerator: ByType,
    pub denominator: ByType,
}

/// A number with twice the precision, as an unevaluated sum.
#[derive(Clone, Copy)]
pub struct Sum<'b> {
    pub high: Expr<'b>,
    pub low: Expr<'b>,
}

/// A whole number, as a float and in the low bits of an integer.
#[derive(Clone, Copy)]
pub struct Whole<'b> {
    pub number: Expr<'b>,
    /// The number plus an offset, under high bits that are meant to be shifted out.
    pub bits: Expr<'b>,
}

/// Longer polynomials are evaluated as two chains that overlap in the pipeline.
const LONGEST_CHAIN: usize = 9;

impl<'b> Expr<'b> {
    pub(super) fn is_double(self) -> bool {
        self.element() == Element::Double
    }

    pub(super) fn by_type<T>(self, float: T, double: T) -> T {
        if self.is_double() { double } else { float }
    }

    pub(super) fn constants(self, lists: &ByType) -> &'static [f64] {
        self.by_type(lists.float, lists.double)
    }

    pub(super) fn fraction_bits(self) -> i32 {
        self.by_type(23, 52)
    }

    pub(super) fn bias(self) -> i32 {
        self.by_type(127, 1023)
    }

    pub(super) fn fraction_mask(self) -> u64 {
        (1 << self.fraction_bits()) - 1
    }

    pub(super) fn least_normal(self) -> f64 {
        self.by_type(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)
    }

    pub(super) fn is_finite(self) -> Cond<'b> {
        self.abs().lt(f64::INFINITY)
    }

    /// Whether this is anything but a positive normal number.
    pub(super) fn is_irregular(self) -> Cond<'b> {
        self.is_outside(0)
    }

    /// As [`Self::is_irregular`], or so small that a term which bears on it may be flushed to zero.
    pub(super) fn is_irregular_or_small(self) -> Cond<'b> {
        self.is_outside(self.fraction_bits() + 2)
    }

    /// Whether this is irregular, or in the lowest `binades` of the normal numbers.
    fn is_outside(self, binades: i32) -> Cond<'b> {
        // One more in the exponent makes infinity and NaN wrap, so that one comparison will do.
        let step = 1i64 << self.fraction_bits();
        (self.signed_bits() + step).lt(i64::from(2 + binades) * step)
    }

    /// This, but no more than `limit`. NaN stays NaN.
    pub(super) fn at_most(self, limit: f64) -> Self {
        self.constant(limit).min(self)
    }

    /// This, but no less than `limit`. NaN stays NaN.
    pub(super) fn at_least(self, limit: f64) -> Self {
        self.constant(limit).max(self)
    }

    /// Takes back a rounding past ±1, which would make NaN of a later `acos` or `sqrt(1 - x * x)`.
    pub(super) fn within_one(self) -> Self {
        self.at_least(-1.0).at_most(1.0)
    }

    /// This, negated if the top bit of the integer `sign` is set. No other bit of it may be.
    pub(super) fn flip_sign(self, sign: Self) -> Self {
        (self.bits() ^ sign).bitcast(self.element())
    }

    /// This, negated if the sign bit of `other` is set.
    pub(super) fn times_sign(self, other: Self) -> Self {
        self.flip_sign(other.bits() & self.constant(-0.0).bits())
    }

    /// The whole number nearest to `self * factor`, which must fit two bits short of the fraction.
    pub(super) fn nearest_whole(self, factor: impl Operand<'b>, offset: i32) -> Whole<'b> {
        self.round_with(offset, |shifter| self.mad(factor, shifter))
    }

    /// As [`Self::nearest_whole`], of this number itself.
    pub(super) fn to_whole(self, offset: i32) -> Whole<'b> {
        self.round_with(offset, |shifter| self + shifter)
    }

    /// A sum with 1.5 × 2^fraction_bits has no room for a fraction, so the addition rounds.
    pub(super) fn round_with(self, offset: i32, add: impl FnOnce(f64) -> Self) -> Whole<'b> {
        let shifter = 1.5 * power_of_two(self.fraction_bits()) + f64::from(offset);
        let shifted = add(shifter);
        Whole { number: shifted - shifter, bits: shifted.bits() }
    }

    /// The float of this type whose exponent field is the low bits of the integer `biased`.
    pub(super) fn with_exponent_field(self, biased: Self) -> Self {
        (biased << self.fraction_bits()).bitcast(self.element())
    }

    /// `self * 2^n` for a normal result, where `n` has no offset.
    pub(super) fn add_to_exponent(self, n: Whole<'b>) -> Self {
        (self.bits() + (n.bits << self.fraction_bits())).bitcast(self.element())
    }

    /// `self - n * constant`, with every part of the constant taken off in turn.
    pub(super) fn less_multiple(self, n: Self, parts: &ByType, factor: f64) -> Self {
        self.constants(parts).iter().fold(self, |rest, part| n.fma(-part * factor, rest))
    }

    /// The polynomial with these coefficients, at this point.
    pub(super) fn polynomial(self, coefficients: &ByType) -> Self {
        self.scaled_polynomial(coefficients, 1.0)
    }

    /// [`Self::polynomial`] times `factor`, which goes into the coefficients.
    pub(super) fn scaled_polynomial(self, coefficients: &ByType, factor: f64) -> Self {
        let terms = || self.constants(coefficients).iter().map(|c| self.constant(c * factor));
        if terms().len() <= LONGEST_CHAIN {
            return horner(self, terms());
        }
        // The first term is added last and alone, so that the sum rounds once at full size.
        let square = self * self;
        let [odd, even] = [1, 2].map(|first| horner(square, terms().skip(first).step_by(2)));
        even.mad(self, odd).mad(self, self.constants(coefficients)[0] * factor)
    }

    /// The numerator and the denominator at this point.
    pub(super) fn ratio(self, ratio: &Ratio) -> (Self, Self) {
        let chain = |list| horner(self, self.constants(list).iter().map(|&c| self.constant(c)));
        (chain(&ratio.numerator), chain(&ratio.denominator))
    }
}

impl<'b> Sum<'b> {
    /// `a * b`, exactly.
    pub fn product(a: Expr<'b>, b: Expr<'b>) -> Self {
        let high = a * b;
        Self { high, low: a.fma(b, -high) }
    }

    /// `a + b`, exactly, if `a` is zero or has no smaller an exponent than `b`.
    pub fn ordered(a: Expr<'b>, b: Expr<'b>) -> Self {
        let high = a + b;
        Self { high, low: (a - high) + b }
    }
}

impl<'b> Whole<'b> {
    /// The sign bit if the number is odd, else zero.
    pub fn odd_as_sign(self) -> Expr<'b> {
        self.bits << self.number.by_type(31, 63)
    }
}

/// `2^exponent`, for a normal result.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

fn horner<'b>(x: Expr<'b>, terms: impl DoubleEndedIterator<Item = Expr<'b>>) -> Expr<'b> {
    terms.rev().reduce(|sum, term| sum.mad(x, term)).expect("a fit for this type")
}
