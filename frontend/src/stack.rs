//! Lets the checker and the lowering recurse over the user's code on a caller's small stack.

/// What one level of recursion may use, with the walks over types and templates that it starts.
const RED_ZONE_BYTES: usize = if cfg!(debug_assertions) { 512 << 10 } else { 128 << 10 };
const SEGMENT_BYTES: usize = 4 << 20;

/// Runs `work`, on a new stack segment if this one is nearly used up. Every stage passes here at
/// each construct, so this is also where an abandoned build ends.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    cranecl_ir::interrupt::check();
    stacker::maybe_grow(RED_ZONE_BYTES, SEGMENT_BYTES, work)
}
