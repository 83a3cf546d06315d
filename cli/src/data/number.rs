//! One number of an OpenCL C type, held as its bits.

use cranecl_runtime::Element;
use half::f16;

use super::Problem;

pub fn size(element: Element) -> usize {
    element.cell().bytes() as usize
}

pub fn is_float(element: Element) -> bool {
    matches!(element, Element::Half | Element::Float | Element::Double)
}

pub fn is_signed(element: Element) -> bool {
    matches!(element, Element::Char | Element::Short | Element::Int | Element::Long)
}

pub fn load(cell: &[u8]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..cell.len()].copy_from_slice(cell);
    u64::from_le_bytes(bytes)
}

pub fn store(cell: &mut [u8], bits: u64) {
    cell.copy_from_slice(&bits.to_le_bytes()[..cell.len()]);
}

/// The nearest float, or for an integer type the whole part, wrapped.
pub fn from_real(element: Element, real: f64) -> u64 {
    match element {
        Element::Half => f16::from_f64(real).to_bits().into(),
        Element::Float => (real as f32).to_bits().into(),
        Element::Double => real.to_bits(),
        _ => real as i64 as u64,
    }
}

pub fn to_real(element: Element, bits: u64) -> f64 {
    match element {
        Element::Half => f16::from_bits(bits as u16).to_f64(),
        Element::Float => f32::from_bits(bits as u32).into(),
        Element::Double => f64::from_bits(bits),
        _ => to_integer(element, bits) as f64,
    }
}

/// How far apart two numbers are. NaNs are all alike, and infinitely far from the rest.
pub fn distance(element: Element, a: u64, b: u64) -> f64 {
    match [a, b].map(|it| to_real(element, it)) {
        _ if !is_float(element) => to_integer(element, a).abs_diff(to_integer(element, b)) as f64,
        [a, b] if a == b || a.is_nan() && b.is_nan() => 0.0,
        [a, b] if a.is_nan() || b.is_nan() => f64::INFINITY,
        [a, b] => (a - b).abs(),
    }
}

fn to_integer(element: Element, bits: u64) -> i128 {
    let unused = 64 - 8 * size(element);
    if is_signed(element) { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
}

/// The least and the greatest value of an integer type.
pub fn range(element: Element) -> (i128, i128) {
    let count = 1 << (8 * size(element));
    if is_signed(element) { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

/// Any integer, or a float from 0 up to 1.
pub fn random(element: Element, generator: &mut fastrand::Rng) -> u64 {
    let digits = match element {
        Element::Half => f16::MANTISSA_DIGITS,
        Element::Float => f32::MANTISSA_DIGITS,
        Element::Double => f64::MANTISSA_DIGITS,
        _ => return generator.u64(..),
    };
    from_real(element, generator.u64(..1 << digits) as f64 / (1u64 << digits) as f64)
}

pub fn parse(element: Element, text: &str) -> Result<u64, Problem> {
    let text = text.trim();
    if is_float(element) { parse_float(element, text) } else { parse_integer(element, text) }
}

fn parse_float(element: Element, text: &str) -> Result<u64, Problem> {
    let is_finite = text.contains(|character: char| character.is_ascii_digit());
    let digits = text.strip_suffix(['f', 'F']).filter(|_| is_finite).unwrap_or(text);
    let bits = match element {
        // Going by way of `f64` would round twice.
        Element::Float => digits.parse::<f32>().map(|single| single.to_bits().into()),
        _ => digits.parse().map(|real| from_real(element, real)),
    };
    match bits {
        Ok(bits) if is_finite && to_real(element, bits).is_infinite() => {
            Err(format!("{text} is too large for a {}", element.name()))
        }
        _ => bits.map_err(|_| format!("`{text}` is not a number")),
    }
}

fn parse_integer(element: Element, text: &str) -> Result<u64, Problem> {
    let (least, greatest) = range(element);
    // Hexadecimal is a bit pattern, so it may set the sign bit.
    let (number, allowed) = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => (i128::from_str_radix(digits, 16), 0..=greatest - least),
        None => (text.parse(), least..=greatest),
    };
    match number {
        Ok(number) if allowed.contains(&number) => Ok(number as u64),
        _ => Err(format!("`{text}` is not a whole number from {least} to {greatest}")),
    }
}

/// The shortest text that reads back as the same number.
pub fn show(element: Element, bits: u64) -> String {
    let real = to_real(element, bits);
    let text = match element {
        Element::Half | Element::Float => format!("{:?}", real as f32),
        Element::Double => format!("{real:?}"),
        _ => to_integer(element, bits).to_string(),
    };
    text.strip_suffix(".0").unwrap_or(&text).into()
}
