//! The subcommands. Each is a struct of flags with an `execute` method.

pub mod builtins;
pub mod check;
pub mod emit;
pub mod opt;
pub mod run;
