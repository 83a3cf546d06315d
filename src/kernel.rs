//! Launching a kernel.

use cranecl_runtime::{self as runtime, Safety};

use crate::{Args, Error, NdRange, Param, Report, Settings, Stage};

/// A kernel of a [`Program`](crate::Program). Any number of threads can launch it at once.
#[derive(Clone, Debug)]
pub struct Kernel(pub(crate) runtime::Kernel);

impl Kernel {
    /// The name in the source.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The parameters, in order.
    pub fn params(&self) -> impl ExactSizeIterator<Item = Param<'_>> {
        self.0.params().iter().map(Param)
    }

    /// The bytes of its `local` variables, which each thread needs once. `local` arguments come on top.
    pub fn local_memory(&self) -> u64 {
        self.0.local_memory()
    }

    /// The bytes of private variables that one work-item has at most, in the kernel and the functions
    /// that it calls. A thread needs them for each work-item that it runs in lockstep, and for the
    /// whole group if the kernel has a barrier.
    pub fn private_memory(&self) -> u64 {
        self.0.declared_private_memory()
    }

    /// One stage of checked code for this machine, as any launch with these settings could run it.
    /// [`Report::emit`] shows the code that one launch ran.
    pub fn emit(&self, stage: Stage, settings: &Settings) -> Result<String, Error> {
        self.emit_on(None, stage, settings)
    }

    /// Like [`Self::emit`], for a target triple such as `aarch64-unknown-linux-gnu`, or for
    /// `x86-64-v3` or `x86-64-v4`.
    pub fn emit_for(
        &self,
        target: &str,
        stage: Stage,
        settings: &Settings,
    ) -> Result<String, Error> {
        runtime::Target::from_triple(target)
            .map_err(|it| runtime::Error::Settings(it.to_string()))?;
        self.emit_on(Some(target), stage, settings)
    }

    fn emit_on(
        &self,
        target: Option<&str>,
        stage: Stage,
        settings: &Settings,
    ) -> Result<String, Error> {
        let settings = runtime::Settings { safety: Safety::Checked, ..settings.0.clone() };
        stage.emit(&self.0, |stage| self.0.emit(stage, target, &settings))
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
        let params = self.0.params();
        let arguments: smallvec::SmallVec<[_; 8]> =
            args.iter().enumerate().map(|(index, arg)| arg.raw(params.get(index))).collect();
        if args.len() == params.len() {
            params.iter().zip(args).try_for_each(|(param, arg)| arg.check_type(param))?;
        }
        let safety = if settings.0.listener.is_some() { Safety::Sanitized } else { safety };
        let settings = runtime::Settings { safety, ..settings.0.clone() };
        // SAFETY: each buffer is a borrow of plain data that `args` holds, and is writable only if
        // that borrow is exclusive. Our caller vouches for an unchecked kernel.
        let report = unsafe { self.0.launch(&range.0?, &arguments, &settings) }?;
        Ok(Report { report, kernel: self.0.clone() })
    }
}
