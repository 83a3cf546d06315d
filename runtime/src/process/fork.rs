//! Makes a `fork` wait for code generation on other threads.
//!
//! The libraries that encode instructions build their tables at first use, under a lock. A child
//! that was forked meanwhile would wait on that lock for ever.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

/// The threads that are generating code, and those that are forking.
static BUSY: AtomicU32 = AtomicU32::new(0);
static FORKING: AtomicU32 = AtomicU32::new(0);

const PAUSE: Duration = Duration::from_micros(100);
/// The tables take milliseconds, so a longer wait would only be for some huge kernel.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Runs `work` while no `fork` is under way.
pub(crate) fn between_forks<T>(work: impl FnOnce() -> T) -> T {
    struct Busy;
    impl Drop for Busy {
        fn drop(&mut self) {
            BUSY.fetch_sub(1, SeqCst);
        }
    }
    register();
    loop {
        BUSY.fetch_add(1, SeqCst);
        let busy = Busy;
        if FORKING.load(SeqCst) == 0 {
            return work();
        }
        drop(busy);
        std::thread::sleep(PAUSE);
    }
}

/// A `Once` could itself be caught half done. Registering twice does no harm.
fn register() {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    extern "C" fn before() {
        let begun = Instant::now();
        FORKING.fetch_add(1, SeqCst);
        while BUSY.load(SeqCst) > 0 && begun.elapsed() < LONGEST_WAIT {
            std::thread::sleep(PAUSE);
        }
    }
    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        BUSY.store(0, SeqCst);
        FORKING.store(0, SeqCst);
        GENERATION.fetch_add(1, SeqCst);
    }
    if !REGISTERED.load(SeqCst) {
        // SAFETY: the child's handler only touches atomics, as a child of a threaded process may.
        unsafe { super::os::on_fork([before, in_parent, in_child]) };
        REGISTERED.store(true, SeqCst);
    }
}

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// A number that differs between a process and the children of its forks.
pub fn generation() -> u32 {
    register();
    GENERATION.load(SeqCst)
}
