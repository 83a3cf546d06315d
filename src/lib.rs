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

mod arg;
mod error;
pub mod experiment;
mod image;
mod kernel;
mod pipe;
mod program;
mod range;
mod settings;

pub use bytemuck;
pub use half::f16;

pub use arg::{Arg, Args, Data};
pub use error::{Error, ErrorKind, Fault, FaultKind};
pub use image::{Addressing, ChannelOrder, ChannelType, Filter, Image, ImageShape, Sampler};
pub use kernel::{Kernel, Param, Report};
pub use pipe::Pipe;
pub use program::{Program, Source};
pub use range::NdRange;
pub use settings::{Cancel, Settings, Strategy};
