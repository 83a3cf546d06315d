//! The reference interpreter, against which every pass and packet width is judged.
//!
//! It runs a valid scalar module one work-item at a time, checks every access, and shares nothing
//! with code generation but [`crate::eval`]. A work-item is suspended at a barrier, where it
//! meets its sub-group, and now and then in a loop that reads atomic or volatile memory, as it may
//! be waiting for another of its group.

mod code;
mod group;
mod item;
mod memory;
mod standalone;

pub use standalone::{Argument, Evaluator, run_on};

use std::cell::Cell;
use std::collections::BTreeMap;

use crate::{Kernel, Launch, Module, Object, Position, Stop};
use code::Program;
use item::Machine;
use memory::Memory;

/// The bytes of one of a launch's objects. Shared objects may overlap.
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

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.operations += other.operations;
        self.bytes_read += other.bytes_read;
        self.bytes_written += other.bytes_written;
    }
}

/// [`Counts`] for each source line that ran. The columns of the keys are 0.
pub type Profile = BTreeMap<Position, Counts>;

/// Runs a whole launch on the calling thread, and adds what it did to `profile`.
///
/// `memory` gives the bytes at an address. It is asked once for each global and pointer argument
/// that is not local, null or empty.
pub fn run<'a>(
    module: &Module,
    kernel: &Kernel,
    launch: &Launch<'_>,
    memory: &dyn Fn(u64, Object) -> Bytes<'a>,
    profile: Option<&mut Profile>,
) -> Result<(), Stop> {
    let program = Program::new(module, profile.is_some());
    let mut objects = Memory::with_globals(module, launch.globals, memory)?;
    let arguments = objects.add_arguments(kernel, launch, memory)?;
    let sub_group_size = kernel.sub_group_size();
    let machine = Machine { program: &program, memory: objects, launch, sub_group_size };
    let outcome = group::run_all(&machine, kernel.function, &arguments);
    if let Some(profile) = profile {
        program.add_counts(profile);
    }
    outcome
}

/// The contents of a register.
#[derive(Clone, Copy, Debug)]
struct Word {
    bits: u64,
    origin: Origin,
}

/// The object that a pointer was derived from.
#[derive(Clone, Copy, Debug)]
enum Origin {
    /// It is no pointer, or it came from an integer or from shared memory.
    Unknown,
    Null,
    /// An index into the launch's [`Memory`].
    Shared(u32),
    /// An index into the work-item's live slots.
    Private(u32),
}

impl Word {
    const fn plain(bits: u64) -> Self {
        Self { bits, origin: Origin::Unknown }
    }
}
