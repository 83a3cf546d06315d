//! Expressions and initializers.

use chumsky::prelude::*;
use smallvec::SmallVec;

use super::declaration::{block_literal, type_name};
use super::recovery::semicolon;
use super::state::{Expected, State};
use super::statement::block;
use super::{
    Input, Parsed, Rule, eat, fail, keyword, lead, name, nested, parenthesized, peek, position,
    span_from, span_of, token,
};
use crate::ast::{BinaryOp, Designator, ExprId, ExprKind, InitItem, Name, Operand, UnaryOp};
use crate::literal;
use crate::token::{Keyword, Kind, precedence};

/// What may follow an operand.
enum Suffix {
    Index(ExprId),
    Call(Vec<ExprId>),
    Member(Name),
    Arrow(Name),
    Step(UnaryOp),
}

/// `assignment (',' assignment)*`
pub fn expression(input: &mut Input) -> Parsed<ExprId> {
    let further = lead(Kind::Comma).ignore_then(custom(assignment)).repeated();
    input.parse(custom(assignment).foldl_with(further, |left, right, matched| {
        let span = span_of(matched);
        matched.state().add_expr(ExprKind::Comma(left, right), span)
    }))
}

/// `conditional (assignment-operator assignment)?`
///
/// C allows only a unary expression on the left, but trying that first takes exponential time.
/// The checker refuses what is not an lvalue.
pub fn assignment(input: &mut Input) -> Parsed<ExprId> {
    nested(input, |input| {
        let start = position(input);
        let target = conditional(input)?;
        let op = match peek(input, 0).kind {
            Kind::Equals => None,
            Kind::Compound(op) => Some(op),
            _ => return Ok(target),
        };
        input.skip();
        let value = assignment(input)?;
        Ok(finish(input, start, ExprKind::Assign(op, target, value)))
    })
}

/// `(binary '?' expression? ':')* binary`
pub fn conditional(input: &mut Input) -> Parsed<ExprId> {
    let mut choices = Vec::new();
    let mut last = binary(input)?;
    while eat(input, Kind::Question) {
        let then = input.parse(custom(expression).or_not().then_ignore(token(Kind::Colon)))?;
        choices.push((last, then));
        last = binary(input)?;
    }
    let state = input.state();
    Ok(choices.into_iter().rfold(last, |otherwise, (condition, then)| {
        state.join(ExprKind::Conditional(condition, then, otherwise), condition, otherwise)
    }))
}

/// `assignment | '{' (designation? initializer),* ','? '}'`
pub fn initializer(input: &mut Input) -> Parsed<ExprId> {
    if peek(input, 0).kind != Kind::OpenBrace {
        return assignment(input);
    }
    let designation =
        designator().repeated().at_least(1).collect().then_ignore(token(Kind::Equals));
    let item = (designation.or_not().map(Option::unwrap_or_default))
        .then(custom(initializer))
        .map(|(designators, value)| InitItem { designators, value });
    let items = item.separated_by(token(Kind::Comma)).allow_trailing().collect();
    let list = items.delimited_by(lead(Kind::OpenBrace), token(Kind::CloseBrace));
    nested(input, |input| input.parse(node(list.map(ExprKind::InitList))))
}

/// `type-name | assignment`
pub fn operand(input: &mut Input) -> Parsed<Operand> {
    let start = position(input);
    if input.state().starts_specifiers(start) {
        type_name(input).map(Operand::Type)
    } else {
        assignment(input).map(Operand::Expr)
    }
}

/// `'_Static_assert' '(' assignment (',' assignment)? ')' ';'`
pub fn static_assertion(input: &mut Input) -> Parsed<ExprId> {
    let message = token(Kind::Comma).ignore_then(custom(assignment)).or_not();
    let operands = parenthesized(custom(assignment).then(message));
    let assertion = keyword(Keyword::StaticAssert).ignore_then(operands);
    let assertion =
        assertion.map(|(condition, message)| ExprKind::StaticAssert(condition, message));
    input.parse(node(assertion).then_ignore(custom(semicolon)))
}

/// `unary (operator unary)*`, grouped by precedence with a stack, not with a rule for each level.
fn binary(input: &mut Input) -> Parsed<ExprId> {
    let mut waiting = SmallVec::<[(ExprId, BinaryOp); 10]>::new();
    loop {
        let mut right = unary(input)?;
        let next = match peek(input, 0).kind {
            Kind::Operator(op) => Some(op),
            _ => None,
        };
        while let Some(&(left, op)) = waiting.last()
            && next.is_none_or(|next| precedence(next) <= precedence(op))
        {
            waiting.pop();
            right = input.state().join(ExprKind::Binary(op, left, right), left, right);
        }
        let Some(op) = next else { return Ok(right) };
        input.skip();
        waiting.push((right, op));
    }
}

/// `prefix unary | 'sizeof' '(' type-name ')' | '(' type-name ')' unary | primary suffix*`
fn unary(input: &mut Input) -> Parsed<ExprId> {
    let start = position(input);
    let op = match peek(input, 0).kind {
        Kind::Operator(BinaryOp::Add) => UnaryOp::Plus,
        Kind::Operator(BinaryOp::Sub) => UnaryOp::Negate,
        Kind::Operator(BinaryOp::Mul) => UnaryOp::Deref,
        Kind::Operator(BinaryOp::BitAnd) => UnaryOp::AddressOf,
        Kind::Bang => UnaryOp::Not,
        Kind::Tilde => UnaryOp::Complement,
        Kind::Increment => UnaryOp::PreIncrement,
        Kind::Decrement => UnaryOp::PreDecrement,
        Kind::Keyword(Keyword::Extension) => {
            input.skip();
            return nested(input, unary);
        }
        Kind::Measure(measure) => {
            input.skip();
            let operand = if input.state().starts_cast(start + 1) {
                type_or_compound_literal(input)?
            } else {
                Operand::Expr(nested(input, unary)?)
            };
            return Ok(finish(input, start, ExprKind::Measure(measure, operand)));
        }
        Kind::OpenParen if input.state().starts_cast(start) => {
            return match type_or_compound_literal(input)? {
                Operand::Expr(literal) => Ok(literal),
                Operand::Type(target) => {
                    let operand = nested(input, unary)?;
                    Ok(finish(input, start, ExprKind::Cast(target, operand)))
                }
            };
        }
        _ => {
            let operand = primary(input)?;
            return suffixed(input, start, operand);
        }
    };
    input.skip();
    let operand = nested(input, unary)?;
    Ok(finish(input, start, ExprKind::Unary(op, operand)))
}

/// `'(' type-name ')' (initializer-list suffix*)?`
fn type_or_compound_literal(input: &mut Input) -> Parsed<Operand> {
    let start = position(input);
    let target = input.parse(parenthesized(custom(type_name)))?;
    if peek(input, 0).kind != Kind::OpenBrace {
        return Ok(Operand::Type(target));
    }
    let list = initializer(input)?;
    let literal = finish(input, start, ExprKind::CompoundLiteral(target, list));
    suffixed(input, start, literal).map(Operand::Expr)
}

/// `suffix*`, after an `operand` that began at `start`.
fn suffixed(input: &mut Input, start: usize, mut operand: ExprId) -> Parsed<ExprId> {
    use Kind::{Arrow, Decrement, Dot, Increment, OpenBracket, OpenParen};
    while let OpenBracket | OpenParen | Dot | Arrow | Increment | Decrement = peek(input, 0).kind {
        let kind = match input.parse(suffix())? {
            Suffix::Index(index) => ExprKind::Index(operand, index),
            Suffix::Call(arguments) => ExprKind::Call(operand, arguments),
            Suffix::Member(name) => ExprKind::Member(operand, name),
            Suffix::Arrow(name) => ExprKind::Arrow(operand, name),
            Suffix::Step(op) => ExprKind::Unary(op, operand),
        };
        operand = finish(input, start, kind);
    }
    Ok(operand)
}

fn suffix<'a>() -> impl Rule<'a, Suffix> {
    let index = custom(expression).delimited_by(lead(Kind::OpenBracket), token(Kind::CloseBracket));
    let arguments = custom(assignment).separated_by(token(Kind::Comma)).collect();
    choice((
        index.map(Suffix::Index),
        arguments.delimited_by(lead(Kind::OpenParen), token(Kind::CloseParen)).map(Suffix::Call),
        lead(Kind::Dot).ignore_then(custom(name)).map(Suffix::Member),
        lead(Kind::Arrow).ignore_then(custom(name)).map(Suffix::Arrow),
        lead(Kind::Increment).map(|()| Suffix::Step(UnaryOp::PostIncrement)),
        lead(Kind::Decrement).map(|()| Suffix::Step(UnaryOp::PostDecrement)),
    ))
}

/// `name | number | char | string+ | '(' block ')' | '(' assignment,+ ')' | block-literal | builtin`
fn primary(input: &mut Input) -> Parsed<ExprId> {
    let (start, next) = (position(input), peek(input, 0));
    let state = input.state();
    let kind = match next.kind {
        Kind::Operator(BinaryOp::BitXor)
            if matches!(state.token(start + 1).kind, Kind::OpenBrace | Kind::OpenParen)
                || state.starts_specifiers(start + 1) =>
        {
            let literal = nested(input, block_literal)?;
            return Ok(finish(input, start, ExprKind::BlockLiteral(Box::new(literal))));
        }
        Kind::Identifier if !state.is_type_name(next) => ExprKind::Name(next.symbol),
        Kind::Number => ExprKind::Number(next.symbol),
        Kind::Char => {
            let spelling = &state.symbols[next.symbol];
            ExprKind::Char(literal::character(spelling, next.span(), state.diagnostics))
        }
        Kind::String => return Ok(strings(input)),
        Kind::OpenParen => {
            let parts = custom(assignment).separated_by(lead(Kind::Comma)).at_least(1).collect();
            return if peek(input, 1).kind == Kind::OpenBrace {
                input.parse(node(parenthesized(custom(block)).map(ExprKind::Statements)))
            } else {
                input.parse(node(parenthesized(parts).map(ExprKind::Paren)))
            };
        }
        Kind::Keyword(
            Keyword::AsType
            | Keyword::BitCast
            | Keyword::ConvertVector
            | Keyword::Generic
            | Keyword::Offsetof
            | Keyword::SameTypes,
        ) => {
            return input.parse(node(builtin()));
        }
        Kind::Keyword(Keyword::Assembly) => return input.parse(node(custom(assembly))),
        _ => return fail(input, Expected::Phrase("an expression")),
    };
    input.skip();
    Ok(input.state().add_expr(kind, next.span()))
}

fn strings(input: &mut Input) -> ExprId {
    let (start, mut bytes) = (position(input), Vec::new());
    while let next = peek(input, 0)
        && eat(input, Kind::String)
    {
        let state = input.state();
        let spelling = &state.symbols[next.symbol];
        if spelling.starts_with('L') {
            state.diagnostics.error(next.span(), "wide strings are not supported");
        }
        literal::decode(spelling, next.span(), &mut bytes, state.diagnostics);
    }
    finish(input, start, ExprKind::String(bytes.into()))
}

/// `'__asm__' qualifiers '(' string (':' operand,* (':' operand,* (':' string,*)?)?)? ')'`
fn assembly(input: &mut Input) -> Parsed<ExprKind> {
    input.skip();
    super::specifier::qualifiers(input)?;
    let string = custom(|input| {
        if peek(input, 0).kind == Kind::String {
            Ok(strings(input))
        } else {
            fail(input, Expected::Phrase("a string"))
        }
    });
    let label = custom(name).delimited_by(lead(Kind::OpenBracket), token(Kind::CloseBracket));
    let operand = label.or_not().ignore_then(string.then(parenthesized(custom(expression))));
    let operands = lead(Kind::Colon)
        .ignore_then(operand.separated_by(token(Kind::Comma)).collect())
        .or_not()
        .map(Option::unwrap_or_default);
    let clobbers = lead(Kind::Colon)
        .ignore_then(string.separated_by(token(Kind::Comma)).collect())
        .or_not()
        .map(Option::unwrap_or_default);
    let (text, outputs, inputs, clobbers) =
        input.parse(parenthesized(group((string, operands, operands, clobbers))))?;
    Ok(ExprKind::Assembly(Box::new(crate::ast::Assembly { text, outputs, inputs, clobbers })))
}

/// The builtins that take a type.
fn builtin<'a>() -> impl Rule<'a, ExprKind> {
    let as_type = custom(assignment).then_ignore(token(Kind::Comma)).then(custom(type_name));
    let first = custom(name).map(|name| vec![Designator::Field(name)]);
    let path = first.foldl(designator().repeated(), |mut path, step| {
        path.push(step);
        path
    });
    let leading = custom(type_name).then_ignore(token(Kind::Comma));
    let offsetof = leading.then(path);
    let case = keyword(Keyword::Default).to(None).or(custom(type_name).map(Some));
    let arm = case.then_ignore(token(Kind::Colon)).then(custom(assignment));
    let arms = arm.separated_by(token(Kind::Comma)).at_least(1).collect();
    let selection = custom(assignment).then_ignore(token(Kind::Comma)).then(arms);
    choice((
        keyword(Keyword::Generic)
            .ignore_then(parenthesized(selection))
            .map(|(value, arms)| ExprKind::Generic(value, arms)),
        keyword(Keyword::AsType)
            .ignore_then(parenthesized(as_type))
            .map(|(value, target)| ExprKind::AsType(value, target)),
        keyword(Keyword::ConvertVector)
            .ignore_then(parenthesized(as_type))
            .map(|(value, target)| ExprKind::ConvertVector(value, target)),
        keyword(Keyword::BitCast)
            .ignore_then(parenthesized(leading.then(custom(assignment))))
            .map(|(target, value)| ExprKind::AsType(value, target)),
        keyword(Keyword::SameTypes)
            .ignore_then(parenthesized(leading.then(custom(type_name))))
            .map(|(a, b)| ExprKind::SameTypes(a, b)),
        keyword(Keyword::Offsetof)
            .ignore_then(parenthesized(offsetof))
            .map(|(record, path)| ExprKind::Offsetof(record, path)),
    ))
}

/// `'.' name | '[' assignment ('...' assignment)? ']'`
fn designator<'a>() -> impl Rule<'a, Designator> {
    let last = lead(Kind::Ellipsis).ignore_then(custom(assignment)).or_not();
    let index = custom(assignment)
        .then(last)
        .delimited_by(lead(Kind::OpenBracket), token(Kind::CloseBracket));
    choice((
        lead(Kind::Dot).ignore_then(custom(name)).map(Designator::Field),
        index.map(|(first, last)| Designator::Index(first, last)),
    ))
}

/// Adds what `rule` gives to the tree.
fn node<'a>(rule: impl Rule<'a, ExprKind>) -> impl Rule<'a, ExprId> {
    rule.map_with(|kind, matched| {
        let span = span_of(matched);
        matched.state().add_expr(kind, span)
    })
}

/// Adds an expression that began at `start` and has just ended.
fn finish(input: &mut Input, start: usize, kind: ExprKind) -> ExprId {
    let span = span_from(input, start);
    input.state().add_expr(kind, span)
}

impl State<'_> {
    /// Adds an expression that spans from `first` to `last`.
    fn join(&mut self, kind: ExprKind, first: ExprId, last: ExprId) -> ExprId {
        self.add_expr(kind, self.ast.exprs[first].span.to(self.ast.exprs[last].span))
    }
}
