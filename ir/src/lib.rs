//! Internal to cranecl: the typed SSA IR, with its analyses, passes, text form and interpreter.
//!
//! Invariant: the IR defines the result of every operation on every input (see [`eval`]), so no
//! pass, packet width or target may change what a race-free kernel computes.

pub mod aggregate;
pub mod analysis;
mod builder;
mod content;
pub mod edit;
mod enqueue;
pub mod eval;
mod function;
pub mod interpreter;
pub mod interrupt;
mod launch;
mod link;
mod module;
mod op;
mod ordering;
mod packet;
pub mod passes;
pub mod sanitize;
pub mod schedule;
pub mod sub_group;
pub mod text;
pub mod turns;
mod types;
pub mod verifier;

pub use builder::Builder;
pub use content::{Content, Field, FieldRun};
pub use enqueue::Request;
pub use function::{
    Block, BlockData, Function, Inlining, Linkage, Slot, SlotData, Terminator, Value, ValueData,
};
pub use launch::{Column, Fault, FaultKind, Geometry, Guard, Launch, Object, Packet, Room, Stop};
pub use link::{LinkError, LinkTarget, link};
pub use module::{
    Element, FunctionId, Global, GlobalData, Host, HostCall, HostCallData, ImageAccess, ImageShape,
    Kernel, KernelParam, Module, ParamKind, Position, Qualifiers, Relocation, SourceFile,
};
pub use op::{AtomicOp, BinaryOp, Condition, ConvertOp, Effect, Op, Query, UnaryOp};
pub use ordering::Ordering;
pub use packet::{NarrowOp, PacketOp, Spread, Touch, Unit};
pub use passes::convergence::{Escape, keep_in_loops};
pub use sub_group::{SUB_GROUP_SIZES, SubGroupOp};
pub use types::{Access, Cell, Space, Type};
