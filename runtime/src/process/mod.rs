//! The operating system, and living in someone else's process: memory, threads, forks, small stacks
//! and panics. Only `os` differs between systems.

mod fork;
mod memory;
mod os;
mod stack;
mod threads;

use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use fork::between_forks;
pub use fork::generation;
pub use memory::Memory;
pub use os::{Processor, flush_c_output, memory_limit, processor};
pub use stack::{FULL_STACK, with_stack};
pub use threads::{cores, spawn};

use crate::Error;
use crate::float_mode::FloatMode;

/// A value that owns threads or locks, neither of which survives a `fork`.
///
/// A child leaks its parent's value without touching it.
pub struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    owns: PhantomData<T>,
}

impl<T: Default + Send + Sync> PerProcess<T> {
    /// A value that is made at its first use.
    #[allow(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    /// This process's value.
    pub fn get(&self) -> &T {
        let generation = generation();
        loop {
            let current = self.current.load(Ordering::Acquire);
            // SAFETY: the pointer is null or comes from a box that only our drop frees.
            if let Some((owner, value)) = unsafe { current.as_ref() }
                && *owner == generation
            {
                return value;
            }
            let fresh = Box::into_raw(Box::new((generation, T::default())));
            let (success, failure) = (Ordering::AcqRel, Ordering::Acquire);
            if self.current.compare_exchange(current, fresh, success, failure).is_err() {
                // SAFETY: no other thread has seen the box.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let current = *self.current.get_mut();
        // SAFETY: the pointer is null or comes from a box, of which no borrow is left.
        unsafe {
            if current.as_ref().is_some_and(|(owner, _)| *owner == generation()) {
                drop(Box::from_raw(current));
            }
        }
    }
}

/// Takes a lock whose data is sound even if a holder panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a part of the compiler whatever the caller's stack and floating-point mode, and turns a
/// panic into an error.
pub(crate) fn shielded<T>(stage: impl FnOnce() -> T) -> Result<T, Error> {
    let _mode = FloatMode::enter(false);
    let run = || with_stack(1 << 20, stage);
    panic::catch_unwind(AssertUnwindSafe(run)).map_err(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        cranecl_codegen::Error::Internal(message.into()).into()
    })
}
