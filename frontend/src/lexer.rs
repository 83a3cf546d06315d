//! Splits text into preprocessing tokens.
//!
//! [`scan`] knows nothing of line splices. The rare token that a splice runs through is copied
//! without them and scanned again, so that all others are read in place.

use std::borrow::Cow;
use std::sync::Arc;

use crate::ast::BinaryOp;
use crate::source::Location;
use crate::symbol::{Symbol, Symbols};
use crate::token::{Kind, Token};

/// A place in a text whose lines end in `\n`.
pub struct Lexer {
    text: Arc<str>,
    start: Location,
    offset: usize,
    /// The flags of the next token.
    flags: u8,
    /// Where a comment starts that the text does not close.
    pub unclosed_comment: Option<Location>,
}

impl Lexer {
    pub fn new(text: Arc<str>, start: Location) -> Self {
        let flags = Token::STARTS_LINE | Token::SPACED;
        Self { text, start, offset: 0, flags, unclosed_comment: None }
    }

    pub fn location(&self) -> Location {
        self.start.plus(self.offset as u32)
    }

    /// The next token; at the end of the text, [`Kind::End`] for ever.
    pub fn next(&mut self, symbols: &mut Symbols) -> Token {
        self.skip_space(true);
        self.token(symbols)
    }

    /// The next token, unless the line ends first.
    pub fn next_on_line(&mut self, symbols: &mut Symbols) -> Option<Token> {
        self.skip_space(false).then(|| self.token(symbols))
    }

    /// Reads `<name>` or `"name"` if one comes next on the line. Nothing in it is special.
    pub fn header_name(&mut self) -> Option<&str> {
        self.skip_space(false);
        let rest = &self.text[self.offset..];
        let close = match rest.bytes().next()? {
            b'<' => '>',
            b'"' => '"',
            _ => return None,
        };
        let name = &rest[..rest[1..].find([close, '\n'])? + 2];
        name.ends_with(close).then(|| {
            self.offset += name.len();
            name
        })
    }

    /// Passes over the tokens that are left on the line, and returns their text.
    pub fn skip_line(&mut self) -> &str {
        self.skip_space(false);
        let (start, mut end) = (self.offset, self.offset);
        while self.skip_space(false) {
            self.offset += scan_spliced(&self.text[self.offset..]).1;
            end = self.offset;
        }
        &self.text[start..end]
    }

    /// Passes over whole lines, up to and including the `#` of the next directive, if there is one.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.skip_line();
            if !self.skip_space(true) {
                return false;
            }
            let (kind, length, _) = scan_spliced(&self.text[self.offset..]);
            self.offset += length;
            self.flags = 0;
            if kind == Kind::Hash {
                return true;
            }
        }
    }

    fn token(&mut self, symbols: &mut Symbols) -> Token {
        let location = self.location();
        let (mut kind, length, spelling) = scan_spliced(&self.text[self.offset..]);
        self.offset += length;
        let flags = std::mem::take(&mut self.flags);
        if kind == Kind::Hash && flags & Token::STARTS_LINE != 0 {
            kind = Kind::Directive;
        }
        Token { kind, flags, symbol: symbol_for(kind, &spelling, symbols), location }
    }

    /// Passes over white space and comments, and says whether a token follows.
    fn skip_space(&mut self, crosses_lines: bool) -> bool {
        let bytes = self.text.as_bytes();
        while let Some(&byte) = bytes.get(self.offset) {
            self.offset += match byte {
                // Hosts often count a string's terminator in its length.
                b' ' | b'\t' | 0x0B | 0x0C | 0 => 1,
                b'\n' if !crosses_lines => return false,
                b'\n' => {
                    self.flags |= Token::STARTS_LINE;
                    1
                }
                b'\\' => match splices(&bytes[self.offset..]) {
                    0 => return true,
                    length => {
                        self.offset += length;
                        continue;
                    }
                },
                b'/' => {
                    let rest = &self.text[self.offset..];
                    match scan_spliced(rest) {
                        (Kind::LineComment, ..) => line_length(rest),
                        (Kind::BlockComment, opener, _) => match comment_length(&rest[opener..]) {
                            Some(length) => opener + length,
                            None => {
                                self.unclosed_comment = Some(self.location());
                                rest.len()
                            }
                        },
                        _ => return true,
                    }
                }
                0x80.. => match self.text[self.offset..].chars().next() {
                    Some(blank) if is_wide_blank(blank) => blank.len_utf8(),
                    _ => return true,
                },
                _ => return true,
            };
            self.flags |= Token::SPACED;
        }
        false
    }
}

/// The length in bytes of the token that `text` starts with.
pub fn token_length(text: &str) -> usize {
    scan(text).1
}

/// The value of [`Token::symbol`] for a token of this kind and spelling.
pub fn symbol_for(kind: Kind, spelling: &str, symbols: &mut Symbols) -> Symbol {
    // A digraph is longer than what it stands for.
    if kind.spelling().len() == spelling.len() { Symbol::EMPTY } else { symbols.intern(spelling) }
}

/// The kind and length of the token that `text` starts with. A comment is only its opener.
#[inline]
pub fn scan(text: &str) -> (Kind, usize) {
    use BinaryOp::*;
    let at = |index: usize| text.as_bytes().get(index).copied().unwrap_or(0);
    let arithmetic = |op, length| match at(length) {
        b'=' => (Kind::Compound(op), length + 1),
        _ => (Kind::Operator(op), length),
    };
    match (at(0), at(1)) {
        (b'L', b'\'' | b'"') => quoted(text.as_bytes(), 1),
        (b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', _) => (Kind::Identifier, word_length(text)),
        (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => (Kind::Number, number_length(text.as_bytes())),
        (b'\'' | b'"', _) => quoted(text.as_bytes(), 0),
        (b'(', _) => (Kind::OpenParen, 1),
        (b')', _) => (Kind::CloseParen, 1),
        (b'[', _) => (Kind::OpenBracket, 1),
        (b']', _) => (Kind::CloseBracket, 1),
        (b'{', _) => (Kind::OpenBrace, 1),
        (b'}', _) => (Kind::CloseBrace, 1),
        (b',', _) => (Kind::Comma, 1),
        (b';', _) => (Kind::Semicolon, 1),
        (b'?', _) => (Kind::Question, 1),
        (b'~', _) => (Kind::Tilde, 1),
        (b'.', b'.') if at(2) == b'.' => (Kind::Ellipsis, 3),
        (b'.', _) => (Kind::Dot, 1),
        (b'<', b':') => (Kind::OpenBracket, 2),
        (b':', b'>') => (Kind::CloseBracket, 2),
        (b'<', b'%') => (Kind::OpenBrace, 2),
        (b'%', b'>') => (Kind::CloseBrace, 2),
        (b'%', b':') if (at(2), at(3)) == (b'%', b':') => (Kind::HashHash, 4),
        (b'%', b':') => (Kind::Hash, 2),
        (b'#', b'#') => (Kind::HashHash, 2),
        (b'#', _) => (Kind::Hash, 1),
        (b':', _) => (Kind::Colon, 1),
        (b'-', b'>') => (Kind::Arrow, 2),
        (b'+', b'+') => (Kind::Increment, 2),
        (b'-', b'-') => (Kind::Decrement, 2),
        (b'/', b'/') => (Kind::LineComment, 2),
        (b'/', b'*') => (Kind::BlockComment, 2),
        (b'&', b'&') => (Kind::Operator(LogicalAnd), 2),
        (b'|', b'|') => (Kind::Operator(LogicalOr), 2),
        (b'<', b'<') => arithmetic(Shl, 2),
        (b'>', b'>') => arithmetic(Shr, 2),
        (b'<', b'=') => (Kind::Operator(Le), 2),
        (b'>', b'=') => (Kind::Operator(Ge), 2),
        (b'=', b'=') => (Kind::Operator(Eq), 2),
        (b'!', b'=') => (Kind::Operator(Ne), 2),
        (b'<', _) => (Kind::Operator(Lt), 1),
        (b'>', _) => (Kind::Operator(Gt), 1),
        (b'=', _) => (Kind::Equals, 1),
        (b'!', _) => (Kind::Bang, 1),
        (b'+', _) => arithmetic(Add, 1),
        (b'-', _) => arithmetic(Sub, 1),
        (b'*', _) => arithmetic(Mul, 1),
        (b'/', _) => arithmetic(Div, 1),
        (b'%', _) => arithmetic(Rem, 1),
        (b'&', _) => arithmetic(BitAnd, 1),
        (b'^', _) => arithmetic(BitXor, 1),
        (b'|', _) => arithmetic(BitOr, 1),
        _ => match (word_length(text), text.chars().next()) {
            (_, None) => (Kind::End, 0),
            (0, Some(stray)) => (Kind::Stray, stray.len_utf8()),
            (length, _) => (Kind::Identifier, length),
        },
    }
}

/// As [`scan`], through line splices, and with the spelling.
#[inline]
fn scan_spliced(text: &str) -> (Kind, usize, Cow<'_, str>) {
    let (kind, length) = scan(text);
    let follows = |index: usize| text.as_bytes().get(index) == Some(&b'\\');
    if follows(length) || kind == Kind::Unterminated || kind == Kind::Dot && follows(length + 1) {
        return scan_copy(text);
    }
    (kind, length, text[..length].into())
}

#[cold]
fn scan_copy(text: &str) -> (Kind, usize, Cow<'_, str>) {
    /// How far past its end a token can depend on the text.
    const LOOKAHEAD: usize = 2;
    let mut end = 0;
    let characters = std::iter::from_fn(|| {
        end += splices(&text.as_bytes()[end..]);
        let character = text[end..].chars().next()?;
        end += character.len_utf8();
        Some((character, end))
    });
    let mut characters = characters.fuse();
    let mut copy = String::new();
    // For each byte of the copy, where its character ends in the text.
    let mut ends = Vec::new();
    loop {
        let before = copy.len();
        for (character, end) in characters.by_ref().take(before + 8) {
            copy.push(character);
            ends.resize(copy.len(), end);
        }
        let (kind, length) = scan(&copy);
        if length + LOOKAHEAD <= copy.len() || copy.len() == before {
            copy.truncate(length);
            return (kind, ends[..length].last().copied().unwrap_or(0), copy.into());
        }
    }
}

/// The length of the line splices that `bytes` starts with. Blanks may follow the backslash.
fn splices(bytes: &[u8]) -> usize {
    let mut length = 0;
    while bytes.get(length) == Some(&b'\\') {
        let blanks = bytes[length + 1..].iter().take_while(|byte| b" \t".contains(byte)).count();
        if bytes.get(length + 1 + blanks) != Some(&b'\n') {
            break;
        }
        length += blanks + 2;
    }
    length
}

/// The offset of the first newline that is not spliced.
fn line_length(text: &str) -> usize {
    let is_spliced = |end: usize| text[..end].trim_end_matches([' ', '\t']).ends_with('\\');
    text.match_indices('\n').map(|(end, _)| end).find(|&end| !is_spliced(end)).unwrap_or(text.len())
}

/// The offset just past the first `*/`.
fn comment_length(text: &str) -> Option<usize> {
    text.match_indices('*').find_map(|(star, _)| {
        let slash = star + 1 + splices(&text.as_bytes()[star + 1..]);
        text[slash..].starts_with('/').then_some(slash + 1)
    })
}

#[inline]
fn word_length(text: &str) -> usize {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
    let ascii = text.bytes().position(|byte| !is_word(byte)).unwrap_or(text.len());
    if text.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
        return ascii;
    }
    text.find(|next: char| !next.is_alphanumeric() && next != '_' && next != '$')
        .unwrap_or(text.len())
}

fn number_length(bytes: &[u8]) -> usize {
    let continues = |pair: &[u8]| match pair[1] {
        b'+' | b'-' => matches!(pair[0], b'e' | b'E' | b'p' | b'P'),
        next => next.is_ascii_alphanumeric() || next == b'.' || next == b'_',
    };
    1 + bytes.windows(2).take_while(|pair| continues(pair)).count()
}

/// Scans a literal whose opening quote is at `open`.
fn quoted(bytes: &[u8], open: usize) -> (Kind, usize) {
    let mut is_escaped = false;
    for (index, &byte) in bytes.iter().enumerate().skip(open + 1) {
        if byte == b'\n' {
            return (Kind::Unterminated, index);
        }
        if byte == bytes[open] && !is_escaped {
            return (if byte == b'"' { Kind::String } else { Kind::Char }, index + 1);
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    (Kind::Unterminated, bytes.len())
}

/// Whether this is a no-break space or the like, or the byte order mark of a joined file.
fn is_wide_blank(character: char) -> bool {
    character.is_whitespace() || character == '\u{FEFF}'
}
