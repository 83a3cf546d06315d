//! The values of character constants and string literals.

use crate::diagnostics::{Diagnostics, Warning};
use crate::source::Span;

/// Appends the bytes that a quoted `spelling` stands for.
pub fn decode(spelling: &str, span: Span, bytes: &mut Vec<u8>, diagnostics: &mut Diagnostics) {
    if spelling.contains(char::REPLACEMENT_CHARACTER) {
        diagnostics
            .warning(
                Warning::Encoding,
                span,
                "this literal holds bytes that are not UTF-8, which become U+FFFD",
            )
            .help("save the file as UTF-8, or write the bytes as `\\x` escapes");
    }
    let unprefixed = spelling.trim_start_matches('L');
    let mut rest = &unprefixed[1..unprefixed.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        rest = decode_escape(escape, span, bytes, diagnostics);
    }
    bytes.extend_from_slice(rest.as_bytes());
}

/// The value of a character constant. `char` is signed.
pub fn character(spelling: &str, span: Span, diagnostics: &mut Diagnostics) -> i32 {
    let mut bytes = Vec::new();
    decode(spelling, span, &mut bytes, diagnostics);
    match bytes[..] {
        [] if spelling.contains('\\') => {}
        [] => _ = diagnostics.error(span, "empty character constant"),
        [byte] if !spelling.starts_with('L') => return byte.cast_signed().into(),
        [_] => {}
        _ => {
            _ = diagnostics.warning(
                Warning::Multichar,
                span,
                "this character constant has several bytes",
            )
        }
    }
    bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))
}

/// `text` as a string literal.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", escape(text).replace('\n', "\\n").replace('\r', "\\r"))
}

/// `text` with a backslash before each quote and backslash.
pub fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// Decodes the escape whose backslash came just before `text`, and returns what follows it.
fn decode_escape<'a>(
    text: &'a str,
    span: Span,
    bytes: &mut Vec<u8>,
    diagnostics: &mut Diagnostics,
) -> &'a str {
    let Some(letter) = text.chars().next() else { return text };
    let (start, radix, most_digits) = match letter {
        '0'..='7' => (0, 8, 3),
        'x' => (1, 16, usize::MAX),
        'u' => (1, 16, 4),
        'U' => (1, 16, 8),
        _ => {
            let meaning = match letter {
                'a' => '\x07',
                'b' => '\x08',
                'e' => '\x1B',
                'f' => '\x0C',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\x0B',
                '\\' | '\'' | '"' | '?' | '%' => letter,
                _ => {
                    diagnostics.warning(
                        Warning::Escape,
                        span,
                        format!("unknown escape sequence `\\{letter}`"),
                    );
                    letter
                }
            };
            bytes.extend_from_slice(meaning.encode_utf8(&mut [0; 4]).as_bytes());
            return &text[letter.len_utf8()..];
        }
    };
    let digits =
        text[start..].chars().take(most_digits).take_while(|it| it.is_digit(radix)).count();
    let (escape, rest) = text.split_at(start + digits);
    let value = u32::from_str_radix(&escape[start..], radix).ok();
    let decoded = if matches!(letter, 'u' | 'U') {
        let character = value.filter(|_| digits == most_digits).and_then(char::from_u32);
        character.map(|it| bytes.extend_from_slice(it.encode_utf8(&mut [0; 4]).as_bytes()))
    } else {
        value.and_then(|value| u8::try_from(value).ok()).map(|byte| bytes.push(byte))
    };
    if decoded.is_none() {
        diagnostics.error(span, format!("the escape `\\{escape}` is incomplete or out of range"));
    }
    rest
}
