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
pub struct Settings(pub(crate) runtime::Settings);

/// Stops, from any thread, the launches that have it in their [`Settings`]. Clones are one switch.
#[derive(Clone, Debug, Default)]
pub struct Cancel(runtime::Cancel);

/// A way to run a kernel, read from text such as `x,width=16,bits=256` or `scalar`.
///
/// ```
/// let settings = cranecl::Settings::new().strategy("x,width=16".parse()?);
/// # Ok::<(), cranecl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy(runtime::Wish);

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

    /// Stops a launch that runs longer than this. Compiling does not count.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.0.timeout = Some(limit);
        self
    }

    /// Lets `cancel` stop the launch.
    pub fn cancel(mut self, cancel: &Cancel) -> Self {
        self.0.cancel = Some(cancel.0.clone());
        self
    }

    /// Chooses the reference interpreter, which is slow, uses one thread and always checks.
    pub fn interpret(mut self, interpret: bool) -> Self {
        self.0.interpret = interpret;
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

    /// Stops running launches and all later ones. It takes a lock, so keep it out of signal handlers.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}
