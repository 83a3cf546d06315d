//! Makes the text of a `printf` call, on the host.

use cranecl_ir::HostCallData;

use super::format::{Class, Piece, Spec, pieces, until_zero};

/// The words in which IR text of version 1 passes a string.
const STRING_WORDS: usize = 32;

/// What a host call with a whole format prints. Arguments that are missing count as zero.
pub(super) fn whole(call: &HostCallData, arguments: &[u64]) -> Vec<u8> {
    let mut words = arguments.iter().copied().chain(std::iter::repeat(0));
    let mut out = Vec::new();
    for piece in pieces(&call.text) {
        match piece {
            Piece::Text(text) | Piece::Malformed(text) => out.extend(text),
            Piece::Conversion(spec, _) if spec.class() == Class::String => {
                let words = words.by_ref().take(STRING_WORDS);
                let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
                out.extend(string(&spec, until_zero(&bytes)));
            }
            Piece::Conversion(spec, _) => {
                let words = words.by_ref().take(spec.components.into());
                out.extend(words.map(|word| scalar(&spec, word)).collect::<Vec<_>>().join(&b','));
            }
        }
    }
    out
}

pub(super) fn string(spec: &Spec, text: &[u8]) -> Vec<u8> {
    pad(spec, "", &text[..text.len().min(spec.precision.unwrap_or(usize::MAX))], false)
}

pub(super) fn scalar(spec: &Spec, word: u64) -> Vec<u8> {
    let mut text = match spec.class() {
        Class::Character | Class::String => return pad(spec, "", &[word as u8], false),
        Class::Address => pad(spec, "0x", format!("{word:x}").as_bytes(), true),
        Class::Signed if (word as i64) < 0 => integer(spec, "-", word.wrapping_neg()),
        Class::Signed => integer(spec, spec.plus, word),
        Class::Unsigned => integer(spec, "", word),
        Class::Float => float(spec, f64::from_bits(word)),
    };
    if spec.conversion.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    text
}

/// Fills the width. Zeros, where they are allowed, go between `prefix` and `body`.
fn pad(spec: &Spec, prefix: &str, body: &[u8], allows_zeros: bool) -> Vec<u8> {
    let (prefix, missing) =
        (prefix.as_bytes(), spec.width.saturating_sub(prefix.len() + body.len()));
    if spec.left_aligned {
        [prefix, body, &b" ".repeat(missing)].concat()
    } else if spec.zero_padded && allows_zeros {
        [prefix, &b"0".repeat(missing), body].concat()
    } else {
        [&b" ".repeat(missing), prefix, body].concat()
    }
}

fn integer(spec: &Spec, sign: &str, magnitude: u64) -> Vec<u8> {
    let least = spec.precision.unwrap_or(1);
    let (prefix, mut digits) = match spec.conversion.to_ascii_lowercase() {
        _ if magnitude == 0 => (sign, "0".repeat(least)),
        b'o' => (sign, format!("{magnitude:0least$o}")),
        b'x' => (if spec.alternate { "0x" } else { sign }, format!("{magnitude:0least$x}")),
        _ => (sign, format!("{magnitude:0least$}")),
    };
    if spec.conversion == b'o' && spec.alternate && !digits.starts_with('0') {
        digits.insert(0, '0');
    }
    pad(spec, prefix, digits.as_bytes(), spec.precision.is_none())
}

fn float(spec: &Spec, number: f64) -> Vec<u8> {
    // A NaN's sign depends on the machine, so it is left out.
    let sign = if number.is_sign_negative() && !number.is_nan() { "-" } else { spec.plus };
    if !number.is_finite() {
        return pad(spec, sign, if number.is_nan() { b"nan" } else { b"inf" }, false);
    }
    let (magnitude, precision) = (number.abs(), spec.precision.unwrap_or(6));
    let conversion = spec.conversion.to_ascii_lowercase();
    let (mut digits, exponent) = match conversion {
        b'f' => (format!("{magnitude:.precision$}"), None),
        b'e' => scientific(magnitude, precision),
        b'g' => general(magnitude, precision.max(1), spec.alternate),
        _ => hexadecimal(magnitude, spec.precision),
    };
    if spec.alternate && !digits.contains('.') {
        digits.push('.');
    }
    let (base, exponent) = match exponent {
        Some(exponent) if conversion == b'a' => ("0x", format!("p{exponent:+}")),
        Some(exponent) => ("", format!("e{exponent:+03}")),
        None => ("", String::new()),
    };
    pad(spec, &[sign, base].concat(), (digits + &exponent).as_bytes(), true)
}

/// Digits, and the exponent if one is printed.
type Digits = (String, Option<i32>);

fn scientific(magnitude: f64, precision: usize) -> Digits {
    let text = format!("{magnitude:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, ""));
    (digits.to_owned(), exponent.parse().ok())
}

fn general(magnitude: f64, significant: usize, keeps_zeros: bool) -> Digits {
    let (digits, exponent) = match scientific(magnitude, significant - 1) {
        (_, Some(exponent)) if (-4..significant as i32).contains(&exponent) => {
            let precision = (significant as i32 - 1 - exponent) as usize;
            (format!("{magnitude:.precision$}"), None)
        }
        other => other,
    };
    (if keeps_zeros { digits } else { without_trailing_zeros(&digits) }, exponent)
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> Digits {
    const FRACTION_DIGITS: usize = 13;
    let (field, fraction) = (magnitude.to_bits() >> 52, magnitude.to_bits() & ((1 << 52) - 1));
    let significand = fraction | (u64::from(field != 0) << 52);
    let exponent = if significand == 0 { 0 } else { field.max(1) as i32 - 1023 };

    let shown = precision.unwrap_or(FRACTION_DIGITS);
    let kept = shown.min(FRACTION_DIGITS);
    // A significand is exact as a float, and so is its quotient by a power of two.
    let unit = (1u64 << (4 * (FRACTION_DIGITS - kept))) as f64;
    let rounded = (significand as f64 / unit).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}", width = kept + 1) + &"0".repeat(shown - kept);
    if shown > 0 {
        digits.insert(1, '.');
    }
    (if precision.is_some() { digits } else { without_trailing_zeros(&digits) }, Some(exponent))
}

fn without_trailing_zeros(digits: &str) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
        .to_owned()
}
