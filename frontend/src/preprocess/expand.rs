//! Macro replacement: arguments, `#` and `##`.

use std::ops::Range;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::macros::{Macro, Meaning};
use super::{Fallible, Fatal, Preprocessor};
use crate::source::{Location, Span};
use crate::token::{Kind, Token};
use crate::{lexer, limits, literal};

/// The flags that belong to a token's place on its line, and so pass to whatever replaces it.
const SPACING: u8 = Token::SPACED | Token::STARTS_LINE;
/// What a call adds to the work beside its tokens, as it leaves a record in `Sources`.
const CALL_WORK: usize = 8;

/// The arguments of one call.
#[derive(Default)]
pub struct Arguments {
    pub tokens: Vec<Token>,
    /// Each argument's tokens as they were written.
    written: SmallVec<[Range<usize>; 8]>,
    /// Each argument's tokens after expansion, once that has been needed.
    expanded: SmallVec<[Option<Range<usize>>; 8]>,
}

impl Preprocessor<'_, '_> {
    /// The next token that is neither part of a directive nor a macro call.
    #[inline]
    pub fn next_expanded(&mut self) -> Fallible<Token> {
        loop {
            let mut token = self.next_unexpanded()?;
            token.flags |= std::mem::take(&mut self.inherited_flags);
            if !self.may_expand(token) {
                return Ok(token);
            }
            match self.meaning(token.symbol).clone() {
                Meaning::Computed(computed) => return self.compute(computed, token),
                Meaning::Macro(definition) if self.call(token, &definition)? => {}
                _ => return Ok(token),
            }
        }
    }

    /// Expands `tokens` as if nothing came after them.
    pub fn expand_alone(&mut self, tokens: &[Token]) -> Fallible<Vec<Token>> {
        self.reading(tokens, |this| {
            let mut expanded = Vec::with_capacity(4 * tokens.len().min(16));
            loop {
                match this.next_expanded()? {
                    Token { kind: Kind::End, .. } => return Ok(expanded),
                    token => expanded.push(token),
                }
                this.check_length(&expanded)?;
            }
        })
    }

    /// Reads the arguments after `name`, if `(` comes next, and gives the call's span too.
    /// Commas divide them into `most` at most.
    pub fn arguments(&mut self, name: Token, most: usize) -> Fallible<Option<(Arguments, Span)>> {
        let open = self.next_raw();
        if open.kind != Kind::OpenParen {
            self.pending.push(open);
            return Ok(None);
        }
        let mut arguments = Arguments { tokens: Vec::with_capacity(32), ..Default::default() };
        let (mut start, mut depth) = (0, 0_usize);
        loop {
            let token = self.next_unexpanded()?;
            let end = arguments.tokens.len();
            match token.kind {
                Kind::End => {
                    let message = format!("the call of `{}` has no `)`", self.spelling(name));
                    return Err(self.fatal(name.span(), message));
                }
                Kind::CloseParen if depth == 0 => {
                    arguments.written.push(start..end);
                    self.charge(end + arguments.written.len(), name)?;
                    return Ok(Some((arguments, name.span().to(token.span()))));
                }
                Kind::Comma if depth == 0 && arguments.written.len() + 1 < most => {
                    arguments.written.push(start..end);
                    start = end;
                    continue;
                }
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                _ => {}
            }
            arguments.tokens.push(token);
            self.check_length(&arguments.tokens)?;
        }
    }

    /// The spellings of `tokens`, with one blank wherever there was white space.
    pub fn join(&self, tokens: &[Token], escapes_literals: bool) -> String {
        let mut text = String::new();
        for (index, &token) in tokens.iter().enumerate() {
            if text.len() > limits::SOURCE_BYTES {
                break;
            }
            if index > 0 && token.has(Token::SPACED) {
                text.push(' ');
            }
            if escapes_literals && matches!(token.kind, Kind::String | Kind::Char) {
                text += &literal::escape(self.spelling(token));
            } else {
                text += self.spelling(token);
            }
        }
        text
    }

    /// The token that `text` spells, in place of `replaced`, if it is exactly one.
    pub fn token_from(&mut self, text: &str, replaced: Token) -> Fallible<Option<Token>> {
        self.charge(text.len(), replaced)?;
        let (kind, length) = lexer::scan(text);
        if length < text.len()
            || matches!(kind, Kind::LineComment | Kind::BlockComment | Kind::Unterminated)
        {
            return Ok(None);
        }
        let symbol = lexer::symbol_for(kind, text, &mut self.context.symbols);
        Ok(Some(Token { kind, flags: replaced.flags & SPACING, symbol, ..replaced }))
    }

    #[inline]
    fn may_expand(&mut self, token: Token) -> bool {
        token.kind == Kind::Identifier
            && !token.has(Token::PAINTED)
            && self.is_defined(token.symbol)
    }

    /// Replaces a call of the macro `name`, and says whether there was one.
    fn call(&mut self, name: Token, definition: &Macro) -> Fallible<bool> {
        let (mut arguments, mut span) = (Arguments::default(), name.span());
        if let Some(parameters) = &definition.parameters {
            let count = parameters.len();
            let most = if definition.is_variadic { count } else { usize::MAX };
            let Some(call) = self.arguments(name, most)? else { return Ok(false) };
            (arguments, span) = call;
            if !self.match_arguments(&mut arguments, count, definition, name, span) {
                return Ok(false);
            }
        }
        let replacement = self.substitute(name, span, definition, &mut arguments)?;
        self.charge(CALL_WORK, name)?;
        self.pending.push(Token { kind: Kind::MacroEnd, ..name });
        self.pending.extend(replacement.iter().rev());
        self.bindings[name.symbol].is_expanding = true;
        self.inherited_flags = name.flags & SPACING;
        Ok(true)
    }

    /// Leaves one argument for each of `count` parameters, or reports why it cannot.
    fn match_arguments(
        &mut self,
        arguments: &mut Arguments,
        count: usize,
        definition: &Macro,
        name: Token,
        call: Span,
    ) -> bool {
        let given = arguments.written.len();
        if definition.is_variadic && given + 1 == count {
            arguments.written.push(0..0);
        } else if given != count && !(count == 0 && given == 1 && arguments.tokens.is_empty()) {
            let least = count - usize::from(definition.is_variadic);
            let message = format!(
                "the macro `{}` takes {}{least} argument{} but is given {given}",
                self.spelling(name),
                if definition.is_variadic { "at least " } else { "" },
                if least == 1 { "" } else { "s" },
            );
            let report = self.context.diagnostics.error(call, message);
            report.related(definition.span, "the macro is defined here");
            return false;
        }
        arguments.expanded.resize(count, None);
        true
    }

    /// The body of a macro with its parameters replaced and its operators applied.
    fn substitute(
        &mut self,
        name: Token,
        call: Span,
        definition: &Macro,
        arguments: &mut Arguments,
    ) -> Fallible<Vec<Token>> {
        let body = match &definition.bare_body {
            Some(bare)
                if self.expanded_argument(arguments, arguments.written.len() - 1)?.is_empty() =>
            {
                bare
            }
            _ => &definition.body,
        };
        let (Some(first), Some(last)) = (body.first(), body.last()) else { return Ok(Vec::new()) };
        let bytes = last.location.since(first.location) + 1;
        let spelt =
            if definition.span == Span::default() { Location::default() } else { first.location };
        let Some(start) = self.context.sources.expand(name.symbol, call, spelt, bytes) else {
            return Err(self.expansion_is_too_large(name));
        };
        self.charge(body.len(), name)?;

        let mut result: Vec<Token> = Vec::with_capacity(body.len() + 2 * arguments.tokens.len());
        // Whether `##` came just before, and whether there is a token on its left.
        let (mut is_pasted, mut has_left) = (false, false);
        let mut spacing = 0;
        for (index, written) in body.iter().enumerate() {
            let pastes = written.has(Token::PASTES);
            let location = start.plus(written.location.since(first.location));
            let mut token = Token { location, flags: written.flags & Token::SPACED, ..*written };
            if !is_pasted {
                spacing |= token.flags;
            }
            let parameter = token.symbol.index();
            let mut operand = match token.kind {
                Kind::Parameter => {
                    let range = if is_pasted || pastes {
                        arguments.written[parameter].clone()
                    } else {
                        self.expanded_argument(arguments, parameter)?
                    };
                    self.charge(range.len(), name)?;
                    // GNU's `, ## __VA_ARGS__` drops the comma when there is nothing to follow it.
                    let is_rest =
                        definition.is_variadic && parameter + 1 == arguments.written.len();
                    if is_pasted && is_rest && body[index - 1].kind == Kind::Comma {
                        result.pop_if(|_| range.is_empty());
                        has_left = false;
                    }
                    &arguments.tokens[range]
                }
                Kind::Stringized => {
                    let range = arguments.written[parameter].clone();
                    token = self.stringize(&arguments.tokens[range], token)?;
                    std::slice::from_ref(&token)
                }
                _ => std::slice::from_ref(&token),
            };
            has_left &= is_pasted;
            if let [head, tail @ ..] = operand {
                match result.pop_if(|_| has_left) {
                    Some(left) => self.paste(left, *head, location, &mut result)?,
                    None => result.push(Token { flags: head.flags & !SPACING | spacing, ..*head }),
                }
                (operand, has_left, spacing) = (tail, true, 0);
            }
            if !operand.is_empty() {
                result.extend_from_slice(operand);
                self.check_length(&result)?;
            }
            is_pasted = pastes;
        }
        Ok(result)
    }

    fn expanded_argument(
        &mut self,
        arguments: &mut Arguments,
        index: usize,
    ) -> Fallible<Range<usize>> {
        if let Some(range) = &arguments.expanded[index] {
            return Ok(range.clone());
        }
        let mut range = arguments.written[index].clone();
        let written = &arguments.tokens[range.clone()];
        if written.iter().any(|&token| self.may_expand(token)) {
            let expanded = self.expand_alone(written)?;
            range = arguments.tokens.len()..arguments.tokens.len() + expanded.len();
            arguments.tokens.extend(expanded);
        }
        arguments.expanded[index] = Some(range.clone());
        Ok(range)
    }

    fn stringize(&mut self, tokens: &[Token], operator: Token) -> Fallible<Token> {
        let text = format!("\"{}\"", self.join(tokens, true));
        self.token_from(&text, operator)?
            .ok_or_else(|| self.fatal(operator.span(), "`#` does not give a valid string literal"))
    }

    fn paste(
        &mut self,
        left: Token,
        right: Token,
        location: Location,
        result: &mut Vec<Token>,
    ) -> Fallible {
        let text = [self.spelling(left), self.spelling(right)].concat();
        if let Some(token) = self.token_from(&text, Token { location, ..left })? {
            result.push(token);
        } else {
            self.error(location.into(), format!("`##` gives `{text}`, which is not one token"));
            result.extend([left, right]);
        }
        Ok(())
    }

    #[inline]
    pub fn charge(&mut self, work: usize, token: Token) -> Fallible {
        cranecl_ir::interrupt::check();
        self.work += work;
        if self.work > self.most_work() { Err(self.expansion_is_too_large(token)) } else { Ok(()) }
    }

    fn most_work(&self) -> usize {
        limits::EXPANSION_WORK.min(32 * self.most_tokens)
    }

    #[inline]
    fn check_length(&mut self, tokens: &[Token]) -> Fallible {
        match tokens.get(self.most_tokens) {
            Some(&token) => Err(self.expansion_is_too_large(token)),
            None => Ok(()),
        }
    }

    #[cold]
    pub fn expansion_is_too_large(&mut self, token: Token) -> Fatal {
        let (work, tokens) = (self.most_work(), self.most_tokens);
        self.context.diagnostics.error(token.span(), "macro expansion is over the limit").note(
            format!("a program may copy {work} tokens in all, and one call may give {tokens}"),
        );
        Fatal
    }
}
