//! How a launch is run.

use std::sync::Arc;
use std::time::Duration;

use cranecl_runtime as runtime;

/// How a launch is run. No setting changes what a correct, race-free kernel computes.
///
/// ```
/// # use std::time::Duration;
/// let program = cranecl::Program::build("kernel void spin(volatile global int *x) { while (!*x); }")?;
/// let settings = cranecl::Settings::new().timeout(Duration::from_millis(10));
/// let error = program.kernel("spin")?.launch_with(1, (&[0],), &settings).unwrap_err();
/// assert_eq!(error.kind(), cranecl::ErrorKind::TimedOut);
/// # Ok::<(), cranecl::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings(
    pub(crate) runtime::Settings,
    /// Whether compiling has a time limit of its own.
    bool,
);

/// Stops, from any thread, the launches that have it in their [`Settings`] and the builds that have
/// it in their [`Source`](crate::Source). Clones are one switch.
#[derive(Clone, Debug, Default)]
pub struct Cancel(pub(crate) runtime::Cancel);

/// A way to run a kernel, read from text such as `x,width=16,bits=256` or `scalar`.
///
/// ```
/// let settings = cranecl::Settings::new().strategy("x,width=16".parse()?);
/// # Ok::<(), cranecl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy(pub(crate) runtime::Wish);

/// When a kernel is compiled anew for the sizes and arguments of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Specialize {
    /// When the work at hand, or the time run so far, repays it. A short first launch gets quick code.
    #[default]
    Auto,
    /// Never: every launch runs general code, fully optimized.
    Never,
    /// At every launch that differs from the earlier ones, whatever it costs.
    Always,
}

impl std::fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::str::FromStr for Strategy {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self, crate::Error> {
        Ok(Self(text.parse().map_err(runtime::Error::Settings)?))
    }
}

impl Settings {
    /// Every core, no time limit, and widths chosen for each kernel.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most threads to use, the caller's included.
    pub fn threads(mut self, threads: usize) -> Self {
        self.0.threads = Some(threads);
        self
    }

    /// Runs launches on up to `threads` threads of the caller's own pool.
    ///
    /// `run(count, job)` should call `job` with each number below `count`, in parallel. Work that it
    /// leaves undone is done by the launching thread, as is a short launch. Only a kernel whose
    /// work-groups may wait for each other still uses cranecl's threads, which are sure to run at once.
    ///
    /// ```
    /// use rayon::prelude::*;
    ///
    /// let settings = cranecl::Settings::new().pool(rayon::current_num_threads(), |count, job| {
    ///     (0..count).into_par_iter().for_each(job)
    /// });
    /// ```
    ///
    /// The job cannot be kept beyond the call:
    ///
    /// ```compile_fail,E0521
    /// cranecl::Settings::new().pool(2, |_, job| drop(std::thread::spawn(move || job(0))));
    /// ```
    pub fn pool(
        mut self,
        threads: usize,
        run: impl Fn(usize, &(dyn Fn(usize) + Sync)) + Send + Sync + 'static,
    ) -> Self {
        self.0.pool = Some(runtime::Pool(Arc::new(run)));
        self.threads(threads)
    }

    /// Sets when code is compiled for the sizes and arguments of a launch.
    pub fn specialize(mut self, when: Specialize) -> Self {
        self.0.specialization = match when {
            Specialize::Auto => runtime::Specialization::Auto,
            Specialize::Never => runtime::Specialization::Never,
            Specialize::Always => runtime::Specialization::Always,
        };
        self
    }

    /// Sets how many work-items run in lockstep: 1, 4, 8, 16, 32 or 64.
    pub fn width(mut self, width: u8) -> Self {
        self.0.strategy.width = Some(width);
        self
    }

    /// Sets the widest registers to use: 128, 256 or 512 bits.
    pub fn vector_bits(mut self, bits: u16) -> Self {
        self.0.strategy.vector_bits = Some(bits);
        self
    }

    /// Forces a strategy, or the parts of it that are given. [`Report::explain`](crate::Report::explain)
    /// lists a kernel's strategies, and one that it cannot take gives way to the nearest.
    pub fn strategy(mut self, strategy: Strategy) -> Self {
        let limit = self.0.strategy.vector_bits;
        self.0.strategy =
            runtime::Wish { vector_bits: strategy.0.vector_bits.or(limit), ..strategy.0 };
        self
    }

    /// Whether other strategies are timed against the first guess once the kernel has run for long
    /// enough, as is the default. Without that, timings are repeatable.
    pub fn tune(mut self, tunes: bool) -> Self {
        self.0.tuning = if tunes { runtime::Tuning::Auto } else { runtime::Tuning::Off };
        self
    }

    /// Stops a launch that runs for longer than this, or that first compiles for longer than this.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.0.timeout = Some(limit);
        if !self.1 {
            self.0.compile_timeout = Some(limit);
        }
        self
    }

    /// Gives compiling another limit than that of [`Self::timeout`].
    pub fn compile_timeout(mut self, limit: Duration) -> Self {
        (self.0.compile_timeout, self.1) = (Some(limit), true);
        self
    }

    /// Lets `cancel` stop the launch, also while it compiles.
    pub fn cancel(mut self, cancel: &Cancel) -> Self {
        self.0.cancel = Some(cancel.0.clone());
        self
    }

    /// Chooses the reference interpreter, which is slow, uses one thread and always checks.
    pub fn interpret(mut self, interpret: bool) -> Self {
        self.0.interpret = interpret;
        self
    }

    /// Makes launches also look for races and uninitialized reads, and tell `hear` of each pair of
    /// places once. They go on after a finding. `docs/sanitizer.md` says what is found.
    ///
    /// ```
    /// let program = cranecl::Program::build("kernel void k(global int *sum) { *sum += 1; }")?;
    /// let (sender, findings) = std::sync::mpsc::channel();
    /// let settings = cranecl::Settings::new().sanitize(move |it| _ = sender.send(it.clone()));
    /// program.kernel("k")?.launch_with(2, (&mut [0],), &settings)?;
    /// assert!(findings.try_recv().unwrap().is_race());
    /// # Ok::<(), cranecl::Error>(())
    /// ```
    pub fn sanitize(mut self, hear: impl Fn(&crate::Finding) + Send + Sync + 'static) -> Self {
        self.0.listener =
            Some(runtime::Listener(Arc::new(move |it| hear(&crate::Finding(it.clone())))));
        self
    }

    /// Chooses the interpreter, and has it count what each line does: see [`Report::counts`](crate::Report::counts).
    pub fn count(mut self, counts: bool) -> Self {
        self.0.profile = counts;
        self.0.interpret |= counts;
        self
    }

    /// Sends the kernel's `printf` to `print`, whole calls at a time, in place of standard output.
    pub fn on_print(mut self, print: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        self.0.printer = Some(runtime::Printer(Arc::new(print)));
        self
    }
}

impl Cancel {
    /// A switch that is off.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops running launches and builds, and all later ones. It takes a lock, so keep it out of signal handlers.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}
