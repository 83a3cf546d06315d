//! The floating-point types. Their numbers, and every `int`, are carried in an `f64`.

use half::f16;

/// A floating-point type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the type of that name")]
pub enum Format {
    Half,
    Float,
    Double,
}

/// The element type of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// A floating-point type.
    Real(Format),
    /// `int`.
    Int,
}

impl Format {
    /// From the narrowest to the widest.
    pub const ALL: [Self; 3] = [Self::Half, Self::Float, Self::Double];

    /// The name in OpenCL C.
    pub fn name(self) -> &'static str {
        ["half", "float", "double"][self as usize]
    }

    /// The bits after the binary point.
    pub fn fraction_bits(self) -> i32 {
        [10, 23, 52][self as usize]
    }

    /// The exponent of the largest number.
    pub fn most_exponent(self) -> i32 {
        [15, 127, 1023][self as usize]
    }

    /// The smallest positive normal number.
    pub fn least_normal(self) -> f64 {
        power_of_two(1 - self.most_exponent())
    }

    /// The largest finite number.
    pub fn largest(self) -> f64 {
        power_of_two(self.most_exponent()) * (2.0 - power_of_two(-self.fraction_bits()))
    }

    /// The gap between the numbers around `x`, or above it in magnitude if it is a power of two.
    pub fn ulp(self, x: f64) -> f64 {
        let exponent = (x.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        let most = self.most_exponent();
        power_of_two(exponent.clamp(1 - most, most) - self.fraction_bits())
    }

    /// The nearest number of this type, ties to even.
    pub fn round(self, x: f64) -> f64 {
        match self {
            Self::Half => f16::from_f64((x / self.ulp(x)).round_ties_even() * self.ulp(x)).into(),
            Self::Float => (x as f32).into(),
            Self::Double => x,
        }
    }

    /// The number with the low bits of `bits`.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).into(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    /// The bits of a number of this type.
    pub fn encode(self, x: f64) -> u64 {
        match self {
            Self::Half => f16::from_f64(x).to_bits().into(),
            Self::Float => (x as f32).to_bits().into(),
            Self::Double => x.to_bits(),
        }
    }

    /// The number that is `steps` further from zero.
    pub fn step(self, x: f64, steps: i64) -> f64 {
        self.decode(self.encode(x).wrapping_add_signed(steps))
    }
}

impl Column {
    /// The name in OpenCL C.
    pub fn name(self) -> &'static str {
        match self {
            Self::Real(format) => format.name(),
            Self::Int => "int",
        }
    }

    /// The size of an element.
    pub fn bytes(self) -> usize {
        match self {
            Self::Real(format) => 2 << format as usize,
            Self::Int => 4,
        }
    }

    /// The nearest number of a floating-point type, or the whole part for `int`.
    pub fn round(self, x: f64) -> f64 {
        match self {
            Self::Real(format) => format.round(x),
            Self::Int => (x as i32).into(),
        }
    }

    /// The shortest text that reads back as `x`.
    pub fn show(self, x: f64) -> String {
        match self {
            Self::Int => x.to_string(),
            Self::Real(Format::Double) => format!("{x:?}"),
            Self::Real(_) => format!("{:?}", x as f32),
        }
    }

    /// A buffer of these numbers, in words so that it is aligned for any type.
    pub fn pack(self, numbers: impl ExactSizeIterator<Item = f64>) -> Vec<u64> {
        let size = self.bytes();
        let mut words = vec![0; (numbers.len() * size).div_ceil(8)];
        for (place, x) in bytemuck::cast_slice_mut(&mut words).chunks_exact_mut(size).zip(numbers) {
            let bits = match self {
                Self::Real(format) => format.encode(x),
                Self::Int => x as i32 as u64,
            };
            place.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        words
    }

    /// Element `index` of a buffer.
    pub fn read(self, buffer: &[u8], index: usize) -> f64 {
        let mut word = [0; 8];
        word[..self.bytes()].copy_from_slice(&buffer[index * self.bytes()..][..self.bytes()]);
        self.decode(u64::from_le_bytes(word))
    }

    #[inline]
    pub(crate) fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Real(format) => format.decode(bits),
            Self::Int => (bits as i32).into(),
        }
    }
}

/// `2^exponent`, from the least subnormal up to the largest normal power.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(match exponent {
        -1022.. => ((exponent + 1023) as u64) << 52,
        _ => 1 << (exponent + 1074),
    })
}
