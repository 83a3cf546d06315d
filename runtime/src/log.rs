//! What a build has to say, as text and as data.

use std::fmt;

use cranecl_frontend::Diagnostic;

/// The errors and warnings of a build.
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// All of them as people read them.
    pub text: String,
    /// Each by itself.
    pub diagnostics: Vec<Diagnostic>,
}

impl Log {
    /// An error that has no place in the source.
    pub fn error(message: impl fmt::Display) -> Self {
        let text = format!("error: {message}\n");
        Self { text, diagnostics: vec![Diagnostic::error(message.to_string())] }
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.text += &later.text;
        self.diagnostics.extend(later.diagnostics);
    }
}

impl fmt::Display for Log {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.text.trim_end())
    }
}
