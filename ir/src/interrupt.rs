//! Lets a thread give up a build or a compile that nobody is waiting for any more.
//!
//! Each stage calls [`check`] between its steps. That unwinds the thread, as no stage holds anything
//! but memory. Where panics abort, the work runs to its end instead.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local!(static ABANDONED: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() });

/// Makes this thread heed `abandoned` for the rest of its life.
pub fn heed(abandoned: Arc<AtomicBool>) {
    ABANDONED.with(|own| _ = own.set(abandoned));
}

/// Unwinds, without a message, if this thread's work has been abandoned.
#[inline]
pub fn check() {
    let is_set =
        |own: &OnceCell<Arc<AtomicBool>>| own.get().is_some_and(|it| it.load(Ordering::Relaxed));
    if cfg!(panic = "unwind") && ABANDONED.try_with(is_set) == Ok(true) {
        std::panic::resume_unwind(Box::new("the work was abandoned"));
    }
}
