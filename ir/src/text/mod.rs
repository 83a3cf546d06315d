//! The text form of the IR.

use crate::{Function, Module};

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

/// The text of a module.
pub fn print(module: &Module) -> String {
    format!("{module:#?}")
}

/// The text of one function, which need not be one of the module's.
pub fn print_function(module: &Module, function: &Function) -> String {
    let _ = module;
    format!("{function:#?}")
}

/// Reads and verifies a module. `file_name` is for instructions that name no position.
pub fn parse(file_name: &str, text: &str) -> Result<Module, ParseError> {
    let _ = (file_name, text);
    Err(ParseError { line: 1, column: 1, message: "the IR reader is not built yet".into() })
}
