//! The table of macros, and `#define`.

use std::rc::Rc;

use cranelift_entity::EntityRef;

use super::Preprocessor;
use super::predefined::{self, Computed, Predefined};
use crate::diagnostics::Warning;
use crate::lexer::Lexer;
use crate::limits;
use crate::source::{Location, Span};
use crate::symbol::Symbol;
use crate::token::{Kind, Token};

/// What the preprocessor knows about an identifier.
#[derive(Clone, Default)]
pub struct Binding {
    pub meaning: Meaning,
    /// Whether its replacement is being rescanned.
    pub is_expanding: bool,
}

#[derive(Clone, Default)]
pub enum Meaning {
    /// It has not been looked up among the predefined macros yet.
    #[default]
    Unknown,
    Plain,
    Macro(Rc<Macro>),
    Computed(Computed),
}

pub struct Macro {
    /// The name in the definition; nowhere for a predefined macro.
    pub span: Span,
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Symbol>>,
    /// Whether the last parameter takes all further arguments.
    pub is_variadic: bool,
    /// With `#` and `##` folded into their operands.
    pub body: Vec<Token>,
    /// If it has `__VA_OPT__`, the body for a call with no further arguments.
    pub bare_body: Option<Vec<Token>>,
}

/// Why a definition is refused.
type Malformed = (Token, String);

impl Preprocessor<'_, '_> {
    #[inline]
    pub fn meaning(&mut self, name: Symbol) -> &Meaning {
        if matches!(self.bindings[name].meaning, Meaning::Unknown) {
            self.bindings[name].meaning = self.predefined_meaning(name);
        }
        &self.bindings[name].meaning
    }

    #[inline]
    pub fn is_defined(&mut self, name: Symbol) -> bool {
        !matches!(self.meaning(name), Meaning::Plain)
    }

    /// `#define name rest`.
    pub fn define(&mut self, name: Token, rest: &[Token]) {
        let definition = match self.read_macro(name.span(), rest) {
            Ok(definition) => definition,
            Err((token, message)) => return self.error(token.span(), message),
        };
        // Portable kernels define `M_PI` or `NULL` for themselves, which is not worth a warning.
        if let Meaning::Macro(earlier) = &self.bindings[name.symbol].meaning
            && earlier.span != Span::default()
            && !earlier.is_same_as(&definition)
        {
            let message = format!("the macro `{}` is redefined", self.spelling(name));
            let report =
                self.context.diagnostics.warning(Warning::MacroRedefined, name.span(), message);
            report.related(earlier.span, "the earlier definition is here");
        }
        self.bindings[name.symbol].meaning = Meaning::Macro(Rc::new(definition));
    }

    /// The tokens of a line that is in no file.
    pub fn lex(&mut self, text: &str) -> Vec<Token> {
        let mut lexer = Lexer::new(text.into(), Location::default());
        let mut tokens: Vec<_> =
            std::iter::from_fn(|| lexer.next_on_line(&mut self.context.symbols)).collect();
        if let Some(first) = tokens.first_mut() {
            first.flags = if text.starts_with(' ') { Token::SPACED } else { 0 };
        }
        tokens
    }

    #[inline(never)]
    fn predefined_meaning(&mut self, name: Symbol) -> Meaning {
        let tokens = match predefined::find(&self.context.symbols[name], self.context.options) {
            None => return Meaning::Plain,
            Some(Predefined::Computed(computed)) => return Meaning::Computed(computed),
            Some(Predefined::Object(body)) => self.lex(&format!(" {body}")),
            Some(Predefined::Text(value)) => self.lex(&format!(" {value}")),
            Some(Predefined::Function(definition)) => self.lex(definition),
        };
        let definition = self.read_macro(Span::default(), &tokens);
        Meaning::Macro(Rc::new(definition.expect("predefined macros are well formed")))
    }

    /// Reads what follows a macro's name.
    fn read_macro(&mut self, span: Span, mut tokens: &[Token]) -> Result<Macro, Malformed> {
        let mut definition =
            Macro { span, parameters: None, is_variadic: false, body: Vec::new(), bare_body: None };
        if let [open, rest @ ..] = tokens
            && open.kind == Kind::OpenParen
            && !open.has(Token::SPACED)
        {
            let close = rest.iter().position(|token| token.kind == Kind::CloseParen);
            let close = close.ok_or_else(|| (*open, "the parameter list has no `)`".to_owned()))?;
            self.read_parameters(&rest[..=close], &mut definition)?;
            tokens = &rest[close + 1..];
        }
        if definition.is_variadic
            && let Some([bare, full]) = self.split_va_opt(tokens)?
        {
            definition.read_body(&bare)?;
            definition.bare_body = Some(std::mem::take(&mut definition.body));
            definition.read_body(&full)?;
        } else {
            definition.read_body(tokens)?;
        }
        Ok(definition)
    }

    /// Two versions of a body: without the contents of each `__VA_OPT__`, and with them. `None` if
    /// it has no `__VA_OPT__`.
    fn split_va_opt(&self, mut tokens: &[Token]) -> Result<Option<[Vec<Token>; 2]>, Malformed> {
        let (mut bodies, mut has_any) = ([Vec::new(), Vec::new()], false);
        while let Some(&token) = tokens.split_off_first() {
            if self.spelling(token) != "__VA_OPT__" {
                bodies.iter_mut().for_each(|it: &mut Vec<Token>| it.push(token));
                continue;
            }
            let mut depth = 0;
            let close = tokens.iter().position(|it| {
                depth +=
                    i32::from(it.kind == Kind::OpenParen) - i32::from(it.kind == Kind::CloseParen);
                depth <= 0
            });
            let close = close.filter(|&it| it > 0).ok_or_else(|| {
                (token, "`__VA_OPT__` needs its tokens in parentheses".to_owned())
            })?;
            if bodies[1].last().is_some_and(|it| it.kind == Kind::Hash) {
                return Err((token, "`#` before `__VA_OPT__` is not supported".into()));
            }
            let inside = &tokens[1..close];
            (tokens, has_any) = (&tokens[close + 1..], true);
            let paste = tokens.first().copied().filter(|it| it.kind == Kind::HashHash);
            tokens = &tokens[paste.iter().len()..];
            for (body, inside) in bodies.iter_mut().zip([&[], inside]) {
                // Beside empty contents, one `##` is dropped.
                if let [first, rest @ ..] = inside {
                    body.extend(
                        [Token { flags: token.flags, ..*first }].iter().chain(rest).chain(&paste),
                    );
                } else if paste.is_none() {
                    body.pop_if(|it| it.kind == Kind::HashHash);
                }
            }
        }
        Ok(has_any.then_some(bodies))
    }

    /// Reads a parameter list, which ends with its only `)`.
    fn read_parameters(&mut self, list: &[Token], into: &mut Macro) -> Result<(), Malformed> {
        let parameters = into.parameters.insert(Vec::new());
        if list.len() == 1 {
            return Ok(());
        }
        for entry in list.split_inclusive(|token| token.kind == Kind::Comma) {
            let kind = |index: usize| entry.get(index).map(|token| token.kind);
            let (name, is_variadic) = match (entry[0].kind, kind(1), kind(2)) {
                (Kind::Identifier, Some(Kind::Comma | Kind::CloseParen), _) => {
                    (entry[0].symbol, false)
                }
                (Kind::Identifier, Some(Kind::Ellipsis), Some(Kind::CloseParen)) => {
                    (entry[0].symbol, true)
                }
                (Kind::Ellipsis, Some(Kind::CloseParen), _) => {
                    (self.context.symbols.intern("__VA_ARGS__"), true)
                }
                _ => {
                    return Err((entry[0], "expected one parameter name, or a final `...`".into()));
                }
            };
            if parameters.contains(&name) {
                let name = self.spelling(entry[0]);
                return Err((entry[0], format!("the macro has two parameters named `{name}`")));
            }
            if parameters.len() == limits::MACRO_PARAMETERS {
                let limit = limits::MACRO_PARAMETERS;
                return Err((
                    entry[0],
                    format!("the macro is over the limit of {limit} parameters"),
                ));
            }
            parameters.push(name);
            into.is_variadic = is_variadic;
        }
        Ok(())
    }
}

impl Macro {
    fn read_body(&mut self, tokens: &[Token]) -> Result<(), Malformed> {
        let parameter = |token: &Token| {
            let parameters = self.parameters.as_ref().filter(|_| token.kind == Kind::Identifier)?;
            parameters.iter().position(|&name| name == token.symbol).map(Symbol::new)
        };
        self.body.reserve(tokens.len());
        let mut rest = tokens.iter();
        while let Some(&token) = rest.next() {
            match (token.kind, parameter(&token)) {
                (_, Some(symbol)) => {
                    self.body.push(Token { kind: Kind::Parameter, symbol, ..token })
                }
                (Kind::Hash, _) if self.parameters.is_some() => {
                    let Some(symbol) = rest.next().and_then(parameter) else {
                        return Err((token, "`#` needs a parameter of the macro after it".into()));
                    };
                    self.body.push(Token { kind: Kind::Stringized, symbol, ..token });
                }
                (Kind::HashHash, _) => match self.body.last_mut() {
                    Some(left) if rest.len() > 0 => left.flags |= Token::PASTES,
                    _ => return Err((token, "`##` needs a token on each side".into())),
                },
                _ => self.body.push(token),
            }
        }
        if let Some(first) = self.body.first_mut() {
            first.flags &= Token::PASTES;
        }
        Ok(())
    }

    fn is_same_as(&self, other: &Self) -> bool {
        let essence = |token: &Token| (token.kind, token.symbol, token.flags);
        (&self.parameters, self.is_variadic) == (&other.parameters, other.is_variadic)
            && self.body.iter().map(essence).eq(other.body.iter().map(essence))
    }
}
