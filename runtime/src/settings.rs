//! How a launch is run. No setting changes what a correct, race-free kernel computes.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::{Cancel, DeviceQueue, Error, Safety, Wish, limits};

/// The settings of a launch. The default is unchecked, and chooses everything else.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// What is tested, and what a failed test does.
    pub safety: Safety,
    /// The most threads to use, the caller's included. One for each core if `None`.
    pub threads: Option<usize>,
    /// The parts of the strategy that are not to be chosen.
    pub strategy: Wish,
    /// Whether other strategies are timed against the first guess.
    pub tuning: Tuning,
    /// Whether to do without what only some AVX2 processors have. For tests.
    pub plain_avx2: bool,
    /// How long the kernel may run. Compiling does not count.
    pub timeout: Option<Duration>,
    /// How long a launch may spend on compiling.
    pub compile_timeout: Option<Duration>,
    /// The caller's threads, to use in place of our workers.
    pub pool: Option<Pool>,
    /// Lets another thread stop the launch, also while it compiles.
    pub cancel: Option<Cancel>,
    /// Whether to interpret the unoptimized IR: slowly, on one thread, and always checked.
    pub interpret: bool,
    /// When code is compiled for one launch's sizes and arguments.
    pub specialization: Specialization,
    /// Whether to inline only what barriers require.
    pub minimal_inlining: bool,
    /// Where `printf` writes. Standard output if `None`.
    pub printer: Option<Printer>,
    /// Who hears of what a sanitized launch finds.
    pub listener: Option<Listener>,
    /// Whether the interpreter counts what each source line does.
    pub profile: bool,
    /// What `get_default_queue` gives.
    pub default_queue: DeviceQueue,
}

/// When code is compiled for one launch's sizes and arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Specialization {
    /// When the work at hand, or the time run so far, repays the compile.
    #[default]
    Auto,
    /// Never: every launch runs the general variant, fully optimized.
    Never,
    /// At every launch, whatever it costs.
    Always,
}

/// Whether other strategies are timed against the first guess. A forced one has no rivals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tuning {
    /// Once the kernel has run long enough to repay it.
    #[default]
    Auto,
    /// Never, which makes timings repeatable.
    Off,
    /// At once, whatever it costs.
    Eager,
    /// Strategies change at random, as often as they can. For tests.
    Restless(u64),
}

/// Receives the output of `printf`, whole calls at a time, from any thread.
#[derive(Clone)]
pub struct Printer(pub Arc<PrintFunction>);

type PrintFunction = dyn Fn(&[u8]) + Send + Sync;

impl fmt::Debug for Printer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Printer")
    }
}

/// Hears of each finding of a sanitized launch, from any thread.
#[derive(Clone)]
pub struct Listener(pub Arc<dyn Fn(&crate::Finding) + Send + Sync>);

impl fmt::Debug for Listener {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Listener")
    }
}

/// Calls a job with each number below a count, in parallel, and returns when all have returned.
#[derive(Clone)]
pub struct Pool(pub Arc<PoolFunction>);

type PoolFunction = dyn Fn(usize, &(dyn Fn(usize) + Sync)) + Send + Sync;

impl fmt::Debug for Pool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Pool")
    }
}

/// Serves a kernel's host calls, from any thread. A call that panics fails its launch.
#[derive(Clone)]
pub struct SharedHost(pub Arc<dyn cranecl_ir::Host + Send>);

impl fmt::Debug for SharedHost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("SharedHost")
    }
}

impl Settings {
    /// Tests the numbers, as each launch does.
    pub fn validate(&self) -> Result<(), Error> {
        let most = limits::THREADS;
        if let Some(threads) = self.threads.filter(|threads| !(1..=most).contains(threads)) {
            let message = format!("the thread count must be from 1 to {most}, not {threads}");
            return Err(Error::Settings(message));
        }
        self.strategy.validate().map_err(Error::Settings)
    }

    pub(crate) fn is_interruptible(&self) -> bool {
        self.timeout.is_some() || self.cancel.is_some()
    }
}
