//! A JIT compiler and CPU runtime for OpenCL C, on Cranelift.
//!
//! A kernel is compiled in milliseconds, vectorized across work-items and run on every core,
//! directly on the caller's slices. No OpenCL installation, LLVM or linker is needed.
//!
//! ```
//! let program = cranecl::Program::build(
//!     "kernel void saxpy(float a, global const float *x, global float *y) {
//!          size_t i = get_global_id(0);
//!          y[i] += a * x[i];
//!      }",
//! )?;
//! let x = [1.0_f32, 2.0, 3.0];
//! let mut y = [10.0_f32; 3];
//! program.kernel("saxpy")?.launch(y.len(), (2.5_f32, &x, &mut y))?;
//! assert_eq!(y, [12.5, 15.0, 17.5]);
//! # Ok::<(), cranecl::Error>(())
//! ```
//!
//! [`Kernel::launch`] is safe whatever the kernel does. Arguments are tested against the parameters
//! (see [`Arg`]), only what is borrowed mutably can be written, and a stray access gives an
//! [`Error`] that shows the source line.
//!
//! ```
//! let program = cranecl::Program::build("kernel void k(global int *out) { out[4] = 1; }")?;
//! let error = program.kernel("k")?.launch(1, (&mut [0; 4],)).unwrap_err();
//! assert_eq!(error.fault().unwrap().kind(), cranecl::FaultKind::OutOfBounds);
//! # Ok::<(), cranecl::Error>(())
//! ```
//!
//! [`Kernel::prepare`] gives a handle whose launches never compile or allocate, and
//! [`Program::function`] one for a plain function. [`Source`] limits what other people's text may
//! read and use. `docs/embedding.md` is a short guide to these.

mod arg;
mod data;
mod diagnostic;
mod error;
pub mod experiment;
mod finding;
mod image;
mod kernel;
mod memory;
mod param;
mod pipe;
mod prepared;
mod program;
mod range;
mod report;
mod settings;
mod signature;

pub use bytemuck;
pub use half::f16;

pub use arg::{Arg, Args};
pub use data::Data;
pub use diagnostic::{Diagnostic, Severity};
pub use error::{Error, ErrorKind, Fault, FaultKind};
pub use finding::Finding;
pub use image::{Addressing, ChannelOrder, ChannelType, Filter, Image, ImageShape, Sampler};
pub use kernel::Kernel;
pub use memory::{Aliased, Local};
pub use param::{AddressSpace, Field, Param, ParamKind, ScalarType};
pub use pipe::Pipe;
pub use prepared::{Function, Prepared};
pub use program::{Program, Source};
pub use range::NdRange;
pub use report::{Report, Stage};
pub use settings::{Cancel, Settings, Specialize, Strategy};
pub use signature::{ArgType, Output, Signature};

/// What [`data!`] expands to.
#[doc(hidden)]
pub mod __private {
    pub use crate::data::{Layout, Member};
}

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct Embedding;
