//! Reads integer and floating-point literals.

use cranecl_ir::{Element, Type};
use cranecl_stdlib::ElementFacts;

use crate::arithmetic::{Bits, Folder, Machine};

/// The value of an integer literal.
pub fn read_integer(spelling: &str) -> Option<u64> {
    read(spelling, Element::Double).ok().filter(|it| !it.0.is_floating()).map(|it| it.1)
}

/// The value of a literal that ends in `ll`, and whether it is signed. `None` for any other.
pub fn read_wide(spelling: &str) -> Option<(u128, bool)> {
    let body = spelling.trim_end_matches(['u', 'U', 'l', 'L']);
    let is_signed = match &*spelling[body.len()..].to_ascii_lowercase() {
        "ll" => true,
        "ull" | "llu" => false,
        _ => return None,
    };
    let (radix, digits) = split_radix(body);
    let number = u128::from_str_radix(
        digits,
        if radix == 10 && digits.starts_with('0') { 8 } else { radix },
    )
    .ok()?;
    Some((number, is_signed && number >> 127 == 0))
}

fn split_radix(spelling: &str) -> (u32, &str) {
    match spelling.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &spelling[2..]),
        [b'0', b'b' | b'B', ..] => (2, &spelling[2..]),
        _ => (10, spelling),
    }
}

/// The type and the bits of a literal, or what is wrong with it. A floating-point literal without a
/// suffix has type `unsuffixed`.
pub fn read(spelling: &str, unsuffixed: Element) -> Result<(Element, u64), String> {
    let (radix, body) = split_radix(spelling);
    let (digits, rest) = split_digits(body, radix.max(10));
    let exponent_marks = if radix == 16 { ['p', 'P'] } else { ['e', 'E'] };
    if radix != 2 && (rest.starts_with('.') || rest.starts_with(exponent_marks)) {
        return read_float(body, radix, unsuffixed).ok_or_else(|| malformed(spelling));
    }
    let radix = if radix == 10 && digits.starts_with('0') { 8 } else { radix };
    let number = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => {
            format!("`{spelling}` is too large for any integer type")
        }
        _ => malformed(spelling),
    })?;
    use Element::*;
    let choices: &[Element] = match (rest, radix) {
        ("", 10) => &[Int, Long],
        ("", _) => &[Int, Uint, Long],
        _ => match rest.to_ascii_lowercase().as_str() {
            "u" => &[Uint],
            "l" | "ll" => &[Long],
            "ul" | "lu" | "ull" | "llu" => &[],
            _ => return Err(format!("an integer cannot have the suffix `{rest}`")),
        },
    };
    let fitting = choices.iter().find(|choice| i128::from(number) <= choice.range().1);
    Ok((fitting.copied().unwrap_or(Ulong), number))
}

fn malformed(spelling: &str) -> String {
    format!("`{spelling}` is not a valid number")
}

fn split_digits(text: &str, radix: u32) -> (&str, &str) {
    text.split_at(text.find(|character: char| !character.is_digit(radix)).unwrap_or(text.len()))
}

fn read_float(text: &str, radix: u32, unsuffixed: Element) -> Option<(Element, u64)> {
    let (text, element) = match text.split_at_checked(text.len() - 1)? {
        _ if let Some(text) = text.strip_suffix("f16").or(text.strip_suffix("F16")) => {
            (text, Element::Half)
        }
        (text, "f" | "F") => (text, Element::Float),
        (text, "h" | "H") => (text, Element::Half),
        (text, "l" | "L") => (text, Element::Double),
        _ => (text, unsuffixed),
    };
    let number = match (radix, element) {
        (16, _) => read_hex_float(text)?,
        (_, Element::Float) => return Some((element, text.parse::<f32>().ok()?.to_bits().into())),
        _ => return Some((element, from_double(text.parse().ok()?, element))),
    };
    Some((element, from_double(number.rounded(element), element)))
}

fn from_double(number: f64, element: Element) -> u64 {
    Folder.cast(Element::Double, element, Bits(Type::F64, number.to_bits())).1
}

/// `mantissa × 2^exponent`. The mantissa's last bit is set if digits were dropped.
struct Scaled {
    mantissa: u128,
    exponent: i64,
}

fn read_hex_float(text: &str) -> Option<Scaled> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut number = Scaled { mantissa: 0, exponent };
    for character in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(character.to_digit(16)?);
        if number.mantissa >> 96 == 0 {
            number.mantissa = number.mantissa << 4 | digit;
        } else {
            number.mantissa |= u128::from(digit != 0);
            number.exponent += 4;
        }
    }
    (whole.len() + fraction.len() > 0).then_some(number)
}

impl Scaled {
    /// Rounded to the precision of `element`, ties to even.
    fn rounded(&self, element: Element) -> f64 {
        let (precision, least_exponent) = match element {
            Element::Half => (11, -24),
            Element::Float => (24, -149),
            _ => (53, -1074),
        };
        let length = i64::from(128 - self.mantissa.leading_zeros());
        let exponent = (self.exponent + length - precision).max(least_exponent).max(self.exponent);
        let dropped = (exponent - self.exponent).min(120) as u32;
        let (kept, rest) = (self.mantissa >> dropped, self.mantissa & ((1 << dropped) - 1));
        let rounds_up = 2 * rest + (kept & 1) > 1 << dropped;
        // Two steps, as no one `f64` spans the whole range of exponents.
        let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
        let exponent = exponent.min(2000);
        (kept + u128::from(rounds_up)) as f64 * power(exponent / 2) * power(exponent - exponent / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_has_the_first_type_that_holds_it() {
        for (spelling, element, bits) in [
            ("0", Element::Int, 0),
            ("017", Element::Int, 15),
            ("0b101u", Element::Uint, 5),
            ("2147483648", Element::Long, 1 << 31),
            ("0x80000000", Element::Uint, 1 << 31),
            ("0x1e1L", Element::Long, 0x1e1),
            ("4294967296U", Element::Ulong, 1 << 32),
            ("0xffffffffffffffffl", Element::Ulong, u64::MAX),
        ] {
            assert_eq!(read(spelling, Element::Double), Ok((element, bits)), "{spelling}");
        }
    }

    #[test]
    fn a_float_is_rounded_once() {
        for (spelling, bits) in [
            ("1.", 0x3ff0_0000_0000_0000),
            ("09.5e-1f", 0x3f73_3333),
            ("0x1.000001p0f", 0x3f80_0000),
            ("0x1.000003p0f", 0x3f80_0002),
            ("0x1.0000010000000000000000000000000001p0f", 0x3f80_0001),
            ("0x1p-149f", 1),
            ("0x1p-150f", 0),
            ("0x1.ffffffp127f", 0x7f80_0000),
            ("0x.8p-1073", 1),
            ("0x1.fffffffffffffp1023", 0x7fef_ffff_ffff_ffff),
            ("0x0p99999", 0),
            ("65504.h", 0x7bff),
            ("1.000488281250001h", 0x3c01),
        ] {
            assert_eq!(read(spelling, Element::Double).map(|it| it.1), Ok(bits), "{spelling}");
        }
    }

    #[test]
    fn malformed_numbers_are_refused() {
        for spelling in
            ["08", "0x", "1f", "1e", "0x1.8", "1.0ff", "1..2", "0b2", "18446744073709551616"]
        {
            assert!(read(spelling, Element::Double).is_err(), "{spelling}");
        }
    }
}
