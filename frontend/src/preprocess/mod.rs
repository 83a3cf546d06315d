//! The C99 preprocessor.
//!
//! Tokens come from the innermost open file, unless some are `pending`. A macro call pushes its
//! replacement there, above a [`Kind::MacroEnd`]; the macro is off until that marker is read, and
//! its name is painted if it turns up meanwhile. Rescanning thus needs no recursion and no hide
//! sets. Only the expansion of an argument recurses.

mod condition;
mod directive;
mod expand;
mod include;
mod macros;
mod pragma;
mod predefined;
mod print;
mod target;
#[cfg(test)]
mod tests;

use cranelift_entity::SecondaryMap;

pub use print::print;

use crate::ast::Pragma;
use crate::source::{Location, Span};
use crate::stack::with_stack;
use crate::symbol::Symbol;
use crate::token::{Kind, Token};
use crate::{Context, limits};
use include::{Files, OpenFile};
use macros::Binding;

/// A translation unit after preprocessing.
#[derive(Default)]
pub struct Preprocessed {
    /// The last one, and no other, is [`Kind::End`].
    pub tokens: Vec<Token>,
    /// Each with the index of the token that follows it.
    pub pragmas: Vec<(usize, Pragma)>,
}

/// Preprocessing cannot go on, and the reason has been reported.
struct Fatal;

type Fallible<T = ()> = Result<T, Fatal>;

struct Preprocessor<'a, 'o> {
    context: &'a mut Context<'o>,
    file: OpenFile,
    /// The files that wait for `file` to end, outermost first.
    includers: Vec<OpenFile>,
    files: Files,
    bindings: SecondaryMap<Symbol, Binding>,
    /// Tokens to be read before the file's, the next one last.
    pending: Vec<Token>,
    /// The spacing of macros that expanded to nothing, which the next token inherits.
    inherited_flags: u8,
    /// What counts toward [`limits::EXPANSION_WORK`].
    work: usize,
    /// What counts toward [`limits::NESTING`].
    depth: usize,
    /// The tokens in the arguments that are being expanded, which count toward [`limits::TOKENS`].
    held: usize,
    /// [`limits::TOKENS`], or the build's own limit.
    most_tokens: usize,
    /// The next value of `__COUNTER__`.
    counter: u32,
    stacks: pragma::Stacks,
    output: Preprocessed,
}

/// Preprocesses `source`. After an error that leaves the rest in doubt, there is no result.
pub fn run(name: &str, source: &[u8], context: &mut Context) -> Option<Preprocessed> {
    let mut files = Files::default();
    let file = files.open_main(name, source, context).ok()?;
    let mut preprocessor = Preprocessor {
        most_tokens: context
            .options
            .most_tokens
            .map_or(limits::TOKENS, |it| it.min(limits::TOKENS)),
        context,
        file,
        includers: Vec::new(),
        files,
        bindings: SecondaryMap::new(),
        pending: Vec::new(),
        inherited_flags: 0,
        work: 0,
        depth: 0,
        held: 0,
        counter: 0,
        stacks: Default::default(),
        output: Preprocessed::default(),
    };
    preprocessor.output.tokens.reserve(preprocessor.most_tokens.min(source.len() / 3));
    preprocessor.run().ok()?;
    Some(preprocessor.output)
}

impl Preprocessor<'_, '_> {
    fn run(&mut self) -> Fallible {
        self.open_command_line()?;
        let pragma_operator = self.context.symbols.intern("_Pragma");
        let mut bytes = 0;
        loop {
            cranecl_ir::interrupt::check();
            let token = self.next_expanded()?;
            match token.kind {
                Kind::End if self.close_file() => continue,
                Kind::End => break,
                Kind::Identifier if token.symbol == pragma_operator => {
                    self.pragma_operator(token)?;
                    continue;
                }
                // Its line may hold anything, so the parser would only add confusion.
                Kind::Unterminated => return Err(self.fatal(token.span(), "unterminated quote")),
                // These could never be parsed, and might read as something else once printed.
                Kind::Hash => self.error(token.span(), "a directive's `#` must start its line"),
                Kind::Stray if self.spelling(token) == "\\" => {
                    self.error(token.span(), "a `\\` that joins lines must end its line");
                }
                _ => self.output.tokens.push(token),
            }
            bytes += self.context.symbols[token.symbol].len();
            if self.output.tokens.len() > self.most_tokens || bytes > limits::SOURCE_BYTES {
                let (tokens, size) = (self.most_tokens, limits::SOURCE_BYTES >> 20);
                let message = format!(
                    "the program is over the limit of {tokens} tokens or {size} MiB once its macros are expanded"
                );
                return Err(self.fatal(token.span(), message));
            }
        }
        let last = self.output.tokens.last().map_or(Location::default(), |token| token.location);
        self.output.tokens.push(Token::new(Kind::End, Symbol::EMPTY, last));
        Ok(())
    }

    /// The next token that is not part of a directive.
    #[inline]
    fn next_unexpanded(&mut self) -> Fallible<Token> {
        loop {
            let token = self.next_raw();
            if token.kind != Kind::Directive {
                return Ok(token);
            }
            self.directive(token)?;
        }
    }

    #[inline]
    fn next_raw(&mut self) -> Token {
        while let Some(mut token) = self.pending.pop() {
            match token.kind {
                Kind::MacroEnd => {
                    self.bindings[token.symbol].is_expanding = false;
                    continue;
                }
                Kind::Identifier if self.bindings[token.symbol].is_expanding => {
                    token.flags |= Token::PAINTED;
                }
                _ => {}
            }
            return token;
        }
        self.file.lexer.next(&mut self.context.symbols)
    }

    /// Runs `read`, for which the input is `tokens` and then a [`Kind::End`] that it must reach.
    fn reading<T>(
        &mut self,
        tokens: &[Token],
        read: impl FnOnce(&mut Self) -> Fallible<T>,
    ) -> Fallible<T> {
        let last = tokens.last().map_or(Location::default(), |token| token.location);
        self.pending.push(Token::new(Kind::End, Symbol::EMPTY, last));
        self.pending.extend(tokens.iter().rev());
        self.depth += 1;
        self.held += tokens.len();
        if self.held > self.most_tokens {
            return Err(self.expansion_is_too_large(Token::new(Kind::End, Symbol::EMPTY, last)));
        }
        if self.depth > limits::NESTING {
            let message = format!("macro calls are nested over the limit of {}", limits::NESTING);
            return Err(self.fatal(tokens.first().map_or(last.into(), |it| it.span()), message));
        }
        let result = with_stack(|| read(self));
        self.depth -= 1;
        self.held -= tokens.len();
        self.inherited_flags = 0;
        result
    }

    fn spelling(&self, token: Token) -> &str {
        token.spelling(&self.context.symbols)
    }

    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.context.diagnostics.error(span, message);
    }

    fn fatal(&mut self, span: Span, message: impl Into<String>) -> Fatal {
        self.error(span, message);
        Fatal
    }
}
