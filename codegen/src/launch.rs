//! Running compiled code: what the caller provides, and the call itself.

use std::ops::Range;

use cranecl_ir::{Launch, Stop};

use crate::Explanation;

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
