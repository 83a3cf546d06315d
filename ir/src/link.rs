//! Joins translation units into one module.

use crate::Module;

/// What a link is to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkTarget {
    /// A program that can run: whatever it uses is defined.
    Executable,
    /// A unit that will be linked again, and may still import symbols.
    Library,
}

/// Why units could not be linked. It prints as one line for each problem.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", problems.join("\n"))]
pub struct LinkError {
    problems: Vec<String>,
}

/// Resolves each unit's imports against the others' exports.
pub fn link(mut units: Vec<Module>, target: LinkTarget) -> Result<Module, LinkError> {
    let _ = target;
    let only = units.pop().filter(|_| units.is_empty());
    only.ok_or_else(|| LinkError { problems: vec!["linking is not built yet".into()] })
}
