//! Launching a kernel.

use std::time::Duration;

use cranecl_runtime::{self as runtime, Safety};

use crate::{Args, Error, NdRange, Settings};

/// A kernel of a [`Program`](crate::Program). Any number of threads can launch it at once.
#[derive(Clone, Debug)]
pub struct Kernel(pub(crate) runtime::Kernel);

/// A parameter of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Param<'a>(&'a runtime::KernelParam);

/// What a launch did.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) report: runtime::Report,
    kernel: runtime::Kernel,
}

impl Kernel {
    /// The name in the source.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The parameters, in order.
    pub fn params(&self) -> impl ExactSizeIterator<Item = Param<'_>> {
        self.0.params().iter().map(Param)
    }

    /// Runs the kernel once for each work-item of `range`, and returns when all have finished.
    /// Blocks that it enqueues are part of the launch.
    ///
    /// Every access is checked. After a fault, mutable arguments hold some of the kernel's writes.
    pub fn launch<'a>(
        &self,
        range: impl Into<NdRange>,
        args: impl Args<'a>,
    ) -> Result<Report, Error> {
        self.launch_with(range, args, &Settings::new())
    }

    /// Like [`Self::launch`], with a time limit or other settings.
    pub fn launch_with<'a>(
        &self,
        range: impl Into<NdRange>,
        args: impl Args<'a>,
        settings: &Settings,
    ) -> Result<Report, Error> {
        // SAFETY: the launch is checked.
        unsafe { self.run(range.into(), &args.into_args(), settings, Safety::Checked) }
    }

    /// Like [`Self::launch_with`], without the checks on the kernel's accesses and barriers.
    ///
    /// # Safety
    /// With these arguments the kernel stays inside each of its objects, writes only what is
    /// borrowed mutably, and reaches each barrier with all of its work-group that has not returned.
    pub unsafe fn launch_unchecked<'a>(
        &self,
        range: impl Into<NdRange>,
        args: impl Args<'a>,
        settings: &Settings,
    ) -> Result<Report, Error> {
        // SAFETY: our caller vouches for the kernel.
        unsafe { self.run(range.into(), &args.into_args(), settings, Safety::Unchecked) }
    }

    /// # Safety
    /// For an unchecked launch, as for [`Self::launch_unchecked`].
    unsafe fn run(
        &self,
        range: NdRange,
        args: &[crate::Arg<'_>],
        settings: &Settings,
        safety: Safety,
    ) -> Result<Report, Error> {
        let arguments: Vec<_> = args.iter().map(crate::Arg::raw).collect();
        if args.len() == self.0.params().len() {
            self.0.params().iter().zip(args).try_for_each(|(param, arg)| arg.check_type(param))?;
        }
        let settings = runtime::Settings { safety, ..settings.0.clone() };
        // SAFETY: each buffer is a borrow of plain data that `args` holds, and is writable only if
        // that borrow is exclusive. Our caller vouches for an unchecked kernel.
        let report = unsafe { self.0.launch(&range.0?, &arguments, &settings) }?;
        Ok(Report { report, kernel: self.0.clone() })
    }
}

impl<'a> Param<'a> {
    /// The name in the source.
    pub fn name(&self) -> &'a str {
        &self.0.name
    }

    /// The type without qualifiers, such as `float4*`.
    pub fn type_name(&self) -> &'a str {
        &self.0.type_name
    }
}

impl Report {
    /// The time that this launch spent compiling. Most launches find their code ready.
    pub fn compile_time(&self) -> Duration {
        self.report.compile_time
    }

    /// The time for which the kernel ran.
    pub fn run_time(&self) -> Duration {
        self.report.run_time
    }

    /// What was vectorized and why, for people to read. The wording may change.
    pub fn explain(&self) -> String {
        self.kernel.explain(&self.report)
    }
}
