//! Statements.
//!
//! Runs of labels and chains of `else if` are parsed in loops, so they do not count as nesting.

use chumsky::prelude::*;

use super::declaration::declaration;
use super::expression::{conditional, expression, static_assertion};
use super::recovery::{recovering, semicolon};
use super::specifier::attributes;
use super::state::Expected;
use super::{
    Input, Parsed, Rule, eat, fail, keyword, lead, name, nested, parenthesized, peek, position,
    scoped, span_from, token,
};
use crate::ast::{ExprId, Name, StmtId, StmtKind};
use crate::token::{Keyword, Kind};

#[derive(Clone, Copy)]
enum Label {
    Named(Name),
    Case(ExprId, Option<ExprId>),
    Default,
}

/// `'{' (declaration | statement)* '}'`
pub fn block(input: &mut Input) -> Parsed<StmtId> {
    let start = position(input);
    input.parse(token(Kind::OpenBrace))?;
    let mut items = Vec::new();
    scoped(input, |input| {
        loop {
            let (index, next) = (position(input), peek(input, 0));
            while let Some(pragma) = input.state().take_pragma(index) {
                items.push(input.state().add_stmt(StmtKind::Pragma(pragma), next.span()));
            }
            if matches!(next.kind, Kind::CloseBrace | Kind::End) {
                break;
            }
            let item = recovering(input, |input| nested(input, |input| labelled(input, true)));
            items.push(item.unwrap_or_else(|| finish(input, index, StmtKind::Error)));
        }
    });
    input.parse(token(Kind::CloseBrace))?;
    Ok(finish(input, start, StmtKind::Block(items)))
}

/// The body of a loop or a branch.
fn statement(input: &mut Input) -> Parsed<StmtId> {
    nested(input, |input| scoped(input, |input| labelled(input, false)))
}

/// `label* unlabelled`. As in C23, a label may also come before a declaration or a `}`.
fn labelled(input: &mut Input, is_in_block: bool) -> Parsed<StmtId> {
    let mut labels = Vec::new();
    while let (Kind::Identifier, Kind::Colon)
    | (Kind::Keyword(Keyword::Case | Keyword::Default), _) =
        (peek(input, 0).kind, peek(input, 1).kind)
    {
        labels.push((position(input), input.parse(label())?));
    }
    let start = position(input);
    let declares = is_in_block && starts_declaration(input);
    // A declaration is left to be the block's next item, so that its scope is the block's.
    let body = if !labels.is_empty() && (declares || peek(input, 0).kind == Kind::CloseBrace) {
        finish(input, start, StmtKind::Empty)
    } else if declares {
        declaration_statement(input)?
    } else {
        unlabelled(input)?
    };
    Ok(labels.into_iter().rfold(body, |body, (start, label)| {
        let kind = match label {
            Label::Named(name) => StmtKind::Label(name, body),
            Label::Case(low, high) => StmtKind::Case(low, high, body),
            Label::Default => StmtKind::Default(body),
        };
        finish(input, start, kind)
    }))
}

/// `('case' conditional ('...' conditional)? | 'default' | name) ':'`
fn label<'a>() -> impl Rule<'a, Label> {
    let range =
        custom(conditional).then(lead(Kind::Ellipsis).ignore_then(custom(conditional)).or_not());
    choice((
        keyword(Keyword::Case).ignore_then(range).map(|(low, high)| Label::Case(low, high)),
        keyword(Keyword::Default).to(Label::Default),
        custom(name).map(Label::Named),
    ))
    .then_ignore(token(Kind::Colon))
}

fn unlabelled(input: &mut Input) -> Parsed<StmtId> {
    let (first, attributes) = (position(input), attributes(input)?);
    let (start, hint) = (position(input), input.state().unroll_hint(first, &attributes));
    let kind = match peek(input, 0).kind {
        Kind::OpenBrace => return block(input),
        Kind::Keyword(Keyword::If) => return if_chain(input),
        Kind::Keyword(Keyword::For) => scoped(input, for_loop),
        Kind::Keyword(Keyword::While | Keyword::Do | Keyword::Switch) => input.parse(compound()),
        Kind::Keyword(Keyword::Goto | Keyword::Break | Keyword::Continue | Keyword::Return) => {
            input.parse(jump().then_ignore(custom(semicolon)))
        }
        Kind::Keyword(Keyword::StaticAssert) => static_assertion(input).map(StmtKind::Expr),
        Kind::Keyword(Keyword::Else) => fail(input, Expected::Phrase("a statement")),
        Kind::Semicolon => input.parse(lead(Kind::Semicolon).map(|()| StmtKind::Empty)),
        _ => input.parse(custom(expression).then_ignore(custom(semicolon)).map(StmtKind::Expr)),
    }?;
    let is_loop =
        matches!(kind, StmtKind::For { .. } | StmtKind::While(..) | StmtKind::DoWhile(..));
    let statement = finish(input, start, kind);
    let unrolled = |count| finish(input, start, StmtKind::Unrolled(count, statement));
    Ok(hint.filter(|_| is_loop).map_or(statement, unrolled))
}

/// `while`, `do` and `switch`.
fn compound<'a>() -> impl Rule<'a, StmtKind> {
    let (condition, body) = (parenthesized(custom(expression)), custom(statement));
    let closing_while =
        keyword(Keyword::While).or(custom(|input| fail(input, Expected::Phrase("`while`"))));
    choice((
        keyword(Keyword::While)
            .ignore_then(condition.then(body))
            .map(|(condition, body)| StmtKind::While(condition, body)),
        keyword(Keyword::Switch)
            .ignore_then(condition.then(body))
            .map(|(value, body)| StmtKind::Switch(value, body)),
        keyword(Keyword::Do)
            .ignore_then(body.then_ignore(closing_while).then(condition))
            .then_ignore(custom(semicolon))
            .map(|(body, condition)| StmtKind::DoWhile(body, condition)),
    ))
}

/// `'goto' name | 'break' | 'continue' | 'return' expression?`
fn jump<'a>() -> impl Rule<'a, StmtKind> {
    choice((
        keyword(Keyword::Return).ignore_then(custom(expression).or_not()).map(StmtKind::Return),
        keyword(Keyword::Break).map(|()| StmtKind::Break),
        keyword(Keyword::Continue).map(|()| StmtKind::Continue),
        keyword(Keyword::Goto).ignore_then(custom(name)).map(StmtKind::Goto),
    ))
}

/// `'if' '(' expression ')' statement ('else' statement)?`
fn if_chain(input: &mut Input) -> Parsed<StmtId> {
    let branch =
        keyword(Keyword::If).ignore_then(parenthesized(custom(expression))).then(custom(statement));
    let mut branches = Vec::new();
    let mut otherwise = loop {
        branches.push((position(input), input.parse(branch)?));
        if !eat(input, Kind::Keyword(Keyword::Else)) {
            break None;
        }
        if peek(input, 0).kind != Kind::Keyword(Keyword::If) {
            break Some(statement(input)?);
        }
    };
    for (start, (condition, then)) in branches.into_iter().rev() {
        otherwise = Some(finish(input, start, StmtKind::If(condition, then, otherwise)));
    }
    Ok(otherwise.expect("a chain has a first branch"))
}

/// `'for' '(' (declaration | expression? ';') expression? ';' expression? ')' statement`
fn for_loop(input: &mut Input) -> Parsed<StmtKind> {
    let clause = |end| custom(expression).or_not().then_ignore(token(end));
    input.parse(keyword(Keyword::For).then(token(Kind::OpenParen)))?;
    let start = position(input);
    let init = if starts_declaration(input) {
        Some(declaration_statement(input)?)
    } else {
        input.parse(clause(Kind::Semicolon))?.map(|init| finish(input, start, StmtKind::Expr(init)))
    };
    let rest = group((clause(Kind::Semicolon), clause(Kind::CloseParen), custom(statement)));
    input.parse(rest.map(|(condition, step, body)| StmtKind::For { init, condition, step, body }))
}

fn declaration_statement(input: &mut Input) -> Parsed<StmtId> {
    let start = position(input);
    let declaration = declaration(input)?;
    Ok(finish(input, start, StmtKind::Declaration(declaration)))
}

/// Looks past any attributes, which may also come before a statement.
fn starts_declaration(input: &mut Input) -> bool {
    let mut index = position(input);
    let state = input.state();
    let mut depth = 0_usize;
    loop {
        match state.token(index).kind {
            Kind::Keyword(Keyword::Attribute | Keyword::Extension) => {}
            Kind::OpenParen
                if depth > 0
                    || state.token(index - 1).kind == Kind::Keyword(Keyword::Attribute) =>
            {
                depth += 1;
            }
            Kind::OpenBracket
                if state.token(index - 1).kind == Kind::Keyword(Keyword::Attribute) =>
            {
                depth += 2
            }
            Kind::OpenBracket if depth > 0 => depth += 1,
            Kind::CloseParen | Kind::CloseBracket if depth > 0 => depth -= 1,
            Kind::End => return false,
            _ if depth > 0 => {}
            _ => return state.starts_specifiers(index),
        }
        index += 1;
    }
}

/// Adds a statement that began at `start` and has just ended.
fn finish(input: &mut Input, start: usize, kind: StmtKind) -> StmtId {
    let span = span_from(input, start);
    input.state().add_stmt(kind, span)
}
