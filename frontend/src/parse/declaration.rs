//! Declarations, declarators and function definitions.

use chumsky::prelude::*;

use super::expression::{assignment, conditional, initializer, static_assertion};
use super::recovery::{recovering, semicolon};
use super::specifier::{attributes, qualifiers, specifiers};
use super::state::{Expected, State};
use super::statement::block;
use super::{
    Input, Parsed, eat, fail, lead, name, nested, peek, position, scoped, span_from, token,
};
use crate::ast::{
    BinaryOp, BlockLiteral, Declaration, DeclarationId, Declarator, Derivation, InitDeclarator,
    Item, Specifier, SpecifierKeyword, SpecifierKind, Specifiers, TypeName, TypeNameId,
};
use crate::token::{Keyword, Kind, Token};

/// Whether a declarator names something.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    Required,
    Optional,
    Abstract,
}

/// `(item | ';')*`
pub fn translation_unit(input: &mut Input) -> Parsed<()> {
    while peek(input, 0).kind != Kind::End {
        let index = position(input);
        while let Some(pragma) = input.state().take_pragma(index) {
            input.state().ast.items.push(Item::Pragma(pragma));
        }
        if !eat(input, Kind::Semicolon) {
            let item = recovering(input, item);
            input.state().ast.items.extend(item);
        }
    }
    Ok(())
}

/// `specifiers init-declarator,* ';'`
pub fn declaration(input: &mut Input) -> Parsed<DeclarationId> {
    let start = position(input);
    let (specifiers, first) = declaration_head(input)?;
    declaration_tail(input, start, specifiers, first)
}

/// `specifiers (declarator (':' conditional)?),* ';'`, in a struct or union.
pub fn member(input: &mut Input) -> Parsed<DeclarationId> {
    let start = position(input);
    let specifiers = specifiers(input, "a member")?;
    let width = lead(Kind::Colon).ignore_then(custom(conditional));
    let member = choice((
        width.map(|width| (Declarator::default(), Some(width))),
        custom(|input| declarator(input, Naming::Required)).then(width.or_not()),
    ))
    .map(|(declarator, bit_width)| InitDeclarator {
        declarator,
        initializer: None,
        bit_width,
    });
    let members = member.separated_by(token(Kind::Comma)).collect();
    let declarators = input.parse(members.then_ignore(custom(semicolon)))?;
    Ok(finish(input, start, specifiers, declarators))
}

/// `specifiers abstract-declarator`
pub fn type_name(input: &mut Input) -> Parsed<TypeNameId> {
    typed(input, Naming::Abstract, "a type")
}

/// `'^' (parameters | type-name)? block`
pub fn block_literal(input: &mut Input) -> Parsed<BlockLiteral> {
    input.skip();
    scoped(input, |input| {
        let (result, signature) = match peek(input, 0).kind {
            Kind::OpenBrace => (None, None),
            Kind::OpenParen => (None, Some(parameters(input)?)),
            _ => {
                let result = type_name(input)?;
                let state = input.state();
                state.declare_parameters(&state.ast.type_names[result].declarator.clone());
                let declarator = &mut state.ast.type_names[result].declarator;
                (Some(result), is_function(declarator).then(|| declarator.derivations.remove(0)))
            }
        };
        let (params, is_variadic) = match signature {
            Some(Derivation::Function { params, is_variadic }) => (params, is_variadic),
            _ => (Vec::new(), false),
        };
        Ok(BlockLiteral { result, params, is_variadic, body: block(input)? })
    })
}

/// `declaration | specifiers declarator block | static-assertion`
fn item(input: &mut Input) -> Parsed<Item> {
    if peek(input, 0).kind == Kind::Keyword(Keyword::StaticAssert) {
        return static_assertion(input).map(Item::StaticAssert);
    }
    let start = position(input);
    let (specifiers, first) = declaration_head(input)?;
    match first {
        Some(declarator) if is_function(&declarator) && peek(input, 0).kind == Kind::OpenBrace => {
            scoped(input, |input| {
                input.state().declare_parameters(&declarator);
                let declarator = InitDeclarator { declarator, initializer: None, bit_width: None };
                Ok(Item::Function(
                    finish(input, start, specifiers, vec![declarator]),
                    block(input)?,
                ))
            })
        }
        _ => {
            if first.as_ref().is_some_and(|it| input.state().has_bare_name(it))
                && peek(input, 0).kind != Kind::Semicolon
            {
                return old_style(input);
            } else if first.as_ref().is_some_and(is_function) {
                let index = position(input);
                input.state().expect(index, Expected::Token(Kind::OpenBrace));
            }
            declaration_tail(input, start, specifiers, first).map(Item::Declaration)
        }
    }
}

/// As much as a declaration and a function definition have in common.
fn declaration_head(input: &mut Input) -> Parsed<(Specifiers, Option<Declarator>)> {
    let specifiers = specifiers(input, "a declaration")?;
    if peek(input, 0).kind == Kind::Semicolon {
        return Ok((specifiers, None));
    }
    let first = declared(input, &specifiers)?;
    Ok((specifiers, Some(first)))
}

fn declaration_tail(
    input: &mut Input,
    start: usize,
    specifiers: Specifiers,
    mut next: Option<Declarator>,
) -> Parsed<DeclarationId> {
    let mut declarators = Vec::with_capacity(1);
    while let Some(declarator) = next.take() {
        let initializer = eat(input, Kind::Equals).then(|| initializer(input)).transpose()?;
        declarators.push(InitDeclarator { declarator, initializer, bit_width: None });
        next = eat(input, Kind::Comma).then(|| declared(input, &specifiers)).transpose()?;
    }
    semicolon(input)?;
    Ok(finish(input, start, specifiers, declarators))
}

/// A declarator whose name comes into scope.
fn declared(input: &mut Input, specifiers: &Specifiers) -> Parsed<Declarator> {
    let declarator = declarator(input, Naming::Required)?;
    let is_typedef = (specifiers.iter())
        .any(|it| matches!(it.kind, SpecifierKind::Keyword(SpecifierKeyword::Typedef)));
    input.state().declare(declarator.name, is_typedef);
    Ok(declarator)
}

fn typed(input: &mut Input, naming: Naming, wanted: &'static str) -> Parsed<TypeNameId> {
    let start = position(input);
    let specifiers = specifiers(input, wanted)?;
    let declarator = declarator(input, naming)?;
    input.state().declare(declarator.name, false);
    let span = span_from(input, start);
    Ok(input.state().ast.type_names.push(TypeName { specifiers, declarator, span }))
}

/// `attributes (('*' | '^') qualifiers)* (name | '(' declarator ')')? (array | parameters)* attributes`
fn declarator(input: &mut Input, naming: Naming) -> Parsed<Declarator> {
    let sign = |op| lead(Kind::Operator(op)).ignore_then(custom(qualifiers));
    let pointer = sign(BinaryOp::Mul).map(Derivation::Pointer);
    let pointer = pointer.or(sign(BinaryOp::BitXor).map(Derivation::Block));
    let pointers = pointer.repeated().collect::<Vec<_>>();
    let (leading, pointers) = input.parse(custom(attributes).then(pointers))?;
    let mut result = Declarator::default();
    match peek(input, 0).kind {
        Kind::Identifier if naming != Naming::Abstract => result.name = Some(name(input)?),
        Kind::OpenParen if naming == Naming::Required || encloses_declarator(input) => {
            input.skip();
            result = nested(input, |input| declarator(input, naming))?;
            input.parse(token(Kind::CloseParen))?;
        }
        _ if naming == Naming::Required => return fail(input, Expected::Phrase("a name")),
        _ => {}
    }
    loop {
        result.derivations.push(match peek(input, 0).kind {
            Kind::OpenBracket => array(input)?,
            Kind::OpenParen => nested(input, |input| scoped(input, parameters))?,
            _ => break,
        });
    }
    result.derivations.extend(pointers.into_iter().rev());
    result.attributes.extend(leading.into_iter().chain(attributes(input)?));
    Ok(result)
}

/// Whether the `(` that comes next groups a declarator, as in `int (*)[2]`, and starts no parameters.
fn encloses_declarator(input: &mut Input) -> bool {
    let first = peek(input, 1);
    match first.kind {
        Kind::Operator(BinaryOp::Mul | BinaryOp::BitXor) | Kind::OpenParen | Kind::OpenBracket => {
            true
        }
        Kind::Identifier => !input.state().is_type_name(first),
        _ => false,
    }
}

/// `'[' qualifiers assignment? ']'`
fn array(input: &mut Input) -> Parsed<Derivation> {
    let inside = custom(qualifiers).then(custom(assignment).or_not());
    let array = inside.delimited_by(lead(Kind::OpenBracket), token(Kind::CloseBracket));
    input.parse(array.map(|(qualifiers, length)| Derivation::Array { qualifiers, length }))
}

/// `'(' (specifiers declarator),* (',' '...')? ')'`
fn parameters(input: &mut Input) -> Parsed<Derivation> {
    let first = peek(input, 1);
    if (first.kind, peek(input, 2).kind, peek(input, 3).kind)
        == (Kind::Identifier, Kind::Comma, Kind::Identifier)
        && !input.state().is_type_name(first)
    {
        return old_style(input);
    }
    let parameter = custom(|input| typed(input, Naming::Optional, "a parameter"));
    let ellipsis = lead(Kind::Comma).then(lead(Kind::Ellipsis)).or_not().map(|it| it.is_some());
    let inside = parameter.separated_by(token(Kind::Comma)).collect().then(ellipsis);
    let list = inside.delimited_by(lead(Kind::OpenParen), token(Kind::CloseParen));
    input.parse(list.map(|(params, is_variadic)| Derivation::Function { params, is_variadic }))
}

/// Refuses a K&R definition, such as `f(a, b) int a, b; {}`.
fn old_style<T>(input: &mut Input) -> Parsed<T> {
    let span = peek(input, 0).span();
    input.state().abandon(
        span,
        "old-style definitions are not supported: give each parameter its type".into(),
    );
    Err(EmptyErr::default())
}

fn is_function(declarator: &Declarator) -> bool {
    matches!(declarator.derivations.first(), Some(Derivation::Function { .. }))
}

/// Adds a declaration that began at `start` and has just ended.
fn finish(
    input: &mut Input,
    start: usize,
    specifiers: Specifiers,
    declarators: Vec<InitDeclarator>,
) -> DeclarationId {
    let span = span_from(input, start);
    input.state().ast.declarations.push(Declaration { specifiers, declarators, span })
}

impl State<'_> {
    /// Whether this is a function with one parameter, which is a name and no type.
    fn has_bare_name(&mut self, function: &Declarator) -> bool {
        let Some(Derivation::Function { params, .. }) = function.derivations.first() else {
            return false;
        };
        let &[only] = &params[..] else { return false };
        let TypeName { specifiers, declarator, .. } = &self.ast.type_names[only];
        let ([Specifier { kind: SpecifierKind::Named(name), span }], None) =
            (&specifiers[..], declarator.name)
        else {
            return false;
        };
        !self.is_type_name(Token::new(Kind::Identifier, *name, span.first))
    }

    /// Brings a function's parameters back into scope for its body.
    fn declare_parameters(&mut self, function: &Declarator) {
        if let Some(Derivation::Function { params, .. }) = function.derivations.first() {
            for &param in params {
                self.declare(self.ast.type_names[param].declarator.name, false);
            }
        }
    }
}
