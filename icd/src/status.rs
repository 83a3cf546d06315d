//! Failures, which are the specification's error codes.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};

use cranecl_runtime::process::{cores, with_stack};
use opencl_sys::*;

use crate::settings;

/// The stack that a call may take, apart from compiling and running kernels.
const CALL_STACK: usize = 192 << 10;

/// A value, or a negative `CL_` code.
pub(crate) type Result<T = ()> = std::result::Result<T, cl_int>;

/// Fails with `code` unless `rule` holds.
pub(crate) fn ensure(rule: bool, code: cl_int) -> Result {
    if rule { Ok(()) } else { Err(code) }
}

// How many calls into the driver the thread is in.
thread_local!(static DEPTH: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });

/// Runs `work` whatever the caller's stack, and turns a panic into an error and a message, so that
/// a bug of ours does not end the application.
pub(crate) fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let work = || {
        with_stack(CALL_STACK, || {
            set_up();
            apart(work)
        })
    };
    DEPTH.set(DEPTH.get() + 1);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    DEPTH.set(DEPTH.get().saturating_sub(1));
    outcome.unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let cause =
            owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no cause is known");
        settings::print(&format!("internal error: {cause}"));
        Err(CL_OUT_OF_RESOURCES)
    })
}

/// Keeps the frame of `work` off the caller's stack.
#[inline(never)]
fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// What the first call does.
fn set_up() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if IS_DONE.load(Ordering::Relaxed) || IS_DONE.swap(true, Ordering::Relaxed) {
        return;
    }
    // The cores are counted now, before the application is likely to have pinned its threads.
    cores();
    // Our own panics are reported where they are caught, so the hook is silent about them. Those of
    // a Rust program that links us in still reach its usual hook.
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let is_on_our_thread =
            std::thread::current().name().is_some_and(|it| it.starts_with("cranecl-"));
        if DEPTH.get() == 0 && !is_on_our_thread {
            usual(panic);
        }
    }));
}
