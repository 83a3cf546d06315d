//! The errors and warnings of a build, as data.

use std::fmt;
use std::ops::Range;

use cranecl_runtime as runtime;

/// One error or warning. Its text is what the build log shows.
///
/// ```
/// let error = cranecl::Program::build("kernel void k(global int *x) { *x = oops + 1; }").unwrap_err();
/// let first = error.diagnostics().next().unwrap();
/// assert_eq!((first.line(), first.column()), (Some(1), Some(37)));
/// assert_eq!(&first.source_line().unwrap()[first.span().unwrap()], "oops");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Diagnostic<'a>(pub(crate) &'a runtime::Diagnostic);

/// Whether a [`Diagnostic`] fails the build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

impl<'a> Diagnostic<'a> {
    /// Whether it fails the build.
    pub fn severity(&self) -> Severity {
        match self.0.severity {
            runtime::Severity::Error => Severity::Error,
            runtime::Severity::Warning => Severity::Warning,
        }
    }

    /// The headline, in one line.
    pub fn message(&self) -> &'a str {
        &self.0.message
    }

    /// Further facts and advice.
    pub fn notes(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.0.notes()
    }

    /// The file, as the caller or `#line` named it. A limit on the whole program has no place, so
    /// this and the following are then `None`. Within a macro, the place is the outermost call.
    pub fn file(&self) -> Option<&'a str> {
        self.0.excerpt().map(|_| self.0.file.as_str())
    }

    /// The line, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.0.excerpt().map(|_| self.0.line)
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> Option<u32> {
        self.0.excerpt().map(|_| self.0.column)
    }

    /// The text of that line. A very long one is cut 400 bytes after the column.
    pub fn source_line(&self) -> Option<&'a str> {
        self.0.excerpt().map(|it| it.0)
    }

    /// The bytes of [`Self::source_line`] to underline.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.excerpt().map(|it| it.1)
    }
}

impl fmt::Display for Diagnostic<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.render(false))
    }
}
