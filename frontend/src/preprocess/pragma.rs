//! `#pragma` and `_Pragma`.
//!
//! Unknown pragmas are ignored.

use super::{Fallible, Preprocessor};
use crate::ast::{Pragma, unroll_count};
use crate::source::Span;
use crate::token::{Kind, Token};

/// The state of `#pragma pack`.
#[derive(Default)]
pub struct Packing {
    current: Option<u32>,
    pushed: Vec<Option<u32>>,
}

impl Preprocessor<'_, '_> {
    /// Carries out the pragma whose words are `line`.
    pub fn pragma(&mut self, line: &[Token]) -> Fallible {
        let (Some(first), Some(last)) = (line.first(), line.last()) else { return Ok(()) };
        let span = first.span().to(last.span());
        let words: Vec<_> = line.iter().map(|&token| self.spelling(token)).collect();
        match words[..] {
            ["once"] => self.include_only_once(),
            ["pack", ..] => {
                let arguments = self.expand_alone(&line[1..])?;
                self.pack(&arguments, span);
            }
            ["nounroll"] => self.emit(Pragma::Unroll(1)),
            ["unroll", ..] => {
                let count = self.expand_alone(&line[1..])?;
                let count: String =
                    count.iter().map(|it| it.spelling(&self.context.symbols)).collect();
                self.emit(Pragma::Unroll(unroll_count(count.trim_matches(['(', ')']))));
            }
            ["OPENCL" | "STDC", "FP_CONTRACT", ref setting @ ..] => match setting {
                ["ON"] => self.emit(Pragma::FpContract(Some(true))),
                ["OFF"] => self.emit(Pragma::FpContract(Some(false))),
                ["DEFAULT"] => self.emit(Pragma::FpContract(None)),
                _ => self.ignore(span, "`FP_CONTRACT` takes `ON`, `OFF` or `DEFAULT`"),
            },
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

    fn pack(&mut self, arguments: &[Token], span: Span) {
        const USAGE: &str = "`pack` takes `push`, `pop` or an alignment of 1, 2, 4, 8 or 16";
        let words: Vec<_> = arguments.iter().map(|it| it.spelling(&self.context.symbols)).collect();
        let (action, alignment) = match words[..] {
            ["(", ")"] => ("", Some("0")),
            ["(", action @ ("push" | "pop"), ")"] => (action, None),
            ["(", action @ ("push" | "pop"), ",", alignment, ")"] => (action, Some(alignment)),
            ["(", alignment, ")"] => ("", Some(alignment)),
            _ => return self.ignore(span, USAGE),
        };
        let alignment = match alignment.map(str::parse) {
            None => None,
            Some(Ok(alignment @ (0 | 1 | 2 | 4 | 8 | 16))) => Some(alignment),
            Some(_) => return self.ignore(span, USAGE),
        };
        match action {
            "push" => self.packing.pushed.push(self.packing.current),
            "pop" => match self.packing.pushed.pop() {
                Some(earlier) => self.packing.current = earlier,
                None => return self.ignore(span, "`pack(pop)` has no `pack(push)` before it"),
            },
            _ => {}
        }
        if let Some(alignment) = alignment {
            self.packing.current = Some(alignment).filter(|&alignment| alignment > 0);
        }
        self.emit(Pragma::Pack(self.packing.current));
    }

    fn emit(&mut self, pragma: Pragma) {
        self.output.pragmas.push((self.output.tokens.len(), pragma));
    }

    fn ignore(&mut self, span: Span, reason: &str) {
        self.context.diagnostics.warning(span, reason).note("the pragma is ignored");
    }
}
