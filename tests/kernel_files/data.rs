//! Typed numbers in a header: reading them, laying them out and comparing them.

use anyhow::{Context, Result, bail, ensure};
use cranecl_runtime::Element::{self, *};
use half::f16;

/// An array of scalars or vectors.
#[derive(Clone)]
pub struct Data {
    element: Element,
    components: usize,
    /// The bits of each component. `None` matches anything, and is 0 as an input.
    values: Vec<Option<u64>>,
}

/// How far a result may be from the expected one.
#[derive(Clone, Copy)]
pub enum Tolerance {
    /// The same value, and the same sign of zero.
    Exact,
    Absolute(f64),
    Ulps(u64),
}

impl Data {
    /// Zeros of a type such as `int`, or of an array such as `float4[8]`.
    pub fn zeros(ty: &str) -> Result<Self> {
        let (name, count) = match ty.strip_suffix(']').and_then(|ty| ty.split_once('[')) {
            Some((name, count)) => (name, count.parse()?),
            None => (ty, 1),
        };
        let (scalar, components) = name.split_at(name.trim_end_matches(char::is_numeric).len());
        let element = [Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong, Half, Float, Double]
            .into_iter()
            .find(|element| element.name() == scalar)
            .with_context(|| format!("unknown type `{ty}`"))?;
        let components = if components.is_empty() { 1 } else { components.parse()? };
        Ok(Self::of(element, components, count))
    }

    pub fn of(element: Element, components: usize, count: usize) -> Self {
        Self { element, components, values: vec![Some(0); count * components] }
    }

    /// The same type with these values: one for each component, `repeat` and some, `iota` or `random`.
    pub fn with(mut self, words: &[&str]) -> Result<Self> {
        let (count, element) = (self.values.len(), self.element);
        let read = |word: &str| match word {
            "_" => Ok(None),
            _ => bits(element, word).map(Some).with_context(|| format!("the number `{word}`")),
        };
        let mut random = fastrand::Rng::with_seed(count as u64);
        let values: Result<_> = match words {
            ["iota"] => (0..count).map(|index| read(&index.to_string())).collect(),
            ["random" | "RANDOM"] => {
                (0..count).map(|_| read(&random.u8(..100).to_string())).collect()
            }
            ["repeat" | "REPEAT", cycle @ ..] if !cycle.is_empty() => {
                cycle.iter().cycle().take(count).map(|word| read(word)).collect()
            }
            _ if words.len() == count => words.iter().map(|word| read(word)).collect(),
            _ => bail!("{} values are given for {count} places", words.len()),
        };
        self.values = values?;
        Ok(self)
    }

    pub fn size(&self) -> usize {
        self.offset(self.values.len())
    }

    /// The size of one scalar or vector, which is also its alignment.
    pub fn stride(&self) -> usize {
        self.components.next_power_of_two() * self.cell()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.size()];
        for (index, value) in self.values.iter().enumerate() {
            let value = &value.unwrap_or(0).to_le_bytes()[..self.cell()];
            bytes[self.offset(index)..][..self.cell()].copy_from_slice(value);
        }
        bytes
    }

    pub fn compare(&self, bytes: &[u8], tolerance: Tolerance) -> Result<()> {
        ensure!(bytes.len() >= self.size(), "it has {} bytes, not {}", bytes.len(), self.size());
        let mismatches = self.values.iter().enumerate().filter_map(|(index, expected)| {
            let mut actual = [0; 8];
            actual[..self.cell()].copy_from_slice(&bytes[self.offset(index)..][..self.cell()]);
            let (actual, expected) = (u64::from_le_bytes(actual), (*expected)?);
            (!self.is_close(actual, expected, tolerance))
                .then(|| format!("[{index}] is {}, not {}", self.show(actual), self.show(expected)))
        });
        let mismatches: Vec<_> = mismatches.collect();
        let (wrong, all) = (mismatches.len(), self.values.len());
        ensure!(wrong == 0, "{wrong} of {all} differ: {}", mismatches[..wrong.min(4)].join("; "));
        Ok(())
    }

    fn is_close(&self, actual: u64, expected: u64, tolerance: Tolerance) -> bool {
        let distance = self.rank(actual).abs_diff(self.rank(expected));
        match (self.float(actual).zip(self.float(expected)), tolerance) {
            _ if actual == expected => true,
            (Some((a, e)), _) if a.is_nan() || e.is_nan() => a.is_nan() && e.is_nan(),
            (_, Tolerance::Exact) => false,
            (_, Tolerance::Ulps(most)) => distance <= most.into(),
            (Some((a, e)), Tolerance::Absolute(most)) => (a - e).abs() <= most,
            (None, Tolerance::Absolute(most)) => distance as f64 <= most,
        }
    }

    /// An integer's value, or a float's place among the floats.
    fn rank(&self, bits: u64) -> i128 {
        let (bits, sign) = (i128::from(bits), 1 << (8 * self.cell() - 1));
        match self.element {
            Char | Short | Int | Long if bits >= sign => bits - 2 * sign,
            Half | Float | Double if bits >= sign => sign - bits,
            _ => bits,
        }
    }

    fn float(&self, bits: u64) -> Option<f64> {
        match self.element {
            Half => Some(f16::from_bits(bits as u16).into()),
            Float => Some(f32::from_bits(bits as u32).into()),
            Double => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    fn show(&self, bits: u64) -> String {
        self.float(bits).map_or(self.rank(bits).to_string(), |float| format!("{float:?}"))
    }

    fn cell(&self) -> usize {
        self.element.cell().bytes() as usize
    }

    fn offset(&self, index: usize) -> usize {
        index / self.components * self.stride() + index % self.components * self.cell()
    }
}

impl Tolerance {
    /// Takes `tolerance X` or `tolerance N ulp` off the end of `words`.
    pub fn split<'a, 'b>(words: &'a [&'b str], default: Self) -> Result<(&'a [&'b str], Self)> {
        Ok(match words {
            [values @ .., "tolerance", most, "ulp"] => (values, Self::Ulps(most.parse()?)),
            [values @ .., "tolerance", most] => (values, Self::Absolute(float(most)?)),
            _ => (words, default),
        })
    }
}

fn bits(element: Element, word: &str) -> Result<u64> {
    let bits = match element {
        Half => f16::from_f64(float(word)?).to_bits().into(),
        Float => word.parse().or_else(|_| float(word).map(|wide| wide as f32))?.to_bits().into(),
        Double => float(word)?.to_bits(),
        _ => {
            let (is_negative, digits) = split_sign(word);
            let magnitude = match hexadecimal(digits) {
                Some(digits) => u64::from_str_radix(digits, 16)?,
                None => digits.parse()?,
            };
            if is_negative { magnitude.wrapping_neg() } else { magnitude }
        }
    };
    Ok(bits & (u64::MAX >> (64 - 8 * element.cell().bytes())))
}

/// Reads a decimal or hexadecimal number as C's `strtod` does.
fn float(word: &str) -> Result<f64> {
    let (is_negative, digits) = split_sign(word);
    let Some(digits) = hexadecimal(digits) else { return Ok(word.parse()?) };
    let (digits, exponent) = digits.split_once(['p', 'P']).unwrap_or((digits, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16)? as f64;
    let exponent = exponent.parse::<i32>()? - 4 * fraction.len() as i32;
    // In two steps, as the power alone may be out of range.
    let magnitude = mantissa * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2);
    Ok(if is_negative { -magnitude } else { magnitude })
}

fn split_sign(word: &str) -> (bool, &str) {
    (word.starts_with('-'), word.strip_prefix(['-', '+']).unwrap_or(word))
}

fn hexadecimal(digits: &str) -> Option<&str> {
    digits.strip_prefix("0x").or(digits.strip_prefix("0X"))
}
