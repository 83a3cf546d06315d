//! Tools for trying compiler ideas: passes, builtins and host functions of your own.
//!
//! Whatever your code makes is verified before it can run, so [`Kernel::launch`](crate::Kernel::launch)
//! stays safe. `docs/experiments.md` walks through an experiment, and `docs/ir.md` defines the IR.
//! Later releases may add operations, so give each `match` on one a wildcard arm.

mod analysis;
mod context;
mod cost;
mod extensions;
mod host;
mod measure;
mod pipeline;

pub use analysis::{Analysis, User, replace_uses};
pub use context::Context;
pub use cost::Candidate;
pub use cranecl_runtime::ir::analysis::Loop;
pub use cranecl_runtime::ir::edit::{split_block, split_edge};
pub use cranecl_runtime::ir::{
    Access, AtomicOp, BinaryOp, Block, BlockData, Builder, Cell, Condition, ConvertOp, Effect,
    Function, FunctionId, Global, HostCall, Inlining, Linkage, Op, Ordering, Position, Query, Slot,
    SlotData, Space, SubGroupOp, Terminator, Type, UnaryOp, Value, ValueData,
};
#[doc(no_inline)]
pub use cranelift_entity::{EntityRef, PrimaryMap};
pub use extensions::Extensions;
pub use host::{HostFunction, Scalar};
pub use measure::{Comparison, LineCounts, compare, record_for_perf};
pub use pipeline::{Pipeline, rewrite};
#[doc(no_inline)]
pub use smallvec::SmallVec;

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
