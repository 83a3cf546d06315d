//! The words before a declarator: types, qualifiers, storage classes and attributes.

use chumsky::prelude::*;

use super::declaration::member;
use super::expression::{conditional, operand, static_assertion};
use super::recovery::recovering;
use super::state::Expected;
use super::{
    Input, Parsed, eat, fail, keyword, lead, name, nested, parenthesized, peek, position,
    span_from, token,
};
use crate::ast::{
    Attribute, BinaryOp, DeclarationId, Enum, ExprId, Name, Operand, Record, Specifier,
    SpecifierKeyword, SpecifierKind, Specifiers,
};
use crate::token::{Keyword, Kind};

/// `specifier+`. `wanted` says what they would start.
pub fn specifiers(input: &mut Input, wanted: &'static str) -> Parsed<Specifiers> {
    let mut list = Specifiers::new();
    // Once there is a type, a name is the declarator's, even a typedef name.
    let mut has_type = false;
    loop {
        let (start, next) = (position(input), peek(input, 0));
        let kind = match next.kind {
            Kind::Specifier(keyword) => {
                input.skip();
                SpecifierKind::Keyword(keyword)
            }
            Kind::Identifier if !has_type && names_type(input) => {
                input.skip();
                SpecifierKind::Named(next.symbol)
            }
            Kind::Keyword(Keyword::Struct | Keyword::Union) => nested(input, record)?,
            Kind::Keyword(Keyword::Enum) => nested(input, enumeration)?,
            Kind::Keyword(Keyword::Typeof) => nested(input, type_of)?,
            Kind::Keyword(Keyword::Attribute) => {
                list.extend(attributes(input)?.into_iter().map(attribute_specifier));
                continue;
            }
            Kind::Keyword(Keyword::BareAttribute) => {
                list.push(attribute_specifier(nested(input, attribute)?));
                continue;
            }
            Kind::Keyword(Keyword::Extension) => {
                input.skip();
                continue;
            }
            _ if list.is_empty() => return fail(input, Expected::Phrase(wanted)),
            _ => return Ok(list),
        };
        has_type |= !matches!(kind, SpecifierKind::Keyword(keyword) if !is_type(keyword));
        list.push(Specifier { kind, span: span_from(input, start) });
    }
}

/// `(qualifier | attribute)*`, as after `*` or `[`.
pub fn qualifiers(input: &mut Input) -> Parsed<Specifiers> {
    let mut list = Specifiers::new();
    loop {
        let next = peek(input, 0);
        match next.kind {
            Kind::Specifier(keyword) if !is_type(keyword) => {
                input.skip();
                list.push(Specifier { kind: SpecifierKind::Keyword(keyword), span: next.span() });
            }
            Kind::Keyword(Keyword::Attribute) => {
                list.extend(attributes(input)?.into_iter().map(attribute_specifier));
            }
            _ => return Ok(list),
        }
    }
}

/// `('__attribute__' '(' '(' attribute?,* ')' ')' | '[' '[' scoped-attribute?,* ']' ']')*`
pub fn attributes(input: &mut Input) -> Parsed<Vec<Attribute>> {
    let mut all = Vec::new();
    while eat(input, Kind::Keyword(Keyword::Attribute)) {
        if eat(input, Kind::OpenBracket) {
            let list = custom(scoped_attribute)
                .or_not()
                .separated_by(token(Kind::Comma))
                .collect::<Vec<_>>();
            let end = token(Kind::CloseBracket);
            all.extend(
                nested(input, |input| input.parse(list.then_ignore(end.then(end))))?
                    .into_iter()
                    .flatten()
                    .flatten(),
            );
            continue;
        }
        let list = custom(attribute).or_not().separated_by(token(Kind::Comma)).collect::<Vec<_>>();
        let list = nested(input, |input| input.parse(parenthesized(parenthesized(list))))?;
        all.extend(list.into_iter().flatten());
    }
    Ok(all)
}

/// `(name ':' ':')? attribute`. Those of C itself and of other compilers change no meaning.
fn scoped_attribute(input: &mut Input) -> Parsed<Option<Attribute>> {
    let (scope, is_scoped) = (peek(input, 0), peek(input, 1).kind == Kind::Colon);
    if is_scoped {
        input.parse(custom(name).then(token(Kind::Colon)).then(token(Kind::Colon)))?;
    }
    let is_ours = is_scoped
        && matches!(
            input.state().symbols[scope.symbol].trim_matches('_'),
            "clang" | "Clang" | "gnu"
        );
    attribute(input).map(|it| is_ours.then_some(it))
}

/// `word ('(' operand,* ')')?`
fn attribute(input: &mut Input) -> Parsed<Attribute> {
    let word = peek(input, 0);
    if !matches!(word.kind, Kind::Identifier | Kind::Specifier(_) | Kind::Keyword(_)) {
        return fail(input, Expected::Phrase("an attribute"));
    }
    input.skip();
    let name = Name { symbol: word.symbol, span: word.span() };
    let arguments = custom(operand).separated_by(token(Kind::Comma)).collect();
    let arguments = arguments.delimited_by(lead(Kind::OpenParen), token(Kind::CloseParen)).or_not();
    input.parse(arguments.map(|it| Attribute { name, arguments: it.unwrap_or_default() }))
}

fn attribute_specifier(attribute: Attribute) -> Specifier {
    Specifier { span: attribute.name.span, kind: SpecifierKind::Attribute(attribute) }
}

pub fn is_type(keyword: SpecifierKeyword) -> bool {
    use SpecifierKeyword::*;
    matches!(
        keyword,
        Void | Bool
            | Char
            | Short
            | Int
            | Long
            | Half
            | Float
            | Double
            | Signed
            | Unsigned
            | Int128
            | Inferred
    )
}

/// Whether the name that comes next is a type, or stands where only a type can.
fn names_type(input: &mut Input) -> bool {
    let name = peek(input, 0);
    input.state().is_type_name(name)
        || matches!(
            peek(input, 1).kind,
            Kind::Identifier
                | Kind::Specifier(_)
                | Kind::Operator(BinaryOp::Mul)
                | Kind::CloseParen
        )
}

/// `keyword attributes (name | name? '{' body '}' attributes)`
fn tagged<'a, 'p, T>(
    input: &mut Input<'a, 'p>,
    body: impl FnOnce(&mut Input<'a, 'p>) -> Parsed<T>,
) -> Parsed<(Option<Name>, Option<T>, Vec<Attribute>)> {
    input.skip();
    let (mut all, tag) = input.parse(custom(attributes).then(custom(name).or_not()))?;
    if !eat(input, Kind::OpenBrace) {
        return match tag {
            Some(_) => Ok((tag, None, all)),
            None => fail(input, Expected::Token(Kind::OpenBrace)),
        };
    }
    let body = body(input)?;
    all.extend(input.parse(token(Kind::CloseBrace).ignore_then(custom(attributes)))?);
    Ok((tag, Some(body), all))
}

fn record(input: &mut Input) -> Parsed<SpecifierKind> {
    let is_union = peek(input, 0).kind == Kind::Keyword(Keyword::Union);
    let mut assertions = Vec::new();
    let (tag, members, attributes) = tagged(input, |input| Ok(members(input, &mut assertions)))?;
    Ok(SpecifierKind::Record(Box::new(Record { is_union, tag, members, attributes, assertions })))
}

/// `(member | static-assertion |  ';')*`
fn members(input: &mut Input, assertions: &mut Vec<ExprId>) -> Vec<DeclarationId> {
    let mut members = Vec::new();
    loop {
        match peek(input, 0).kind {
            Kind::CloseBrace | Kind::End => return members,
            Kind::Semicolon => input.skip(),
            Kind::Keyword(Keyword::StaticAssert) => {
                assertions.extend(recovering(input, static_assertion))
            }
            _ => members.extend(recovering(input, member)),
        }
    }
}

fn enumeration(input: &mut Input) -> Parsed<SpecifierKind> {
    let list = custom(enumerator).separated_by(token(Kind::Comma)).at_least(1).allow_trailing();
    let (tag, enumerators, attributes) = tagged(input, |input| input.parse(list.collect()))?;
    Ok(SpecifierKind::Enum(Box::new(Enum { tag, enumerators, attributes })))
}

/// `name attributes ('=' conditional)?`
fn enumerator(input: &mut Input) -> Parsed<(Name, Option<ExprId>)> {
    let value = lead(Kind::Equals).ignore_then(custom(conditional)).or_not();
    let enumerator = input.parse(custom(name).then_ignore(custom(attributes)).then(value))?;
    input.state().declare(Some(enumerator.0), false);
    Ok(enumerator)
}

/// `'__typeof__' '(' operand ')'`
fn type_of(input: &mut Input) -> Parsed<SpecifierKind> {
    input.parse(keyword(Keyword::Typeof).ignore_then(parenthesized(custom(operand))).map(|it| {
        match it {
            Operand::Expr(expr) => SpecifierKind::TypeofExpr(expr),
            Operand::Type(name) => SpecifierKind::TypeofType(name),
        }
    }))
}
