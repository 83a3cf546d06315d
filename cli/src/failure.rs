//! Why a command failed, and the exit status that says so.

use std::fmt::Display;
use std::process::ExitCode;

use cranecl_runtime::Error;

use crate::terminal;

/// The result of anything that can end the command.
pub type Outcome<T = ()> = Result<T, Failure>;

/// A message for standard error, and an exit status.
#[derive(Debug)]
pub struct Failure {
    text: String,
    status: u8,
}

impl Failure {
    /// The command line is wrong, or a file that it names is.
    pub fn usage(message: impl Display) -> Self {
        Self { status: 2, ..Self::new(message) }
    }

    /// The work was attempted and went wrong.
    pub fn new(message: impl Display) -> Self {
        Self::diagnostic(format!("{} {message}", terminal::error_heading()))
    }

    /// As [`Self::new`], for a report that has its own heading.
    pub fn diagnostic(text: String) -> Self {
        Self { text, status: 1 }
    }

    /// The first line, without its heading.
    pub fn headline(&self) -> &str {
        let line = self.text.lines().next().unwrap_or_default();
        line.split_once(": ").map_or(line, |it| it.1)
    }

    pub fn report(self) -> ExitCode {
        terminal::remark(&self.text);
        ExitCode::from(self.status)
    }
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Compile(_) | Error::Link(_) | Error::Fault(_) => {
                Self::diagnostic(error.to_string())
            }
            Error::Options(_)
            | Error::NoSuchKernel { .. }
            | Error::Argument(..)
            | Error::Range(..)
            | Error::Image(..)
            | Error::Settings(_)
            | Error::Resources(_) => Self::usage(error),
            _ => Self::new(error),
        }
    }
}
