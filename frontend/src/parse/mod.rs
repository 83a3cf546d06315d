//! The parser: tokens to an [`Ast`], with chumsky.
//!
//! A rule is a plain function that runs combinators, and `custom(rule)` makes it a combinator in
//! turn. The grammar is thus all code, and a build pays nothing to construct it.
//!
//! Invariant: no two alternatives start alike, given a look ahead and the typedef names in scope.
//! No token is parsed twice, so time is linear and rules may change the [`State`] as they go.
//! chumsky's errors carry nothing: the state knows how far parsing got and what it wanted there.

mod declaration;
mod expression;
mod keywords;
mod recovery;
mod specifier;
mod state;
mod statement;
#[cfg(test)]
mod tests;

use chumsky::input::{InputRef, MapExtra};
use chumsky::prelude::*;

use crate::ast::{Ast, Name};
use crate::preprocess::Preprocessed;
use crate::source::Span;
use crate::stack::with_stack;
use crate::token::{Keyword, Kind, Token};
use crate::{Context, limits};
pub use keywords::is_identifier;
use state::{Expected, State};

type Extra<'a> = extra::Full<EmptyErr, State<'a>, ()>;
type Input<'a, 'p> = InputRef<'a, 'p, &'a [Token], Extra<'a>>;
type Parsed<T> = Result<T, EmptyErr>;

/// A combinator over our tokens.
trait Rule<'a, T>: Parser<'a, &'a [Token], T, Extra<'a>> + Copy {}
impl<'a, T, P: Parser<'a, &'a [Token], T, Extra<'a>> + Copy> Rule<'a, T> for P {}

/// Parses `unit`. The tree lacks whatever had a syntax error.
pub fn parse(mut unit: Preprocessed, context: &mut Context) -> Ast {
    keywords::mark(&mut unit, context);
    if context.diagnostics.has_errors() {
        return Ast::default();
    }
    let mut state = State::new(&unit, context);
    // It cannot fail, as it recovers from every error.
    _ = custom(declaration::translation_unit).lazy().parse_with_state(&unit.tokens[..], &mut state);
    state.ast
}

/// The index of the next token.
fn position(input: &Input) -> usize {
    *input.cursor().inner()
}

/// The token that comes `distance` after the next.
fn peek(input: &mut Input, distance: usize) -> Token {
    let index = position(input) + distance;
    input.state().token(index)
}

/// Takes the next token if it is a `kind`.
fn eat(input: &mut Input, kind: Kind) -> bool {
    let is_next = peek(input, 0).kind == kind;
    if is_next {
        input.skip();
    }
    is_next
}

/// Fails for want of `expected`.
fn fail<T>(input: &mut Input, expected: Expected) -> Parsed<T> {
    let index = position(input);
    input.state().expect(index, expected);
    Err(EmptyErr::default())
}

/// The span from the token at `start` to the last one taken.
fn span_from(input: &mut Input, start: usize) -> Span {
    let end = position(input);
    input.state().span(start..end)
}

/// The span of what a combinator matched.
fn span_of<'a>(matched: &mut MapExtra<'a, '_, &'a [Token], Extra<'a>>) -> Span {
    let range = matched.span().into_range();
    matched.state().span(range)
}

/// A token that an error message may ask for.
fn token<'a>(kind: Kind) -> impl Rule<'a, ()> {
    custom(move |input| if eat(input, kind) { Ok(()) } else { fail(input, Expected::Token(kind)) })
}

/// A token that starts something optional, which no error message asks for.
fn lead<'a>(kind: Kind) -> impl Rule<'a, ()> {
    custom(move |input| eat(input, kind).then_some(()).ok_or_else(EmptyErr::default))
}

fn keyword<'a>(keyword: Keyword) -> impl Rule<'a, ()> {
    lead(Kind::Keyword(keyword))
}

fn name(input: &mut Input) -> Parsed<Name> {
    let next = peek(input, 0);
    if eat(input, Kind::Identifier) {
        Ok(Name { symbol: next.symbol, span: next.span() })
    } else {
        fail(input, Expected::Phrase("a name"))
    }
}

fn parenthesized<'a, T>(rule: impl Rule<'a, T>) -> impl Rule<'a, T> {
    rule.delimited_by(token(Kind::OpenParen), token(Kind::CloseParen))
}

/// Runs a rule through which the grammar recurses.
fn nested<'a, 'p, T>(
    input: &mut Input<'a, 'p>,
    rule: impl FnOnce(&mut Input<'a, 'p>) -> Parsed<T>,
) -> Parsed<T> {
    if input.state().depth == limits::NESTING {
        let (span, limit) = (peek(input, 0).span(), limits::NESTING);
        input.state().abandon(span, format!("the code is nested over the limit of {limit} levels"));
        return Err(EmptyErr::default());
    }
    input.state().depth += 1;
    let result = with_stack(|| rule(input));
    input.state().depth -= 1;
    result
}

/// Runs `rule` in a scope of its own.
fn scoped<'a, 'p, T>(input: &mut Input<'a, 'p>, rule: impl FnOnce(&mut Input<'a, 'p>) -> T) -> T {
    let scope = input.state().open_scope();
    let result = rule(input);
    input.state().close_scope(scope);
    result
}
