//! What the rules share: the tree so far, the typedef names in scope and the furthest failure.

use std::ops::Range;

use chumsky::input::{Checkpoint, Cursor};
use chumsky::inspector::Inspector;
use cranelift_entity::SecondaryMap;

use crate::ast::{
    Ast, Attribute, Expr, ExprId, ExprKind, Name, Operand, Pragma, Stmt, StmtId, StmtKind,
    unroll_count,
};
use crate::diagnostics::Diagnostics;
use crate::preprocess::Preprocessed;
use crate::source::Span;
use crate::symbol::{Symbol, Symbols};
use crate::token::{Keyword, Kind, Token};
use crate::types::predeclared;
use crate::{Context, Options};

pub struct State<'a> {
    pub ast: Ast,
    pub tokens: &'a [Token],
    pub symbols: &'a Symbols,
    pub diagnostics: &'a mut Diagnostics,
    options: &'a Options,
    pragmas: &'a [(usize, Pragma)],
    /// How many of them are in the tree.
    taken_pragmas: usize,
    /// Whether each name is a type here; `None` until it is declared or asked about.
    is_type: SecondaryMap<Symbol, Option<bool>>,
    /// What the declarations of the open scopes replaced in `is_type`.
    shadowed: Vec<(Symbol, Option<bool>)>,
    /// The index of the furthest token at which a rule failed.
    pub furthest: usize,
    /// What would have done there.
    pub expected: Vec<Expected>,
    pub depth: usize,
    /// Whether an error has made the rest not worth parsing.
    pub is_abandoned: bool,
}

/// Something that the parser looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Token(Kind),
    Phrase(&'static str),
}

/// Where a scope's declarations start in the log.
pub struct Scope(usize);

impl<'a> State<'a> {
    pub fn new(unit: &'a Preprocessed, context: &'a mut Context) -> Self {
        let mut ast = Ast::default();
        ast.exprs.reserve(unit.tokens.len() / 2);
        Self {
            ast,
            tokens: &unit.tokens,
            symbols: &context.symbols,
            diagnostics: &mut context.diagnostics,
            options: context.options,
            pragmas: &unit.pragmas,
            taken_pragmas: 0,
            is_type: SecondaryMap::new(),
            shadowed: Vec::new(),
            furthest: 0,
            expected: Vec::new(),
            depth: 0,
            is_abandoned: false,
        }
    }

    /// The token at `index`, or the [`Kind::End`] before it.
    pub fn token(&self, index: usize) -> Token {
        self.tokens[index.min(self.tokens.len() - 1)]
    }

    pub fn span(&self, tokens: Range<usize>) -> Span {
        let last = tokens.end.saturating_sub(1).max(tokens.start);
        self.token(tokens.start).span().to(self.token(last).span())
    }

    pub fn add_expr(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.ast.exprs.push(Expr { kind, span })
    }

    pub fn add_stmt(&mut self, kind: StmtKind, span: Span) -> StmtId {
        self.ast.stmts.push(Stmt { kind, span })
    }

    /// Takes the first pragma that is left, if it stands before the token at `index`.
    pub fn take_pragma(&mut self, index: usize) -> Option<Pragma> {
        let &(_, pragma) = self.pragmas.get(self.taken_pragmas).filter(|it| it.0 <= index)?;
        self.taken_pragmas += 1;
        if let Pragma::Warnings(levels) = pragma {
            self.diagnostics.levels = levels;
        }
        Some(pragma)
    }

    /// The count that is asked for by a pragma just before the token at `index`, or by `attributes`.
    pub fn unroll_hint(&self, index: usize, attributes: &[Attribute]) -> Option<u8> {
        let is_hint = |it: &&Attribute| {
            self.symbols[it.name.symbol].trim_matches('_') == "opencl_unroll_hint"
        };
        let count = |hint: &Attribute| match hint.arguments[..] {
            [Operand::Expr(count)] if let ExprKind::Number(count) = self.ast.exprs[count].kind => {
                unroll_count(&self.symbols[count])
            }
            _ => u8::MAX,
        };
        let before = &self.pragmas[..self.pragmas.partition_point(|it| it.0 <= index)];
        match before.last() {
            Some(&(place, Pragma::Unroll(count))) if place == index => Some(count),
            _ => attributes.iter().find(is_hint).map(count),
        }
    }

    pub fn expect(&mut self, index: usize, expected: Expected) {
        if index > self.furthest {
            self.furthest = index;
            self.expected.clear();
        }
        if index == self.furthest {
            self.expected.push(expected);
        }
    }

    pub fn abandon(&mut self, span: Span, message: String) {
        if !std::mem::replace(&mut self.is_abandoned, true) {
            self.diagnostics.error(span, message);
        }
    }

    pub fn open_scope(&self) -> Scope {
        Scope(self.shadowed.len())
    }

    pub fn close_scope(&mut self, scope: Scope) {
        for (name, outer) in self.shadowed.drain(scope.0..).rev() {
            self.is_type[name] = outer;
        }
    }

    pub fn declare(&mut self, name: Option<Name>, is_type: bool) {
        if let Some(Name { symbol, .. }) = name {
            self.shadowed.push((symbol, self.is_type[symbol].replace(is_type)));
        }
    }

    pub fn is_type_name(&mut self, token: Token) -> bool {
        let is_predeclared =
            || predeclared::is_type_name(&self.symbols[token.symbol], self.options);
        token.kind == Kind::Identifier
            && *self.is_type[token.symbol].get_or_insert_with(is_predeclared)
    }

    /// Whether specifiers start at `index`. Two names in a row can only be a type and a declarator,
    /// so the checker gets to report a misspelt type as such.
    pub fn starts_specifiers(&mut self, index: usize) -> bool {
        use Keyword::{Attribute, BareAttribute, Enum, Struct, Typeof, Union};
        let token = self.token(index);
        match token.kind {
            Kind::Specifier(_)
            | Kind::Keyword(Attribute | BareAttribute | Enum | Struct | Typeof | Union) => true,
            Kind::Identifier => {
                let next = self.token(index + 1);
                self.is_type_name(token)
                    || next.kind == Kind::Identifier && !next.has(Token::STARTS_LINE)
            }
            _ => false,
        }
    }

    /// Whether `(` and a type start at `index`, even one that is misspelt.
    pub fn starts_cast(&mut self, index: usize) -> bool {
        use crate::ast::BinaryOp::Mul;
        if self.token(index).kind != Kind::OpenParen {
            return false;
        }
        let first = self.token(index + 1);
        if first.kind != Kind::Identifier {
            return self.starts_specifiers(index + 1);
        }
        let third = self.token(index + 3);
        self.is_type_name(first)
            || match (self.token(index + 2).kind, third.kind) {
                (Kind::Operator(Mul), Kind::CloseParen) => true,
                (Kind::CloseParen, Kind::Identifier | Kind::Number) => {
                    !third.has(Token::STARTS_LINE)
                }
                _ => false,
            }
    }
}

// Nothing is undone on a rewind, as no rule runs twice on one token.
impl<'a> Inspector<'a, &'a [Token]> for State<'a> {
    type Checkpoint = ();

    fn on_token(&mut self, _: &Token) {}

    fn on_save<'p>(&self, _: &Cursor<'a, 'p, &'a [Token]>) {}

    fn on_rewind<'p>(&mut self, _: &Checkpoint<'a, 'p, &'a [Token], ()>) {}
}
