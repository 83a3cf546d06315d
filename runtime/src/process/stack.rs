//! Makes sure of the stack, which may be that of a small thread or of a fibre.

use std::cell::Cell;

use super::os::own_stack;

/// The stack that a thread usually has, and that an application's functions may count on.
pub const FULL_STACK: usize = 8 << 20;

// The ends of the thread's own stack, or of the one that it has been moved to. Zeros until known.
thread_local!(static KNOWN: Cell<(usize, usize)> = const { Cell::new((0, 0)) });

/// Runs `work` with at least `bytes` of stack. Nothing is known of a fibre's stack, so it is left.
///
/// # Panics
/// If a new stack is needed and there is no memory for it.
#[inline]
pub fn with_stack<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if has_room(bytes) {
        return work();
    }
    struct Restore((usize, usize));
    impl Drop for Restore {
        fn drop(&mut self) {
            KNOWN.set(self.0);
        }
    }
    let size = bytes + FULL_STACK;
    stacker::grow(size, || {
        let _restore = Restore(KNOWN.replace((here() - size + (64 << 10), here() + 4096)));
        work()
    })
}

fn has_room(bytes: usize) -> bool {
    if KNOWN.get().1 == 0 {
        let lowest =
            stacker::remaining_stack().map_or(usize::MAX, |left| here().wrapping_sub(left));
        KNOWN.set(own_stack().unwrap_or((lowest, usize::MAX)));
    }
    let (lowest, highest) = KNOWN.get();
    (lowest.saturating_add(bytes)..highest).contains(&here())
}

#[inline(never)]
fn here() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}
