//! Explains a syntax error, and finds where parsing can go on.

use super::specifier::is_type;
use super::state::{Expected, State};
use super::{Input, Parsed, eat, fail, peek, position};
use crate::token::{Keyword, Kind, Token};

/// Runs `rule`, which parses a statement or a declaration. If it fails, reports why and moves past
/// what it should have parsed.
pub fn recovering<'a, 'p, T>(
    input: &mut Input<'a, 'p>,
    rule: impl FnOnce(&mut Input<'a, 'p>) -> Parsed<T>,
) -> Option<T> {
    let (checkpoint, start) = (input.save(), position(input));
    let parsed = rule(input).ok();
    if parsed.is_none() {
        input.rewind(checkpoint);
        let state = input.state();
        state.report_failure(start);
        for _ in start..state.resumption(start) {
            input.skip();
        }
    }
    parsed
}

/// The `;` that ends a statement or declaration. One that is missing at the end of a line is
/// reported and taken as read.
pub fn semicolon(input: &mut Input) -> Parsed<()> {
    if eat(input, Kind::Semicolon) {
        return Ok(());
    }
    let (index, next) = (position(input), peek(input, 0));
    let state = input.state();
    let ends_line = match next.kind {
        Kind::CloseBrace | Kind::End => true,
        Kind::OpenBrace | Kind::CloseParen | Kind::CloseBracket | Kind::Stray => false,
        _ => next.has(Token::STARTS_LINE),
    };
    if !ends_line || state.furthest > index || state.is_abandoned {
        return fail(input, Expected::Token(Kind::Semicolon));
    }
    let (previous, found) = (state.token(index - 1), state.describe(next));
    let report = state.diagnostics.error(previous.span(), format!("expected `;`, found {found}"));
    report.label("add `;` after this");
    Ok(())
}

impl State<'_> {
    /// Reports the furthest failure of a rule that began at `start`.
    fn report_failure(&mut self, start: usize) {
        if self.is_abandoned {
            return;
        }
        self.expect(start, Expected::Phrase("something else"));
        if self.expected.len() > 1 {
            self.expected.pop_if(|_| self.furthest == start);
        }
        let found = self.token(self.furthest);
        let opener = self.unclosed_bracket(start);
        let wanted = self.describe_expected();
        let description = self.describe(found);
        let previous = self.token(self.furthest.saturating_sub(1));
        let may_be_meant_as_name = self.expected.contains(&Expected::Phrase("a name"))
            && matches!(previous.kind, Kind::Specifier(keyword) if !is_type(keyword));
        let report = if found.kind == Kind::Stray {
            let code = self.symbols[found.symbol].chars().next().map_or(0, u32::from);
            let message = format!("unexpected character {description} (U+{code:04X})");
            let report = self.diagnostics.error(found.span(), message);
            if code == u32::from(char::REPLACEMENT_CHARACTER) {
                report.note("it stands for bytes that are not UTF-8");
            }
            report
        } else {
            let message = format!("expected {wanted}, found {description}");
            self.diagnostics.error(found.span(), message).label(format!("expected {wanted}"))
        };
        if may_be_meant_as_name {
            report.note(format!("`{}` is a keyword of OpenCL C", previous.spelling(self.symbols)));
        }
        if let Some(opener) = opener {
            report
                .related(opener.span(), format!("this `{}` is still open", opener.kind.spelling()));
        }
        self.is_abandoned = found.kind == Kind::End || self.diagnostics.is_full();
        self.expected.clear();
    }

    /// The bracket that is open at the failure, if closing it would have done.
    fn unclosed_bracket(&self, start: usize) -> Option<Token> {
        let (open, close) = [
            (Kind::OpenParen, Kind::CloseParen),
            (Kind::OpenBracket, Kind::CloseBracket),
            (Kind::OpenBrace, Kind::CloseBrace),
        ]
        .into_iter()
        .find(|&(_, close)| self.expected.contains(&Expected::Token(close)))?;
        let mut depth = 0;
        self.tokens[start..self.furthest].iter().rev().copied().find(|token| {
            depth += i32::from(token.kind == close) - i32::from(token.kind == open);
            depth < 0
        })
    }

    fn describe_expected(&self) -> String {
        let mut names = Vec::new();
        for expected in &self.expected {
            let name = match *expected {
                Expected::Token(kind) => format!("`{}`", kind.spelling()),
                Expected::Phrase(phrase) => phrase.to_owned(),
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let last = names.pop().unwrap_or_default();
        if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) }
    }

    fn describe(&self, token: Token) -> String {
        let spelling = token.spelling(self.symbols);
        match token.kind {
            Kind::End => "the end of the file".to_owned(),
            Kind::String => "a string".to_owned(),
            Kind::Keyword(_) | Kind::Specifier(_) | Kind::Measure(_) => {
                format!("keyword `{spelling}`")
            }
            _ => format!("`{spelling}`"),
        }
    }

    /// The index just past the broken statement or declaration that begins at `start`.
    fn resumption(&self, start: usize) -> usize {
        let end = self.tokens.len() - 1;
        if self.is_abandoned {
            return end;
        }
        let mut braces = 0_usize;
        // The parentheses that are open in the head of a `for`, whose semicolons end nothing.
        let mut head = 0_usize;
        for index in start..end {
            let next = self.token(index + 1);
            let is_last = match self.token(index).kind {
                Kind::OpenParen => {
                    let follows_for =
                        index > 0 && self.token(index - 1).kind == Kind::Keyword(Keyword::For);
                    head += usize::from(head > 0 || follows_for);
                    false
                }
                Kind::CloseParen => {
                    head = head.saturating_sub(1);
                    false
                }
                Kind::OpenBrace => {
                    (braces, head) = (braces + 1, 0);
                    false
                }
                Kind::CloseBrace if braces == 0 => return index.max(start + 1),
                Kind::CloseBrace => {
                    braces -= 1;
                    next.has(Token::STARTS_LINE) && next.kind != Kind::Keyword(Keyword::While)
                }
                Kind::Semicolon => head == 0,
                _ => false,
            };
            if is_last
                && braces == 0
                && index >= self.furthest
                && next.kind != Kind::Keyword(Keyword::Else)
            {
                return index + 1;
            }
        }
        end
    }
}
