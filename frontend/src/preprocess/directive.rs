//! Directives, and the groups that conditional ones skip.

use super::macros::Meaning;
use super::{Fallible, Fatal, Preprocessor};
use crate::diagnostics::Warning;
use crate::source::Span;
use crate::token::{Kind, Token};

/// An `#if` whose `#endif` has not come yet.
pub struct Conditional {
    pub span: Span,
    /// Whether one of its groups has been taken.
    is_decided: bool,
    has_else: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Directive {
    If(Test),
    Elif(Test),
    Else,
    Endif,
    Define,
    Undef,
    /// Whether it is `#include_next`.
    Include(bool),
    Line,
    Error,
    Warning,
    Pragma,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Expression,
    Defined,
    Undefined,
}

impl Preprocessor<'_, '_> {
    /// Carries out the directive that starts with `hash`.
    #[inline(never)]
    pub fn directive(&mut self, hash: Token) -> Fallible {
        if self.context.diagnostics.is_full() {
            return Err(Fatal);
        }
        let Some((directive, name)) = self.directive_name() else { return Ok(()) };
        let span = hash.span().to(name.span());
        match directive {
            Directive::If(test) => {
                let is_decided = self.test(test, span)?;
                self.file.conditionals.push(Conditional { span, is_decided, has_else: false });
                if !is_decided {
                    self.skip_groups()?;
                }
            }
            Directive::Elif(_) | Directive::Else | Directive::Endif => {
                if !self.next_group(directive, name)? {
                    self.skip_groups()?;
                }
            }
            Directive::Define => {
                if let Some(name) = self.macro_name(span) {
                    let rest = self.rest_of_line();
                    self.define(name, &rest);
                }
            }
            Directive::Undef => {
                if let Some(name) = self.macro_name(span) {
                    self.bindings[name.symbol].meaning = Meaning::Plain;
                    self.end_directive();
                }
            }
            Directive::Include(is_next) => self.include(span, is_next)?,
            Directive::Line => {
                let mut line = self.rest_of_line();
                // `# 7 "file" 1`, as other preprocessors write it.
                if name.kind == Kind::Number {
                    line.truncate(1);
                    line.insert(0, name);
                }
                self.line(&line, span)?;
            }
            Directive::Error => {
                let message = format!("#error {}", self.file.lexer.skip_line());
                self.error(span, message);
            }
            Directive::Warning => {
                let message = format!("#warning {}", self.file.lexer.skip_line());
                self.context.diagnostics.warning(Warning::Directive, span, message);
            }
            Directive::Pragma => {
                let line = self.rest_of_line();
                self.pragma(&line)?;
            }
            Directive::Unknown => {
                self.error(span, format!("unknown directive `#{}`", self.spelling(name)));
                self.file.lexer.skip_line();
            }
        }
        Ok(())
    }

    pub fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::from_fn(|| self.file.lexer.next_on_line(&mut self.context.symbols)).collect()
    }

    /// Passes over the rest of a directive's line, which should be empty.
    pub fn end_directive(&mut self) {
        if let Some(extra) = self.file.lexer.next_on_line(&mut self.context.symbols) {
            self.context.diagnostics.warning(
                Warning::ExtraTokens,
                extra.span(),
                "extra tokens after the directive",
            );
            self.file.lexer.skip_line();
        }
    }

    fn directive_name(&mut self) -> Option<(Directive, Token)> {
        let name = self.file.lexer.next_on_line(&mut self.context.symbols)?;
        let directive = match self.spelling(name) {
            "if" => Directive::If(Test::Expression),
            "ifdef" => Directive::If(Test::Defined),
            "ifndef" => Directive::If(Test::Undefined),
            "elif" => Directive::Elif(Test::Expression),
            "elifdef" => Directive::Elif(Test::Defined),
            "elifndef" => Directive::Elif(Test::Undefined),
            "else" => Directive::Else,
            "endif" => Directive::Endif,
            "define" => Directive::Define,
            "undef" => Directive::Undef,
            "include" => Directive::Include(false),
            "include_next" => Directive::Include(true),
            // These are ignored, as an unknown pragma is.
            "ident" | "sccs" => Directive::Pragma,
            "line" => Directive::Line,
            "error" => Directive::Error,
            "warning" => Directive::Warning,
            "pragma" => Directive::Pragma,
            _ if name.kind == Kind::Number => Directive::Line,
            _ => Directive::Unknown,
        };
        Some((directive, name))
    }

    /// Reads the name of a macro, or reports its lack and passes over the line.
    fn macro_name(&mut self, directive: Span) -> Option<Token> {
        match self.file.lexer.next_on_line(&mut self.context.symbols) {
            Some(name) if self.spelling(name) == "defined" => {
                self.error(name.span(), "`defined` cannot be the name of a macro");
            }
            Some(name) if name.kind == Kind::Identifier => return Some(name),
            other => self.error(other.map_or(directive, Token::span), "expected a macro name"),
        }
        self.file.lexer.skip_line();
        None
    }

    fn test(&mut self, test: Test, directive: Span) -> Fallible<bool> {
        if test == Test::Expression {
            let line = self.rest_of_line();
            return self.condition(&line, directive);
        }
        let Some(name) = self.macro_name(directive) else { return Ok(false) };
        self.end_directive();
        Ok(self.is_defined(name.symbol) == (test == Test::Defined))
    }

    /// Carries out `#elif`, `#else` or `#endif`, and says whether the lines after it count.
    fn next_group(&mut self, directive: Directive, name: Token) -> Fallible<bool> {
        let Some(mut conditional) = self.file.conditionals.pop() else {
            self.error(name.span(), format!("`#{}` without `#if`", self.spelling(name)));
            self.file.lexer.skip_line();
            return Ok(true);
        };
        if directive == Directive::Endif {
            self.end_directive();
            return Ok(true);
        }
        if conditional.has_else {
            self.error(name.span(), format!("`#{}` after `#else`", self.spelling(name)));
        }
        let is_taken = match directive {
            Directive::Elif(_) if conditional.is_decided => false,
            Directive::Elif(test) => self.test(test, name.span())?,
            _ => {
                self.end_directive();
                conditional.has_else = true;
                !conditional.is_decided
            }
        };
        conditional.is_decided |= is_taken;
        self.file.conditionals.push(conditional);
        Ok(is_taken)
    }

    /// Passes over lines until a group of the innermost conditional is taken, or it ends.
    fn skip_groups(&mut self) -> Fallible {
        let mut depth = 0_usize;
        while self.file.lexer.skip_to_directive() {
            match self.directive_name() {
                Some((Directive::If(_), _)) => depth += 1,
                Some((Directive::Endif, _)) if depth > 0 => depth -= 1,
                Some((it @ (Directive::Elif(_) | Directive::Else | Directive::Endif), name))
                    if depth == 0 && self.next_group(it, name)? =>
                {
                    break;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
