//! Internal to cranecl: programs, variants, memory and threads.
//!
//! A build ends at checked, unoptimized IR. A kernel is optimized at its first launch, and machine
//! code is made for the launch at hand, so nothing is spent on kernels that never run.
//!
//! Invariant: this crate knows no OpenCL handle, queue or error code, and reads no environment
//! variable. It installs no signal handler and prints nothing but a kernel's own `printf`.

mod argument;
mod binary;
mod error;
mod fault;
mod float_mode;
mod footprint;
mod globals;
mod image;
mod kernel;
mod launch;
pub mod limits;
mod log;
mod optimized;
mod pipe;
pub mod process;
mod program;
mod range;
mod sanitize;
mod settings;
mod source;
#[cfg(feature = "spirv")]
pub mod spirv;
mod stop;
mod symbols;
mod timing;

pub use cranecl_codegen::{
    Candidate, Error as CodegenError, Explanation, Extent, Hooks, Lanes, RegionReport, Safety,
    Stage, Strategy, Symbol, Target, Wish,
};
pub use cranecl_frontend::{Diagnostic, MathCall, MathStudy, Options, Severity};
pub use cranecl_ir as ir;
pub use cranecl_ir::{
    Element, Fault, FaultKind, FieldRun, ImageAccess, ImageShape, KernelParam, ParamKind,
    Qualifiers, Room, SUB_GROUP_SIZES, Space,
};

pub use argument::{Argument, ArgumentProblem, Buffer, DeviceQueue};
pub use error::Error;
pub use fault::{Fate, FaultReport};
pub use image::{Addressing, Filter, ImageFormat, ImageLayout, ImageProblem, Sampler};
pub use kernel::Kernel;
pub use launch::{Guardian, Prepared, Reach, Report, Rival, default_threads, parallel_for};
pub use log::Log;
pub use optimized::extract;
pub use pipe::Pipe;
pub use process::Memory;
pub use program::{Program, ProgramKind};
pub use range::{NdRange, RangeProblem};
pub use sanitize::{Finding, FindingKind, Place, Tracked, Unwritten};
pub use settings::{Listener, Pool, Printer, Settings, SharedHost, Specialization, Tuning};
pub use source::{EXTENSIONS, FEATURES, Language, Readable, Source};
pub use stop::{Cancel, Patience};
pub use symbols::record_for_perf;
pub use timing::{Spread, Timings};
