//! Collects errors and warnings while a build runs.

mod levels;
mod render;

pub use levels::{Level, Levels, Warning};
pub use render::{Diagnostic, render};

use crate::options::Options;
use crate::source::{Sources, Span};
use crate::symbol::Symbols;

/// How many errors, and how many warnings, one build reports.
const MAX_REPORTS: usize = 50;

/// Whether a diagnostic fails the build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// A diagnostic whose spans have not been looked up yet.
pub struct Report {
    severity: Severity,
    message: String,
    span: Span,
    label: String,
    related: Vec<(Span, String)>,
    notes: Vec<String>,
    helps: Vec<String>,
}

/// The reports of one build, under `-w`, `-Werror` and a cap on their number.
pub struct Diagnostics {
    /// The level of each warning, by the options and the pragmas that this stage has met so far.
    pub levels: Levels,
    reports: Vec<Report>,
    /// The last report that was not kept, so that callers can add to it all the same.
    dropped: Option<Report>,
    errors: usize,
    warnings: usize,
    no_warnings: bool,
    warnings_are_errors: bool,
    all_warnings: bool,
}

impl Report {
    fn new(severity: Severity, span: Span, message: String) -> Self {
        let (label, related, notes, helps) = Default::default();
        Self { severity, message, span, label, related, notes, helps }
    }

    /// Sets the text beside the carets.
    pub fn label(&mut self, text: impl Into<String>) -> &mut Self {
        self.label = text.into();
        self
    }

    /// Points at another place, such as an earlier definition.
    pub fn related(&mut self, span: Span, text: impl Into<String>) -> &mut Self {
        self.related.push((span, text.into()));
        self
    }

    /// Adds a fact.
    pub fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.notes.push(text.into());
        self
    }

    /// Adds advice.
    pub fn help(&mut self, text: impl Into<String>) -> &mut Self {
        self.helps.push(text.into());
        self
    }
}

impl Diagnostics {
    pub fn new(options: &Options) -> Self {
        Self {
            levels: options.levels,
            reports: Vec::new(),
            dropped: None,
            errors: 0,
            warnings: 0,
            no_warnings: options.no_warnings,
            warnings_are_errors: options.warnings_are_errors,
            all_warnings: options.all_warnings,
        }
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) -> &mut Report {
        self.errors += 1;
        let report = Report::new(Severity::Error, span, message.into());
        self.add(report, self.errors <= MAX_REPORTS)
    }

    pub fn warning(
        &mut self,
        kind: Warning,
        span: Span,
        message: impl Into<String>,
    ) -> &mut Report {
        self.add_warning(kind, self.warnings_are_errors, span, message.into())
    }

    /// A warning of `-Wall`. Only with that option does `-Werror` make it an error.
    pub fn lint(&mut self, kind: Warning, span: Span, message: impl Into<String>) -> &mut Report {
        self.add_warning(kind, self.warnings_are_errors && self.all_warnings, span, message.into())
    }

    fn add_warning(
        &mut self,
        kind: Warning,
        is_strict: bool,
        span: Span,
        message: String,
    ) -> &mut Report {
        let level = if self.no_warnings { Level::Ignored } else { self.levels.of(kind) };
        if level == Level::Error || level == Level::Usual && is_strict {
            return self.error(span, message).note("`-Werror` makes this warning an error");
        }
        self.warnings += usize::from(level != Level::Ignored);
        let report = Report::new(Severity::Warning, span, message);
        self.add(report, level != Level::Ignored && self.warnings <= MAX_REPORTS)
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further errors would go unreported, so that a stage may as well stop.
    pub fn is_full(&self) -> bool {
        self.errors > MAX_REPORTS
    }

    /// Looks up the spans of every report.
    pub fn finish(mut self, sources: &Sources, symbols: &Symbols) -> Vec<Diagnostic> {
        if self.is_full() {
            let message = format!("too many errors; only the first {MAX_REPORTS} are shown");
            self.reports.push(Report::new(Severity::Error, Span::default(), message));
        }
        self.reports.into_iter().map(|report| Diagnostic::new(report, sources, symbols)).collect()
    }

    fn add(&mut self, report: Report, is_kept: bool) -> &mut Report {
        if is_kept { self.reports.push_mut(report) } else { self.dropped.insert(report) }
    }
}
