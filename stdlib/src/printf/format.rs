//! The syntax of a `printf` format: `%[flags][width][.precision][vN][length]conversion`.

/// The greatest width or precision, which bounds the text of one call.
pub(super) const MOST_DIGITS: usize = 4096;

/// A part of a format.
#[derive(Debug)]
pub(super) enum Piece<'f> {
    /// Text to print as it is.
    Text(&'f [u8]),
    /// A conversion, with its source.
    Conversion(Spec, &'f [u8]),
    /// A `%` and what follows it, up to where it stops making sense.
    Malformed(&'f [u8]),
}

/// A conversion specification.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spec {
    pub left_aligned: bool,
    pub zero_padded: bool,
    pub alternate: bool,
    /// What stands before a number that is not negative.
    pub plus: &'static str,
    pub width: usize,
    pub precision: Option<usize>,
    /// Whether an argument gives the width, and whether one gives the precision.
    pub stars: [bool; 2],
    /// 1 for a scalar.
    pub components: u8,
    /// The size that the length modifier gives.
    pub bits: Option<u32>,
    pub conversion: u8,
}

/// What a conversion prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Signed,
    Unsigned,
    Float,
    Character,
    String,
    Address,
}

impl Spec {
    /// Fills in each star from an argument. A negative width aligns left, and a negative precision
    /// counts as none.
    pub fn with_stars(mut self, mut argument: impl FnMut() -> i32) -> Self {
        if self.stars[0] {
            let width = argument();
            (self.width, self.left_aligned) =
                ((width.unsigned_abs() as usize).min(MOST_DIGITS), self.left_aligned || width < 0);
        }
        if self.stars[1] {
            let most = if self.class() == Class::String { usize::MAX } else { MOST_DIGITS };
            self.precision = usize::try_from(argument()).ok().map(|it| it.min(most));
        }
        self
    }

    /// The size that an integer is printed at. A vector is not promoted, so its own size may count.
    pub fn integer_bits(&self, element: cranecl_ir::Element) -> u32 {
        self.bits.unwrap_or(if self.components > 1 { 8 * element.cell().bytes() } else { 32 })
    }

    pub fn class(&self) -> Class {
        match self.conversion {
            b'd' | b'i' => Class::Signed,
            b'o' | b'u' | b'x' | b'X' => Class::Unsigned,
            b'c' => Class::Character,
            b's' => Class::String,
            b'p' => Class::Address,
            _ => Class::Float,
        }
    }
}

/// The pieces of `format`, which ends at its first zero byte.
pub(super) fn pieces(format: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = until_zero(format);
    std::iter::from_fn(move || {
        let start = rest;
        Some(match start {
            [] => return None,
            [b'%', b'%', after @ ..] => {
                rest = after;
                Piece::Text(b"%")
            }
            [b'%', after @ ..] => {
                rest = after;
                let spec = parse_spec(&mut rest);
                let source = &start[..start.len() - rest.len()];
                spec.map_or(Piece::Malformed(source), |spec| Piece::Conversion(spec, source))
            }
            _ => Piece::Text(take_while(&mut rest, |byte| byte != b'%')),
        })
    })
}

/// A C string without its end.
pub(super) fn until_zero(mut bytes: &[u8]) -> &[u8] {
    take_while(&mut bytes, |byte| byte != 0)
}

fn parse_spec(rest: &mut &[u8]) -> Option<Spec> {
    let flags = take_while(rest, |byte| b"-+ #0".contains(&byte));
    let mut stars = [take(rest, b"*"), false];
    let width = number(rest)?;
    let precision = if take(rest, b".") {
        stars[1] = take(rest, b"*");
        Some(number(rest)?)
    } else {
        None
    };
    let components = match take(rest, b"v").then(|| number(rest)) {
        None => 1,
        Some(Some(count @ (2 | 3 | 4 | 8 | 16))) => count as u8,
        Some(_) => return None,
    };
    let bits = match take_while(rest, |byte| b"hlzjt".contains(&byte)) {
        b"" => None,
        b"hh" => Some(8),
        b"h" => Some(16),
        b"hl" => Some(32),
        b"l" | b"ll" | b"z" | b"j" | b"t" => Some(64),
        _ => return None,
    };
    let conversion = *rest.split_off_first()?;
    let is_valid = b"diouxXfFeEgGaA".contains(&conversion)
        || (b"csp".contains(&conversion) && components == 1);
    is_valid.then(|| Spec {
        left_aligned: flags.contains(&b'-'),
        zero_padded: flags.contains(&b'0'),
        alternate: flags.contains(&b'#'),
        plus: ["+", " "].into_iter().find(|sign| flags.contains(&sign.as_bytes()[0])).unwrap_or(""),
        width,
        stars,
        precision,
        components,
        bits,
        conversion,
    })
}

/// A run of digits, which may be empty, up to [`MOST_DIGITS`].
fn number(rest: &mut &[u8]) -> Option<usize> {
    take_while(rest, |byte| byte.is_ascii_digit()).iter().try_fold(0, |number, digit| {
        Some(number * 10 + usize::from(digit - b'0')).filter(|&number| number <= MOST_DIGITS)
    })
}

fn take(rest: &mut &[u8], prefix: &[u8]) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn take_while<'f>(rest: &mut &'f [u8], keep: impl Fn(u8) -> bool) -> &'f [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|&&byte| keep(byte)).count());
    taken
}
