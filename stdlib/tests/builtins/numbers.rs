//! Numbers as the bits of a register, and the values that builtins tend to get wrong.

use cranecl_ir::Element;
use cranecl_stdlib::ElementFacts;
use half::f16;

/// One component of an argument or a result.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub element: Element,
    pub bits: u64,
}

impl Number {
    /// The number with the low bits of `bits`, extended as its register is.
    pub fn wrapping(element: Element, bits: i128) -> Self {
        let unused = 128 - element.width();
        let extended = match element.is_signed_integer() {
            true => (bits << unused >> unused) as u64,
            false => ((bits as u128) << unused >> unused) as u64,
        };
        Self { element, bits: extended & element.cell().ty().mask() }
    }

    pub fn saturating(element: Element, number: i128) -> Self {
        Self::wrapping(element, number.clamp(element.range().0, element.range().1))
    }

    /// A float near `number`.
    pub fn near(element: Element, number: f64) -> Self {
        let bits = match element {
            Element::Half => f16::from_f64(number).to_bits().into(),
            Element::Float => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        };
        Self { element, bits }
    }

    pub fn int(self) -> i128 {
        match self.element.is_signed_integer() {
            true => self.element.cell().ty().signed(self.bits).into(),
            false => self.bits.into(),
        }
    }

    /// The bits of the type, with zeros above them.
    pub fn pattern(self) -> u64 {
        self.bits & (u64::MAX >> (64 - self.element.width()))
    }

    pub fn float(self) -> f64 {
        match self.element {
            Element::Half => f16::from_bits(self.bits as u16).into(),
            Element::Float => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    pub fn bytes(self) -> Vec<u8> {
        self.bits.to_le_bytes()[..self.element.cell().bytes() as usize].to_vec()
    }

    /// Whether the bits agree, or both are NaN.
    pub fn is_same(self, other: Self) -> bool {
        let is_nan = |x: Self| x.element.is_floating() && x.float().is_nan();
        self.bits == other.bits || (is_nan(self) && is_nan(other))
    }

    /// How many units in the last place of `expected` this float lies from it.
    pub fn ulps_from(self, expected: f64) -> f64 {
        if self.is_same(Self::near(self.element, expected)) {
            return 0.0;
        }
        let (precision, least) = float_format(self.element);
        let exponent = (expected.abs().log2().floor() as i32).max(least);
        (self.float() - expected).abs() / 2f64.powi(exponent) * 2f64.powi(precision - 1)
    }
}

/// The bits of a significand, and the exponent of the least normal number.
pub fn float_format(element: Element) -> (i32, i32) {
    match element {
        Element::Half => (11, -14),
        Element::Float => (24, -126),
        _ => (53, -1022),
    }
}

/// The values at the ends and in the middle of a type.
pub fn edges(element: Element) -> Vec<Number> {
    let top = 1i128 << (element.width() - 1);
    let patterns = if element.is_floating() {
        let least_normal = 1 << (float_format(element).0 - 1);
        let infinity = top - least_normal;
        let plain = [1.0, 2.5].map(|x| Number::near(element, x).bits.into());
        let magnitudes = [0, 1, least_normal, plain[0], plain[1], infinity - 1, infinity, top - 1];
        magnitudes.into_iter().flat_map(|bits| [bits, bits | top]).collect()
    } else {
        vec![0, 1, 2, -1, -2, top - 1, top, top + 1, 1 << (element.width() / 2)]
    };
    patterns.into_iter().map(|bits| Number::wrapping(element, bits)).collect()
}

/// Any bits, or for an integer as often a number of any magnitude.
pub fn random(element: Element, rng: &mut fastrand::Rng) -> Number {
    let keeps_all = element.is_floating() || rng.bool();
    let shift = if keeps_all { 0 } else { rng.u32(64 - element.width()..64) };
    Number::wrapping(element, (rng.i64(..) >> shift).into())
}
