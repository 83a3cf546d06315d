//! Hands a launch's memory to the reference interpreter.

use std::{ptr, slice};

use cranecl_ir::interpreter::{self, Bytes, Profile};
use cranecl_ir::{Launch, Object, Stop};

use crate::Kernel;
use crate::argument::Words;
use crate::float_mode::FloatMode;

/// Interprets the kernel's unoptimized IR.
///
/// # Safety
/// The addresses and sizes of `launch`, which was made from `words`, describe live memory that no
/// other thread writes.
pub(super) unsafe fn run(
    kernel: &Kernel,
    launch: &Launch<'_>,
    words: &Words,
    profile: Option<&mut Profile>,
) -> Result<(), Stop> {
    let disjoint = words.are_disjoint();
    let memory = |address: u64, object: Object| {
        let start = ptr::with_exposed_provenance::<u8>(address as usize);
        let size = object.size as usize;
        if disjoint && !object.writable {
            // SAFETY: the memory is live, and no writable object overlaps it.
            Bytes::Fixed(unsafe { slice::from_raw_parts(start, size) })
        } else {
            // SAFETY: the memory is live, cells may overlap, and only writable objects are written.
            Bytes::Shared(unsafe { slice::from_raw_parts(start.cast(), size) })
        }
    };
    let program = kernel.program();
    let _mode = FloatMode::enter(program.0.flushes_subnormals);
    interpreter::run(program.module(), kernel.definition(), launch, &memory, profile)
}
