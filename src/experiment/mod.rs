//! Tools for trying compiler ideas: passes, builtins and host functions of your own.
//!
//! Whatever your code makes is verified before it can run, so [`Kernel::launch`](crate::Kernel::launch)
//! stays safe. `docs/experiments.md` walks through an experiment, and `docs/ir.md` defines the IR.
//! Later releases may add operations, so give each `match` on one a wildcard arm.

mod extensions;
mod host;
mod pipeline;

pub use cranecl_runtime::ir::{
    Access, AtomicOp, BinaryOp, Block, Builder, Cell, Condition, ConvertOp, Function, Op, Query,
    Space, Terminator, Type, UnaryOp, Value,
};
pub use extensions::Extensions;
pub use host::{HostFunction, Scalar};
pub use pipeline::{Pipeline, rewrite};

use cranecl_runtime::{self as runtime, ir::text};

use crate::{Error, Program};

/// A program's IR as text, before the optimization that its launches do.
pub fn to_text(program: &Program) -> String {
    text::print(program.0.module())
}

/// Reads and verifies IR text. `name` stands for it in errors and faults.
pub fn from_text(name: &str, ir: &str) -> Result<Program, Error> {
    let module = text::parse(name, ir).map_err(|error| refusal(format!("{name}:{error}")))?;
    Ok(Program(runtime::Program::from_module(module)?))
}

fn refusal(message: impl std::fmt::Display) -> Error {
    runtime::Error::Compile(runtime::Log::error(message)).into()
}
