//! Internal to cranecl: the typed SSA IR, with its analyses, passes, text form and interpreter.
//!
//! Invariant: the IR defines the result of every operation on every input (see [`eval`]), so no
//! pass, packet width or target may change what a race-free kernel computes.

mod builder;
pub mod eval;
mod function;
mod module;
mod op;
mod packet;
mod types;

pub use builder::Builder;
pub use function::{
    Block, BlockData, Function, Inlining, Linkage, Slot, SlotData, Terminator, Value, ValueData,
};
pub use module::{
    Element, FunctionId, Global, GlobalData, Host, HostCall, HostCallData, ImageAccess, ImageShape,
    Kernel, KernelParam, Module, ParamKind, Position, Qualifiers, Relocation, SourceFile,
};
pub use op::{AtomicOp, BinaryOp, Condition, ConvertOp, Effect, Op, Query, UnaryOp};
pub use packet::PacketOp;
pub use types::{Access, Cell, Space, Type};
