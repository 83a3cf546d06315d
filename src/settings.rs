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
        self.0.width = Some(width);
        self
    }

    /// Sets the widest registers to use: 128, 256 or 512 bits.
    pub fn vector_bits(mut self, bits: u16) -> Self {
        self.0.vector_bits = Some(bits);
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
