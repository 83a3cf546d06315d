//! Internal to cranecl: turns one kernel of an optimized module into machine code.
//!
//! A [`Variant`] says what may be assumed about the launch. The result, a [`Compiled`], runs any
//! range of work-groups on the calling thread. This crate knows nothing of OpenCL C or of threads.

mod launch;
mod report;
mod variant;

pub use cranecl_ir::{Fault, FaultKind, Geometry, Launch, Object, Stop};
pub use launch::Compiled;
pub use report::{Error, Explanation, RegionReport, Stage};
pub use variant::{Facts, Target, Variant};

use cranecl_ir::{Kernel, Module};

/// Compiles `kernel` for this machine. `module` is linked and optimized.
pub fn compile(module: &Module, kernel: &Kernel, variant: &Variant) -> Result<Compiled, Error> {
    let _ = (module, kernel, variant);
    Err(Error::Internal("code generation is not built yet".into()))
}

/// The text of one stage of compiling `kernel` for `target`.
pub fn emit(
    module: &Module,
    kernel: &Kernel,
    variant: &Variant,
    target: &Target,
    stage: Stage,
) -> Result<String, Error> {
    let _ = (module, kernel, variant, target, stage);
    Err(Error::Internal("code generation is not built yet".into()))
}
