//! Cuts IR text into tokens, and offers the parser a cursor over them.

use std::str::FromStr;

use super::ParseError;
use super::keywords::{Keyword, is_name_character};

pub(super) type Parsed<T> = Result<T, ParseError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a bare name or a number.
    Word,
    /// A name after `%`, `@` or `$`.
    Label,
    String,
    Punctuation,
    /// The end of one or more lines, outside parentheses.
    Newline,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub line: u32,
    pub column: u32,
}

impl Token<'_> {
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        ParseError { line: self.line, column: self.column, message: message.into() }
    }

    pub fn unexpected(&self, wanted: &str) -> ParseError {
        let found = match self.kind {
            Kind::Newline => "the end of the line".into(),
            Kind::End => "the end of the file".into(),
            _ => format!("`{}`", self.text),
        };
        self.error(format!("expected {wanted}, found {found}"))
    }

    /// The bytes of a string.
    pub fn bytes(&self) -> Parsed<Vec<u8>> {
        unquote(self.text).ok_or_else(|| {
            self.error(
                r#"the escapes in a string are \n, \r, \t, \\, \", \' and \x with two digits"#,
            )
        })
    }

    /// What a word, string or label names, without sigil, quotes or the number after `#`.
    pub fn name(&self) -> Parsed<String> {
        let text = &self.text[usize::from(self.kind == Kind::Label)..];
        match text.rfind('"') {
            Some(end) => String::from_utf8(Token { text: &text[..=end], ..*self }.bytes()?)
                .map_err(|_| self.error("a name must be UTF-8")),
            None => Ok(text.split_once('#').map_or(text, |(name, _)| name).into()),
        }
    }
}

fn unquote(text: &str) -> Option<Vec<u8>> {
    let mut rest = text[1..text.len() - 1].bytes();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        let escape = if byte == b'\\' { rest.next() } else { None };
        let mut digit = || char::from(rest.next()?).to_digit(16);
        bytes.push(match escape {
            None => byte,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(b'x') => (digit()? * 16 + digit()?) as u8,
            Some(quoted @ (b'\\' | b'"' | b'\'')) => quoted,
            Some(_) => return None,
        });
    }
    Some(bytes)
}

/// The tokens of `text`. The last two are a [`Kind::Newline`] and a [`Kind::End`].
pub(super) fn tokenize(text: &str) -> Parsed<Vec<Token<'_>>> {
    let mut tokens: Vec<Token<'_>> = Vec::new();
    let mut open = Vec::new();
    let mut end = Token { kind: Kind::Newline, text: "", line: 1, column: 1 };
    for (line, mut rest) in (1..).zip(text.lines()) {
        if let Some((before, _)) = rest.trim_end().split_once('\r') {
            let column = before.chars().count() as u32 + 1;
            let here = Token { line, column, ..end };
            return Err(here.error("this line ends in CR alone: save the file with LF or CRLF"));
        }
        let mut column = 1;
        while let Some(first) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
            let here = Token { line, column, ..end };
            let (kind, length) = match first {
                '"' => (Kind::String, string_length(rest, &here)?),
                '%' | '@' | '$' => (Kind::Label, 1 + label_length(&rest[1..], &here)?),
                '-' if rest.starts_with("->") => (Kind::Punctuation, 2),
                '(' | ')' | '{' | '}' | ',' | ':' | '=' | '*' => (Kind::Punctuation, 1),
                _ if is_word_character(first) => (Kind::Word, run(rest, is_word_character)),
                _ if first.is_whitespace() => (Kind::Newline, first.len_utf8()),
                _ => return Err(here.error(format!("{first:?} has no meaning here"))),
            };
            let token = Token { kind, text: &rest[..length], ..here };
            match first {
                '(' => open.push(token),
                ')' => drop(open.pop()),
                _ => {}
            }
            tokens.extend((kind != Kind::Newline).then_some(token));
            column += token.text.chars().count() as u32;
            rest = &rest[length..];
        }
        (end.line, end.column) = (line, column);
        if open.is_empty() && tokens.last().is_some_and(|last| last.kind != Kind::Newline) {
            tokens.push(end);
        }
    }
    if let Some(parenthesis) = open.pop() {
        return Err(parenthesis.error("this parenthesis is never closed"));
    }
    tokens.push(Token { kind: Kind::End, ..end });
    Ok(tokens)
}

fn is_word_character(character: char) -> bool {
    is_name_character(character) || matches!(character, '-' | '+')
}

fn run(text: &str, belongs: fn(char) -> bool) -> usize {
    text.find(|character| !belongs(character)).unwrap_or(text.len())
}

fn string_length(text: &str, start: &Token<'_>) -> Parsed<usize> {
    let mut is_escaped = true;
    let close = text.bytes().position(|byte| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && byte == b'\\';
        !was_escaped && byte == b'"'
    });
    Ok(1 + close.ok_or_else(|| start.error("this string does not end on its line"))?)
}

fn label_length(text: &str, start: &Token<'_>) -> Parsed<usize> {
    let name = if text.starts_with('"') {
        string_length(text, start)?
    } else {
        run(text, is_name_character)
    };
    match text[name..].strip_prefix('#') {
        _ if name == 0 => Err(start.error("expected a name after this sign")),
        Some(number) => Ok(name + 1 + run(number, |character| character.is_ascii_digit())),
        None => Ok(name),
    }
}

/// A place in a list of tokens. It never passes the last.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t>(pub &'t [Token<'t>]);

impl<'t> Cursor<'t> {
    pub fn peek(&self) -> Token<'t> {
        self.0[0]
    }

    pub fn next(&mut self) -> Token<'t> {
        let token = self.peek();
        self.0 = &self.0[usize::from(self.0.len() > 1)..];
        token
    }

    /// Passes the next token if it is `text`.
    pub fn eat(&mut self, text: &str) -> bool {
        self.peek().text == text && self.next().text == text
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.peek().unexpected(&format!("`{text}`"))) }
    }

    /// What `read` makes of the next token, which is described as `wanted` if that is nothing.
    pub fn take<T>(&mut self, wanted: &str, read: impl Fn(Token<'t>) -> Option<T>) -> Parsed<T> {
        let token = self.next();
        read(token).ok_or_else(|| token.unexpected(wanted))
    }

    pub fn of_kind(&mut self, kind: Kind, wanted: &str) -> Parsed<Token<'t>> {
        self.take(wanted, |token| (token.kind == kind).then_some(token))
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        self.of_kind(Kind::Newline, "the end of the line").map(drop)
    }

    pub fn label(&mut self, sigil: char) -> Parsed<Token<'t>> {
        let token = self.next();
        if token.text.starts_with(sigil) {
            Ok(token)
        } else {
            Err(token.unexpected(&format!("a name that starts with `{sigil}`")))
        }
    }

    /// A word or a string.
    pub fn name(&mut self) -> Parsed<String> {
        let is_name = |token: &Token<'_>| matches!(token.kind, Kind::Word | Kind::String);
        self.take("a name", |token| Some(token).filter(is_name))?.name()
    }

    pub fn string(&mut self) -> Parsed<Token<'t>> {
        self.of_kind(Kind::String, "a string")
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.take("a whole number in range", |token| token.text.parse().ok())
    }

    /// `size N align N`
    pub fn extent(&mut self) -> Parsed<(u64, u32)> {
        self.expect("size")?;
        let size = self.number()?;
        self.expect("align")?;
        Ok((size, self.number()?))
    }

    pub fn eat_keyword<K: Keyword>(&mut self) -> Option<K> {
        K::from_keyword(self.peek().text).inspect(|_| _ = self.next())
    }

    pub fn keyword<K: Keyword>(&mut self) -> Parsed<K> {
        self.eat_keyword().ok_or_else(|| {
            let words: Vec<_> = K::ALL.iter().map(|variant| variant.keyword()).collect();
            self.peek().unexpected(&format!("{} ({})", K::KIND, words.join(", ")))
        })
    }

    /// `( inner )`
    pub fn enclosed<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let value = inner(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// `( item, ... )`, with a comma allowed after the last.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.eat(")") {
            items.push(item(self)?);
            if !self.eat(",") && self.peek().text != ")" {
                return Err(self.peek().unexpected("`,` or `)`"));
            }
        }
        Ok(items)
    }

    /// `item, ...`, with at least one.
    pub fn series<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
