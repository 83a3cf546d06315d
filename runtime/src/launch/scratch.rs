//! Each thread's memory for local variables, private arrays and values that cross barriers.

use std::cell::Cell;

use cranecl_codegen::Compiled;

use crate::Memory;

/// The most that a thread holds on to between launches.
const MOST_KEPT: usize = 32 << 20;

thread_local!(static SPARE: Cell<Option<Memory>> = const { Cell::new(None) });

/// Memory that goes back to its thread when dropped.
pub(super) struct Scratch(Option<Memory>);

impl Scratch {
    /// At least `size` bytes. With `clean`, those hold nothing from an earlier launch.
    pub(super) fn take(size: usize, clean: bool) -> Option<Self> {
        let spare = SPARE.try_with(Cell::take).ok().flatten().filter(|spare| spare.size() >= size);
        let memory = match spare {
            Some(mut memory) if clean => {
                memory.bytes_mut()[..size].fill(0);
                memory
            }
            Some(memory) => memory,
            None => Memory::aligned(size, Compiled::SCRATCH_ALIGN).ok()?,
        };
        Some(Self(Some(memory)))
    }

    pub(super) fn as_ptr(&self) -> *mut u8 {
        self.0.as_ref().map_or(std::ptr::null_mut(), Memory::as_ptr)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let memory = self.0.take().filter(|memory| memory.size() <= MOST_KEPT);
        // A thread that is exiting has nowhere to keep it.
        _ = SPARE.try_with(|spare| spare.set(memory));
    }
}
