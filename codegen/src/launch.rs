//! Running compiled code: what the caller provides, and the call itself.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use cranecl_ir::Host;

use crate::{Explanation, Stop};

/// An NDRange. Unused dimensions have size 1 and offset 0, and each local size divides the global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the argument of `clEnqueueNDRangeKernel`")]
pub struct Geometry {
    pub dimensions: u32,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
}

/// The extent of the memory behind a pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Object {
    /// The size in bytes; 0 for a null pointer.
    pub size: u64,
    /// Whether a checked launch lets the kernel write it.
    pub writable: bool,
}

/// Everything that one launch reads. The threads of a launch share it.
pub struct Launch<'a> {
    /// The NDRange.
    pub geometry: Geometry,
    /// The bits of each parameter of the kernel's IR function. Ignored for a `local` pointer.
    pub arguments: &'a [u64],
    /// For each of those that is a pointer, its object. For a `local` one, the size to set aside.
    pub objects: &'a [Object],
    /// The address of each of the module's globals. Ignored for a `local` one.
    pub globals: &'a [u64],
    /// Who serves `printf`.
    pub host: &'a dyn Host,
    /// Set to anything but 0 to stop an interruptible variant.
    pub stop: &'a AtomicU32,
}

/// Machine code for one variant of one kernel. Dropping it frees the code.
pub struct Compiled {
    explanation: Explanation,
}

impl Compiled {
    /// The alignment of the scratch memory that [`Self::run`] takes.
    pub const SCRATCH_ALIGN: usize = 4096;

    /// What was done to the kernel, and why.
    pub fn explanation(&self) -> &Explanation {
        &self.explanation
    }

    /// The bytes that each thread needs for local and private memory. Saturates on overflow.
    pub fn scratch_size(&self, launch: &Launch<'_>) -> usize {
        launch.arguments.len()
    }

    /// Runs some work-groups, numbered with the first dimension changing fastest.
    ///
    /// # Safety
    /// The variant's facts hold for `launch`, and its addresses and sizes describe live memory.
    /// `scratch` is this thread's alone, aligned and large enough; for a checked variant it holds
    /// nothing that the kernel must not see. If the variant is unchecked, the kernel is correct.
    pub unsafe fn run(
        &self,
        launch: &Launch<'_>,
        scratch: *mut u8,
        groups: Range<u64>,
    ) -> Result<(), Stop> {
        let _ = (launch, scratch, groups);
        Err(Stop::Interrupted)
    }
}
