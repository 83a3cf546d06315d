//! The value of the expression after `#if`.

use super::{Fallible, Preprocessor};
use crate::ast::BinaryOp;
use crate::source::Span;
use crate::stack::with_stack;
use crate::token::{Kind, Token, precedence};
use crate::{Context, limits, literal};

/// An `intmax_t` or a `uintmax_t`.
#[derive(Clone, Copy)]
struct Integer {
    bits: u64,
    is_unsigned: bool,
}

/// Where an expression is wrong, and how.
type Evaluated = Result<Integer, (Token, String)>;

struct Evaluator<'a, 'o> {
    context: &'a mut Context<'o>,
    /// What is left to read, which ends with [`Kind::End`].
    tokens: &'a [Token],
    depth: usize,
}

impl Preprocessor<'_, '_> {
    /// Whether `line` is true. One that is wrong is reported, and is false.
    pub fn condition(&mut self, line: &[Token], directive: Span) -> Fallible<bool> {
        if line.is_empty() {
            self.error(directive, "the directive needs a condition");
            return Ok(false);
        }
        let tokens = self.reading(line, Self::expand_condition)?;
        let mut evaluator = Evaluator { context: self.context, tokens: &tokens, depth: 0 };
        let value = evaluator.comma(true);
        match value.and_then(|value| evaluator.expect(Kind::End, "an operator").map(|()| value)) {
            Ok(value) => return Ok(value.bits != 0),
            Err((token, message)) => self.error(token.span(), message),
        }
        Ok(false)
    }

    /// Expands macros, and turns each `defined NAME` into a number.
    fn expand_condition(&mut self) -> Fallible<Vec<Token>> {
        let mut tokens = Vec::new();
        loop {
            let mut token = self.next_expanded()?;
            if token.kind == Kind::Identifier && self.spelling(token) == "defined" {
                let mut name = self.next_raw();
                let is_enclosed = name.kind == Kind::OpenParen;
                if is_enclosed {
                    name = self.next_raw();
                }
                if name.kind != Kind::Identifier
                    || is_enclosed && self.next_raw().kind != Kind::CloseParen
                {
                    return Err(self.fatal(token.span(), "`defined` takes one macro name"));
                }
                let digit = if self.is_defined(name.symbol) { "1" } else { "0" };
                token =
                    Token::new(Kind::Number, self.context.symbols.intern(digit), token.location);
            }
            tokens.push(token);
            if token.kind == Kind::End {
                return Ok(tokens);
            }
        }
    }
}

// In each rule, `is_live` says whether the value matters, and so whether dividing by zero does.
impl Evaluator<'_, '_> {
    fn comma(&mut self, is_live: bool) -> Evaluated {
        let mut value = self.conditional(is_live)?;
        while self.eat(Kind::Comma) {
            value = self.conditional(is_live)?;
        }
        Ok(value)
    }

    fn conditional(&mut self, is_live: bool) -> Evaluated {
        let condition = self.binary(0, is_live)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        let then = self.nested(|this| this.comma(is_live && holds))?;
        self.expect(Kind::Colon, "`:`")?;
        let otherwise = self.nested(|this| this.conditional(is_live && !holds))?;
        let bits = if holds { then.bits } else { otherwise.bits };
        Ok(Integer { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned })
    }

    /// Reads operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8, is_live: bool) -> Evaluated {
        let mut left = self.unary(is_live)?;
        while let token @ Token { kind: Kind::Operator(op), .. } = self.tokens[0]
            && precedence(op) > floor
        {
            self.tokens = &self.tokens[1..];
            let is_cut_short = match op {
                BinaryOp::LogicalAnd => left.bits == 0,
                BinaryOp::LogicalOr => left.bits != 0,
                _ => false,
            };
            let right = self.binary(precedence(op), is_live && !is_cut_short)?;
            if is_live && right.bits == 0 && matches!(op, BinaryOp::Div | BinaryOp::Rem) {
                return Err((token, "division by zero in a condition".to_owned()));
            }
            left = left.apply(op, right);
        }
        Ok(left)
    }

    fn unary(&mut self, is_live: bool) -> Evaluated {
        let token = self.tokens[0];
        if token.kind == Kind::End {
            return Err(self.unexpected(token, "a value"));
        }
        self.tokens = &self.tokens[1..];
        let spelling = token.spelling(&self.context.symbols);
        let apply: fn(Integer) -> Integer = match token.kind {
            Kind::Number => {
                let invalid = || (token, format!("`{spelling}` is not a 64-bit integer"));
                return Integer::parse(spelling).ok_or_else(invalid);
            }
            Kind::Char => {
                let value =
                    literal::character(spelling, token.span(), &mut self.context.diagnostics);
                return Ok(Integer::signed(value));
            }
            Kind::Identifier if self.tokens[0].kind == Kind::OpenParen => {
                return Err((token, format!("`{spelling}` is not a function-like macro")));
            }
            Kind::Identifier => return Ok(Integer::signed(spelling == "true")),
            Kind::OpenParen => {
                let value = self.nested(|this| this.comma(is_live))?;
                return self.expect(Kind::CloseParen, "`)`").map(|()| value);
            }
            Kind::Operator(BinaryOp::Add) => |value| value,
            Kind::Operator(BinaryOp::Sub) => |it| Integer { bits: it.bits.wrapping_neg(), ..it },
            Kind::Tilde => |value| Integer { bits: !value.bits, ..value },
            Kind::Bang => |value| Integer::signed(value.bits == 0),
            _ => return Err(self.unexpected(token, "a value")),
        };
        self.nested(|this| this.unary(is_live)).map(apply)
    }

    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Evaluated) -> Evaluated {
        if self.depth == limits::NESTING {
            let message = format!("the condition is nested over the limit of {}", limits::NESTING);
            return Err((self.tokens[0], message));
        }
        self.depth += 1;
        let value = with_stack(|| rule(self));
        self.depth -= 1;
        value
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let is_next = self.tokens[0].kind == kind;
        self.tokens = &self.tokens[usize::from(is_next)..];
        is_next
    }

    fn expect(&mut self, kind: Kind, what: &str) -> Result<(), (Token, String)> {
        if self.eat(kind) { Ok(()) } else { Err(self.unexpected(self.tokens[0], what)) }
    }

    fn unexpected(&self, token: Token, expected: &str) -> (Token, String) {
        let found = match token.kind {
            Kind::End => "the end of the line".to_owned(),
            _ => format!("`{}`", token.spelling(&self.context.symbols)),
        };
        (token, format!("expected {expected} in the condition, found {found}"))
    }
}

impl Integer {
    fn signed(value: impl Into<i64>) -> Self {
        Self { bits: value.into().cast_unsigned(), is_unsigned: false }
    }

    fn parse(spelling: &str) -> Option<Self> {
        let spelling = spelling.to_ascii_lowercase();
        let number = spelling.trim_end_matches(['u', 'l']);
        let suffix = &spelling[number.len()..];
        let (digits, radix) = match number.split_at_checked(2) {
            Some(("0x", digits)) => (digits, 16),
            Some(("0b", digits)) => (digits, 2),
            _ => (number, if number.starts_with('0') { 8 } else { 10 }),
        };
        let bits = u64::from_str_radix(digits, radix).ok()?;
        matches!(suffix, "" | "u" | "l" | "ul" | "lu" | "ll" | "ull" | "llu")
            .then_some(Self { bits, is_unsigned: suffix.contains('u') || bits.cast_signed() < 0 })
    }

    fn value(self) -> i128 {
        if self.is_unsigned { self.bits.into() } else { self.bits.cast_signed().into() }
    }

    fn apply(self, op: BinaryOp, right: Self) -> Self {
        let is_unsigned = self.is_unsigned || right.is_unsigned;
        let (a, b) = (Self { is_unsigned, ..self }.value(), Self { is_unsigned, ..right }.value());
        let count = right.bits.min(u64::BITS.into());
        let result = match op {
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::Div => a.checked_div(b).unwrap_or(0),
            BinaryOp::Rem => a.checked_rem(b).unwrap_or(0),
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::BitAnd => a & b,
            BinaryOp::BitXor => a ^ b,
            BinaryOp::BitOr => a | b,
            BinaryOp::Shl => return Self { bits: (self.value() << count) as u64, ..self },
            BinaryOp::Shr => return Self { bits: (self.value() >> count) as u64, ..self },
            BinaryOp::Lt => return Self::signed(a < b),
            BinaryOp::Gt => return Self::signed(a > b),
            BinaryOp::Le => return Self::signed(a <= b),
            BinaryOp::Ge => return Self::signed(a >= b),
            BinaryOp::Eq => return Self::signed(a == b),
            BinaryOp::Ne => return Self::signed(a != b),
            BinaryOp::LogicalAnd => return Self::signed(a != 0 && b != 0),
            BinaryOp::LogicalOr => return Self::signed(a != 0 || b != 0),
        };
        Self { bits: result as u64, is_unsigned }
    }
}
