//! Turns reports into text in the style of rustc.
//!
//! A diagnostic's place is always in the text that the user would look at first: the outermost
//! macro call. The macro bodies that it passed through follow as notes.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Report, Severity};
use crate::lexer::token_length;
use crate::source::{Location, Sources, Span};
use crate::symbol::Symbols;

/// How many macro bodies are shown, from the innermost on.
const MAX_BACKTRACE: usize = 4;
/// How many bytes of a line are kept before a span: as many as a column can count.
const BYTES_BEFORE: usize = u16::MAX as usize - 1;
/// How many are kept from its start on.
const BYTES_AFTER: usize = 400;

/// An error or a warning, which no longer depends on the build that raised it.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// Whether it fails the build.
    pub severity: Severity,
    /// The headline.
    pub message: String,
    /// The file, as the user or `#line` named it; empty when there is no place.
    pub file: String,
    /// The line, from 1; 0 when there is no place.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    primary: Option<Excerpt>,
    label: String,
    /// Other places, each under a heading.
    related: Vec<(String, Excerpt)>,
    notes: Vec<String>,
    helps: Vec<String>,
}

/// A line of source with a part marked.
#[derive(Clone, Debug)]
struct Excerpt {
    file: String,
    line: u32,
    column: u32,
    text: String,
    marked: Range<usize>,
}

/// The build log for `diagnostics`: empty when there are none.
pub fn render(diagnostics: &[Diagnostic], is_coloured: bool) -> String {
    let texts: Vec<_> = diagnostics.iter().map(|each| each.render(is_coloured) + "\n").collect();
    texts.join("\n")
}

impl Diagnostic {
    pub(super) fn new(report: Report, sources: &Sources, symbols: &Symbols) -> Self {
        let Report { severity, message, span, label, related: others, notes, helps } = report;
        let primary = Excerpt::new(sources, outermost(sources, span));
        let mut related: Vec<_> = backtrace(sources, symbols, span).take(MAX_BACKTRACE).collect();
        for (span, heading) in others {
            related.extend(Excerpt::new(sources, outermost(sources, span)).map(|it| (heading, it)));
        }
        let (file, line, column) = primary
            .as_ref()
            .map(|excerpt| (excerpt.file.clone(), excerpt.line, excerpt.column))
            .unwrap_or_default();
        Self { severity, message, file, line, column, primary, label, related, notes, helps }
    }

    /// An error that has no place.
    pub fn error(message: String) -> Self {
        let (file, line, column, primary, label, related, notes, helps) = Default::default();
        let severity = Severity::Error;
        Self { severity, message, file, line, column, primary, label, related, notes, helps }
    }

    /// The line of source that it points at, and the bytes of that which are meant.
    pub fn excerpt(&self) -> Option<(&str, Range<usize>)> {
        self.primary.as_ref().map(|it| (it.text.as_str(), it.marked.clone()))
    }

    /// The text beside the marked bytes, then further facts, then advice.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        let all = [&self.label].into_iter().chain(&self.notes).chain(&self.helps);
        all.map(String::as_str).filter(|it| !it.is_empty())
    }

    /// The whole text, with no final newline.
    pub fn render(&self, is_coloured: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut main = Group::with_title(level.primary_title(&self.message));
        if let Some(excerpt) = &self.primary {
            main = excerpt.add_to(main, &self.label);
        }
        main = main.elements(self.notes.iter().map(|note| Level::NOTE.message(note)));
        main = main.elements(self.helps.iter().map(|help| Level::HELP.message(help)));
        let mut groups = vec![main];
        for (heading, excerpt) in &self.related {
            groups.push(excerpt.add_to(Group::with_title(Level::NOTE.primary_title(heading)), ""));
        }
        let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&groups)
    }
}

/// The text outside all macro bodies that `span` came from.
fn outermost(sources: &Sources, span: Span) -> Span {
    let mut last = span.last;
    while let Some(expansion) = sources.expansion(last) {
        last = expansion.call.last;
    }
    Span { first: sources.call_site(span.first), last }
}

/// The macro bodies that the first token of `span` came through, innermost first.
fn backtrace(
    sources: &Sources,
    symbols: &Symbols,
    span: Span,
) -> impl Iterator<Item = (String, Excerpt)> {
    let call = |span: &Span| sources.expansion(span.first).map(|expansion| expansion.call);
    std::iter::successors(Some(span), call).filter_map(|span| {
        let expansion = sources.expansion(span.first)?;
        let ends_here = sources.expansion(span.last).is_some_and(|it| std::ptr::eq(it, expansion));
        let last = if ends_here { span.last } else { span.first };
        let spelt = Span { first: sources.spelling(span.first), last: sources.spelling(last) };
        let heading = format!("expanded from the macro `{}`", &symbols[expansion.name]);
        Some((heading, Excerpt::new(sources, spelt)?))
    })
}

impl Excerpt {
    /// The first line of `span`, which lies in a file.
    fn new(sources: &Sources, span: Span) -> Option<Self> {
        let place = sources.place(span.first)?;
        let start = place.text.ceil_char_boundary(place.offset.saturating_sub(BYTES_BEFORE));
        let end = place.text.floor_char_boundary(place.offset + BYTES_AFTER);
        let text = place.text[start..end].lines().next().unwrap_or_default();
        let offset_of =
            |location: Location| place.offset - start + location.since(span.first) as usize;
        let first = offset_of(span.first).min(text.len());
        let last = offset_of(span.last.max(span.first));
        let end = text.get(last..).map_or(text.len(), |rest| last + token_length(rest));
        Some(Self {
            file: sources.file(place.position.file.into()).name.clone(),
            line: place.position.line,
            column: place.position.column.into(),
            text: text.to_owned(),
            marked: first..end,
        })
    }

    fn add_to<'a>(&'a self, group: Group<'a>, label: &'a str) -> Group<'a> {
        let label = Some(label).filter(|label| !label.is_empty());
        let snippet = Snippet::source(&self.text)
            .path(&self.file)
            .line_start(self.line as usize)
            .annotation(AnnotationKind::Primary.span(self.marked.clone()).label(label));
        group.element(snippet)
    }
}
