//! Floating point with 128 bits and an exponent that never overflows, so that textbook formulas work.

use std::ops::{Add, Div, Mul, Neg, Sub};

use num_bigint::BigUint;

/// `±significand * 2^(exponent - 127)`, where the top bit of the significand is set unless it is
/// zero. Sums and products are cut off; quotients and roots are good to about 100 bits.
#[derive(Clone, Copy, Debug)]
pub struct Wide {
    is_negative: bool,
    exponent: i32,
    significand: u128,
}

/// The unit of the coefficients of [`Wide::series`].
pub const SERIES_ONE: u128 = 1 << 126;

impl Wide {
    pub const ZERO: Self = Self { is_negative: false, exponent: i32::MIN / 4, significand: 0 };
    pub const ONE: Self = Self { is_negative: false, exponent: 0, significand: 1 << 127 };

    /// `number / 2^fraction_bits`.
    pub fn from_fixed(number: &BigUint, fraction_bits: u64) -> Self {
        let cut = number.bits().saturating_sub(128);
        let top = u128::try_from(number >> cut).expect("128 bits are left");
        Self::normalized(false, 127 + cut as i32 - fraction_bits as i32, top)
    }

    /// The nearest `f64`, or one next to it if that is subnormal.
    pub fn to_f64(self) -> f64 {
        let magnitude = libm::scalbn(self.significand as f64, self.exponent - 127);
        if self.is_negative { -magnitude } else { magnitude }
    }

    /// The whole part of the base 2 logarithm.
    pub fn exponent(self) -> i32 {
        self.exponent
    }

    /// `self * 2^doublings`.
    pub fn scaled(self, doublings: i32) -> Self {
        Self::normalized(self.is_negative, self.exponent + doublings, self.significand)
    }

    pub fn abs(self) -> Self {
        Self { is_negative: false, ..self }
    }

    pub fn negated_if(self, condition: bool) -> Self {
        Self { is_negative: self.is_negative ^ condition, ..self }
    }

    pub fn recip(self) -> Self {
        let guess = Self::from(self.scaled(-self.exponent).to_f64().recip()).scaled(-self.exponent);
        guess + guess * (Self::ONE - self * guess)
    }

    pub fn sqrt(self) -> Self {
        if self.significand == 0 {
            return self;
        }
        let half = self.exponent >> 1;
        let guess = Self::from(self.scaled(-2 * half).to_f64().sqrt()).scaled(half);
        guess + ((self - guess * guess) / guess).scaled(-1)
    }

    /// A power series at a number below 1, in fixed point and so without normalizing at each step.
    /// Every tail of it must lie from 0 to 4, and [`SERIES_ONE`] stands for a coefficient of 1.
    pub fn series<'a>(self, coefficients: impl DoubleEndedIterator<Item = &'a u128>) -> Self {
        debug_assert!(self.exponent < 0);
        let fraction = self.significand.unbounded_shr((-1 - self.exponent) as u32);
        let sum = coefficients.rev().fold(0, |sum, coefficient| {
            let product = high_product(sum, fraction);
            if self.is_negative { coefficient - product } else { coefficient + product }
        });
        Self::normalized(false, 1, sum)
    }

    fn normalized(is_negative: bool, exponent: i32, significand: u128) -> Self {
        match significand.leading_zeros() {
            128 => Self::ZERO,
            zeros => Self {
                is_negative,
                exponent: exponent - zeros as i32,
                significand: significand << zeros,
            },
        }
    }
}

/// For a finite number.
impl From<f64> for Wide {
    fn from(x: f64) -> Self {
        let field = (x.to_bits() >> 52 & 0x7ff) as i32;
        let significand = x.to_bits() & ((1 << 52) - 1) | u64::from(field != 0) << 52;
        Self::normalized(x < 0.0, field.max(1) - 1075 + 127, significand.into())
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        self.negated_if(true)
    }
}

impl<T: Into<Self>> Add<T> for Wide {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let is_larger = (self.exponent, self.significand) >= (other.exponent, other.significand);
        let (large, small) = if is_larger { (self, other) } else { (other, self) };
        // One bit of room for a carry.
        let a = large.significand >> 1;
        let b = small.significand.unbounded_shr((large.exponent - small.exponent + 1) as u32);
        let sum = if large.is_negative == small.is_negative { a + b } else { a - b };
        Self::normalized(large.is_negative, large.exponent + 1, sum)
    }
}

impl<T: Into<Self>> Sub<T> for Wide {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(-other.into())
    }
}

impl<T: Into<Self>> Mul<T> for Wide {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let product = high_product(self.significand, other.significand);
        let is_negative = self.is_negative != other.is_negative;
        Self::normalized(is_negative, self.exponent + other.exponent + 1, product)
    }
}

impl<T: Into<Self>> Div<T> for Wide {
    type Output = Self;

    fn div(self, other: T) -> Self {
        self.mul(other.into().recip())
    }
}

/// `x * y / 2^128`, or up to 2 less.
fn high_product(x: u128, y: u128) -> u128 {
    let [(a, b), (c, d)] = [x, y].map(|number| (number >> 64, u128::from(number as u64)));
    a * c + ((a * d) >> 64) + ((c * b) >> 64)
}
