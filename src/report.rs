//! What a launch did, and the code that it ran.

use std::time::Duration;

use cranecl_runtime as runtime;

use crate::{Error, Strategy};

/// What a launch did, or how a kernel was prepared.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) report: runtime::Report,
    pub(crate) kernel: runtime::Kernel,
}

/// A stage of compiling that can be shown as text. The text is for people, and may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// The IR as the front end made it.
    Ir,
    /// The IR after optimization.
    Optimized,
    /// The vectorized IR.
    Simd,
    /// Cranelift's input.
    Clif,
    /// The machine code, with its source lines.
    Asm,
}

impl Stage {
    /// Gives the text of a stage of `kernel`. `generate` is asked for those of code generation.
    pub(crate) fn emit(
        self,
        kernel: &runtime::Kernel,
        generate: impl FnOnce(runtime::Stage) -> Result<String, runtime::Error>,
    ) -> Result<String, Error> {
        Ok(match self {
            Self::Ir | Self::Optimized => kernel.ir(self == Self::Optimized),
            Self::Simd => generate(runtime::Stage::Simd),
            Self::Clif => generate(runtime::Stage::Clif),
            Self::Asm => generate(runtime::Stage::Asm),
        }?)
    }
}

impl Report {
    /// Whether this launch had to compile before it could run. Code that is compiled in the
    /// background does not count.
    pub fn compiled(&self) -> bool {
        self.report.has_compiled
    }

    /// The time that this launch spent compiling. Most launches find their code ready.
    pub fn compile_time(&self) -> Duration {
        self.report.compile_time
    }

    /// The time for which the kernel ran.
    pub fn run_time(&self) -> Duration {
        self.report.run_time
    }

    /// The most threads that took part.
    pub fn threads(&self) -> usize {
        self.report.threads
    }

    /// The strategy that ran, which [`Settings::strategy`](crate::Settings::strategy) can force.
    /// `None` if the launch was empty or interpreted.
    pub fn strategy(&self) -> Option<Strategy> {
        self.report.explanation().map(|it| Strategy(it.strategy.into()))
    }

    /// What was vectorized and why, for people to read. The wording may change.
    pub fn explain(&self) -> String {
        self.kernel.explain(&self.report)
    }

    /// One stage of the code that ran, with all that it was specialized on. The last three stages are
    /// empty if the launch was empty or interpreted.
    pub fn emit(&self, stage: Stage) -> Result<String, Error> {
        stage.emit(&self.kernel, |stage| self.kernel.emit_launched(&self.report, stage))
    }
}
