//! The text form of the IR, as `docs/ir.md` defines it.
//!
//! Invariant: printing a valid scalar module, parsing that and printing again gives the same text.

mod graph;
mod keywords;
mod lexer;
mod literal;
mod parse;
mod parse_body;
mod print;
mod print_body;

pub use graph::graph;
pub use keywords::Keyword;
pub use print_body::Numbering;

use crate::{Function, Module};
use print::Printer;

/// The version of the format, which each file states on its first line.
const VERSION: u32 = 2;

/// A mistake in IR text.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// What is wrong.
    pub message: String,
}

/// The text of a module, which may be broken or vectorized.
pub fn print(module: &Module) -> String {
    print_numbered(module, Numbering::Sequential)
}

/// As [`print()`], with a choice of numbers.
pub fn print_numbered(module: &Module, numbering: Numbering) -> String {
    Printer::new(module).module(numbering)
}

/// The text of a function that need not be one of the module's, with [`Numbering::Stored`].
pub fn print_function(module: &Module, function: &Function) -> String {
    let kernel = module.kernels.iter().find(|kernel| kernel.name == function.name);
    Printer::new(module).function(function, kernel, Numbering::Stored)
}

/// Reads and verifies a module.
///
/// If the text lists no files, positions are those of the text itself, under the name `file_name`.
pub fn parse(file_name: &str, text: &str) -> Result<Module, ParseError> {
    parse::module(file_name, text.strip_prefix('\u{feff}').unwrap_or(text))
}
