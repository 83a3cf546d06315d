//! `#pragma` and `_Pragma`. One that changes meaning under clang is honoured or refused, and the
//! others are ignored.

use rustc_hash::FxHashMap;

use super::macros::Meaning;
use super::{Fallible, Preprocessor};
use crate::ast::{Pragma, unroll_count};
use crate::diagnostics::{Level, Levels, Warning};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::token::{Kind, Token};

/// The settings that pragmas push and pop.
#[derive(Default)]
pub struct Stacks {
    packing: Option<u32>,
    /// Each with its label, or an empty one.
    packings: Vec<(String, Option<u32>)>,
    contraction: Option<bool>,
    contractions: Vec<Option<bool>>,
    levels: Vec<Levels>,
    macros: FxHashMap<Symbol, Vec<Meaning>>,
}

impl Preprocessor<'_, '_> {
    /// Carries out the pragma whose words are `line`.
    pub fn pragma(&mut self, line: &[Token]) -> Fallible {
        let (Some(first), Some(last)) = (line.first(), line.last()) else { return Ok(()) };
        let span = first.span().to(last.span());
        let words = self.words(line);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        match words[..] {
            ["once"] => self.include_only_once(),
            ["pack", ..] => {
                let arguments = self.expand_alone(&line[1..])?;
                let words = self.words(&arguments);
                self.pack(&words.iter().map(String::as_str).collect::<Vec<_>>(), span);
            }
            ["options", "align", "=", mode] | ["align", "=", mode] => match mode {
                "packed" => self.pack(&["(", "push", ",", "1", ")"], span),
                "natural" | "native" | "power" => self.pack(&["(", "push", ",", "0", ")"], span),
                "reset" => self.pack(&["(", "pop", ")"], span),
                _ => self.refuse(span),
            },
            [verb @ ("push_macro" | "pop_macro"), "(", name, ")"] if name.starts_with('"') => {
                let name = self.context.symbols.intern(name.trim_matches('"'));
                let (stack, meaning) =
                    (self.stacks.macros.entry(name).or_default(), &mut self.bindings[name].meaning);
                if verb == "push_macro" {
                    stack.push(meaning.clone());
                } else if let Some(earlier) = stack.pop() {
                    *meaning = earlier;
                }
            }
            ["nounroll"] | ["clang", "loop", "unroll", "(", "disable", ")"] => {
                self.emit(Pragma::Unroll(1))
            }
            ["clang", "loop", "unroll", ..] => self.emit(Pragma::Unroll(u8::MAX)),
            ["unroll", ref count @ ..]
            | ["GCC", "unroll", ref count @ ..]
            | ["clang", "loop", "unroll_count", ref count @ ..] => {
                let count = self.expand_alone(&line[line.len() - count.len()..])?;
                self.emit(Pragma::Unroll(unroll_count(
                    self.words(&count).concat().trim_matches(['(', ')']),
                )));
            }
            ["OPENCL" | "STDC", "FP_CONTRACT", ref setting @ ..] => match setting {
                ["ON"] => self.contract(Some(true)),
                ["OFF"] => self.contract(Some(false)),
                ["DEFAULT"] => self.contract(None),
                _ => self.ignore(span, "`FP_CONTRACT` takes `ON`, `OFF` or `DEFAULT`"),
            },
            ["clang", "fp", ref settings @ ..] => {
                settings.chunks(4).for_each(|it| self.float_setting(it, span))
            }
            ["float_control", "(", ref settings @ .., ")"] => {
                if settings.last() == Some(&"push") {
                    self.stacks.contractions.push(self.stacks.contraction);
                }
                match settings {
                    ["pop"] if let Some(earlier) = self.stacks.contractions.pop() => {
                        self.contract(earlier)
                    }
                    ["precise"] | ["precise", ",", "on", ..] => self.emit(Pragma::Precise),
                    _ => {}
                }
            }
            ["clang" | "GCC", "diagnostic", ref request @ ..] => self.diagnostic(request, span),
            ["GCC", "error", ref text @ ..] => {
                self.error(span, text.concat().trim_matches(['(', '"', ')']))
            }
            ["GCC", "warning", ref text @ ..] => {
                self.context.diagnostics.warning(
                    Warning::Directive,
                    span,
                    text.concat().trim_matches(['(', '"', ')']),
                );
            }
            ["STDC", "FENV_ROUND", "FE_TONEAREST" | "FE_DYNAMIC"] => {}
            ["STDC", "FENV_ROUND", ..] | ["weak" | "redefine_extname", ..] => self.refuse(span),
            ["clang", "attribute", ..]
                if words.iter().any(|it| crate::check::changes_meaning(it)) =>
            {
                self.refuse(span)
            }
            // Whatever is supported is always enabled.
            ["OPENCL", "EXTENSION", name, ":", "enable"]
                if name != "all" && !self.context.options.supports(name) =>
            {
                self.ignore(span, &format!("the extension `{name}` is not supported"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Carries out `_Pragma("...")`.
    pub fn pragma_operator(&mut self, name: Token) -> Fallible {
        let operand = match self.arguments(name, 1)? {
            Some((arguments, _)) => self.expand_alone(&arguments.tokens)?,
            None => Vec::new(),
        };
        let [literal @ Token { kind: Kind::String, .. }] = operand[..] else {
            self.error(name.span(), "`_Pragma` takes one string literal in parentheses");
            return Ok(());
        };
        let quoted = self.spelling(literal).trim_start_matches('L');
        let text = quoted[1..quoted.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        self.charge(text.len(), name)?;
        let mut line = self.lex(&text);
        line.iter_mut().for_each(|token| token.location = literal.location);
        self.pragma(&line)
    }

    fn words(&self, tokens: &[Token]) -> Vec<String> {
        tokens.iter().map(|&token| self.spelling(token).to_owned()).collect()
    }

    fn pack(&mut self, words: &[&str], span: Span) {
        const USAGE: &str =
            "`pack` takes `push` or `pop`, a label, and an alignment of 1, 2, 4, 8 or 16";
        let is_number = |word: &str| word.starts_with(|it: char| it.is_ascii_digit());
        let (action, label, alignment) = match *words {
            ["(", ")"] => ("", "", Some("0")),
            ["(", "show", ")"] => return,
            ["(", action @ ("push" | "pop"), ")"] => (action, "", None),
            ["(", action @ ("push" | "pop"), ",", alignment, ")"] if is_number(alignment) => {
                (action, "", Some(alignment))
            }
            ["(", action @ ("push" | "pop"), ",", label, ")"] => (action, label, None),
            ["(", action @ ("push" | "pop"), ",", label, ",", alignment, ")"] => {
                (action, label, Some(alignment))
            }
            ["(", alignment, ")"] => ("", "", Some(alignment)),
            _ => return self.ignore(span, USAGE),
        };
        let read = |word| {
            crate::check::read_integer(word).filter(|it| matches!(it, 0 | 1 | 2 | 4 | 8 | 16))
        };
        let alignment = match alignment.map(read) {
            Some(None) => return self.ignore(span, USAGE),
            alignment => alignment.flatten(),
        };
        let Stacks { packing, packings, .. } = &mut self.stacks;
        match (action, packings.iter().rposition(|it| label.is_empty() || it.0 == label)) {
            ("push", _) => packings.push((label.into(), *packing)),
            ("pop", Some(index)) => *packing = packings.split_off(index)[0].1,
            ("pop", None) if alignment.is_none() => {
                return self.ignore(span, "`pack(pop)` has no `pack(push)` before it");
            }
            _ => {}
        }
        if let Some(alignment) = alignment {
            *packing = Some(alignment as u32).filter(|&alignment| alignment > 0);
        }
        self.emit(Pragma::Pack(self.stacks.packing));
    }

    /// One `name(value)` of `#pragma clang fp`.
    fn float_setting(&mut self, setting: &[&str], span: Span) {
        match *setting {
            ["contract", "(", value @ ("on" | "fast" | "off"), ")"] => {
                self.contract(Some(value != "off"))
            }
            ["reassociate" | "reciprocal", "(", "off", ")"] => self.emit(Pragma::Precise),
            // These only allow something, or concern flags that a kernel cannot read.
            ["reassociate" | "reciprocal", "(", "on", ")"]
            | ["exceptions", ..]
            | ["eval_method", "(", "source", ")"] => {}
            _ => self.refuse(span),
        }
    }

    fn contract(&mut self, setting: Option<bool>) {
        self.stacks.contraction = setting;
        self.emit(Pragma::FpContract(setting));
    }

    fn diagnostic(&mut self, request: &[&str], span: Span) {
        let levels = &mut self.context.diagnostics.levels;
        match *request {
            ["push"] => return self.stacks.levels.push(*levels),
            ["pop"] => *levels = self.stacks.levels.pop().unwrap_or(*levels),
            [level, option] if let Some(name) = option.trim_matches('"').strip_prefix("-W") => {
                let level = match level {
                    "ignored" => Level::Ignored,
                    "error" | "fatal" => Level::Error,
                    "warning" => Level::Warning,
                    _ => Level::Usual,
                };
                levels.set(name, level);
            }
            _ => {
                return self
                    .ignore(span, "`diagnostic` takes `push`, `pop`, or a level and an option");
            }
        }
        self.emit(Pragma::Warnings(self.context.diagnostics.levels));
    }

    fn emit(&mut self, pragma: Pragma) {
        self.output.pragmas.push((self.output.tokens.len(), pragma));
    }

    fn ignore(&mut self, span: Span, reason: &str) {
        self.context
            .diagnostics
            .warning(Warning::Pragma, span, reason)
            .note("the pragma is ignored");
    }

    fn refuse(&mut self, span: Span) {
        (self.context.diagnostics.error(span, "this pragma is not supported"))
            .note("to ignore it would change what the program means");
    }
}
