//! The reference interpreter.

use std::cell::Cell;
use std::collections::BTreeMap;

use crate::{Kernel, Launch, Module, Object, Position, Stop};

/// The bytes of one of a launch's objects. Writable objects may overlap.
#[derive(Clone, Copy)]
pub enum Bytes<'a> {
    /// Memory that nothing changes during the launch.
    Fixed(&'a [u8]),
    /// Memory that may change. The kernel writes it only if its [`Object`] is writable.
    Shared(&'a [Cell<u8>]),
}

/// What the work-items of a launch did at one place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Instructions and branches run.
    pub operations: u64,
    /// Bytes read from memory that is not private.
    pub bytes_read: u64,
    /// Bytes written to memory that is not private.
    pub bytes_written: u64,
}

/// [`Counts`] for each source line that ran. The columns of the keys are 0.
pub type Profile = BTreeMap<Position, Counts>;

/// Runs a whole launch on the calling thread.
pub fn run<'a>(
    module: &Module,
    kernel: &Kernel,
    launch: &Launch<'_>,
    memory: &dyn Fn(u64, Object) -> Bytes<'a>,
    profile: Option<&mut Profile>,
) -> Result<(), Stop> {
    let _ = (module, kernel, launch, memory, profile);
    Err(Stop::Interrupted)
}
