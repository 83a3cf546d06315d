//! Internal to cranecl: the OpenCL C builtins as IR templates.
//!
//! One [`table`] gives every overload, and a [`template`] is written once, for scalars of any
//! element type. [`lookup`] finds a name, [`Family::resolve`] picks the overload, and a [`Library`]
//! emits the call.
//!
//! Invariant: this crate knows the IR and nothing else, does no work at start-up, and emits no call
//! that leaves the module but `printf` and those of [`enqueue`].

mod builtins;
mod call;
mod catalogue;
mod constants;
pub mod enqueue;
pub mod image;
mod library;
pub mod manual;
mod math;
mod overload;
pub mod pipe;
mod printf;
mod replaced;
mod sub_group;
pub mod table;
pub mod template;
mod types;

pub use builtins::MAX_GROUP_SIZE;
pub use call::Call;
pub use catalogue::{LATEST_VERSION, lookup, missing_feature, names};
pub use constants::{CONSTANTS, ENUMERATORS};
pub use library::{Library, Options};
pub use math::Watched;
pub use overload::{Family, Mismatch, Overload};
pub use printf::{FormatProblem, Printer, check_printf};
pub use types::{ElementFacts, Pointee, Pointer, Ty};
