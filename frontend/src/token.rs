//! Tokens, as they pass from the lexer through the preprocessor to the parser.

use crate::ast::{BinaryOp, Measure, SpecifierKeyword};
use crate::source::{Location, Span};
use crate::symbol::{Symbol, Symbols};

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// A set of [`Token::SPACED`] and the like.
    pub flags: u8,
    /// The spelling; empty for a punctuator that is spelt in the usual way.
    pub symbol: Symbol,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The end of a file, or of tokens that are expanded on their own.
    End,
    Identifier,
    Number,
    Char,
    String,
    /// A quote that its line does not close, with the rest of the line.
    Unterminated,
    /// A character that C has no use for.
    Stray,
    /// Also `*`, `&`, `+` and `-` as prefixes.
    Operator(BinaryOp),
    /// `+=` and the like.
    Compound(BinaryOp),
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Dot,
    Arrow,
    Ellipsis,
    Comma,
    Semicolon,
    Colon,
    Question,
    Increment,
    Decrement,
    Tilde,
    Bang,
    Equals,
    Hash,
    HashHash,

    // Only the lexer and the preprocessor see these.
    LineComment,
    BlockComment,
    /// A `#` at the start of a line.
    Directive,
    /// Follows the expansion of the macro `symbol`.
    MacroEnd,
    /// In a macro's body, the parameter whose index is that of `symbol`.
    Parameter,
    /// The same after `#`.
    Stringized,

    // The parser makes these out of identifiers.
    Specifier(SpecifierKeyword),
    Measure(Measure),
    Keyword(Keyword),
}

/// A keyword that is neither a [`SpecifierKeyword`] nor a [`Measure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    AsType,
    Assembly,
    /// `__attribute__`, or the first bracket of `[[`.
    Attribute,
    /// `_Alignas` or `_Noreturn`: an attribute that needs no `__attribute__` around it.
    BareAttribute,
    BitCast,
    Break,
    Case,
    Continue,
    ConvertVector,
    Default,
    Do,
    Else,
    Enum,
    Extension,
    For,
    Generic,
    Goto,
    If,
    Offsetof,
    Return,
    SameTypes,
    StaticAssert,
    Struct,
    Switch,
    Typeof,
    Union,
    While,
}

impl Token {
    /// White space comes before it.
    pub const SPACED: u8 = 1;
    /// It is the first on its line.
    pub const STARTS_LINE: u8 = 2;
    /// It named a macro while that macro was being expanded, and so is never expanded.
    pub const PAINTED: u8 = 4;
    /// In a macro's body, `##` follows it.
    pub const PASTES: u8 = 8;

    pub fn new(kind: Kind, symbol: Symbol, location: Location) -> Self {
        Self { kind, flags: 0, symbol, location }
    }

    pub fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub fn span(self) -> Span {
        self.location.into()
    }

    pub fn spelling(self, symbols: &Symbols) -> &str {
        if self.symbol == Symbol::EMPTY { self.kind.spelling() } else { &symbols[self.symbol] }
    }
}

impl Kind {
    /// The usual spelling of a punctuator; empty for other kinds.
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Operator(op) => operator_spellings(op).0,
            Self::Compound(op) => operator_spellings(op).1,
            Self::OpenParen => "(",
            Self::CloseParen => ")",
            Self::OpenBracket => "[",
            Self::CloseBracket => "]",
            Self::OpenBrace => "{",
            Self::CloseBrace => "}",
            Self::Dot => ".",
            Self::Arrow => "->",
            Self::Ellipsis => "...",
            Self::Comma => ",",
            Self::Semicolon => ";",
            Self::Colon => ":",
            Self::Question => "?",
            Self::Increment => "++",
            Self::Decrement => "--",
            Self::Tilde => "~",
            Self::Bang => "!",
            Self::Equals => "=",
            Self::Hash | Self::Directive => "#",
            Self::HashHash => "##",
            _ => "",
        }
    }
}

/// How tightly `op` binds, from 1 for `||` up.
pub fn precedence(op: BinaryOp) -> u8 {
    use BinaryOp::*;
    match op {
        LogicalOr => 1,
        LogicalAnd => 2,
        BitOr => 3,
        BitXor => 4,
        BitAnd => 5,
        Eq | Ne => 6,
        Lt | Gt | Le | Ge => 7,
        Shl | Shr => 8,
        Add | Sub => 9,
        Mul | Div | Rem => 10,
    }
}

/// The operator, and its compound assignment if it has one.
fn operator_spellings(op: BinaryOp) -> (&'static str, &'static str) {
    match op {
        BinaryOp::Mul => ("*", "*="),
        BinaryOp::Div => ("/", "/="),
        BinaryOp::Rem => ("%", "%="),
        BinaryOp::Add => ("+", "+="),
        BinaryOp::Sub => ("-", "-="),
        BinaryOp::Shl => ("<<", "<<="),
        BinaryOp::Shr => (">>", ">>="),
        BinaryOp::BitAnd => ("&", "&="),
        BinaryOp::BitXor => ("^", "^="),
        BinaryOp::BitOr => ("|", "|="),
        BinaryOp::Lt => ("<", ""),
        BinaryOp::Gt => (">", ""),
        BinaryOp::Le => ("<=", ""),
        BinaryOp::Ge => (">=", ""),
        BinaryOp::Eq => ("==", ""),
        BinaryOp::Ne => ("!=", ""),
        BinaryOp::LogicalAnd => ("&&", ""),
        BinaryOp::LogicalOr => ("||", ""),
    }
}
