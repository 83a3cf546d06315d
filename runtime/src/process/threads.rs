//! Starts threads, on the cores that the whole process has.

use std::io;
use std::sync::OnceLock;
use std::thread::{self, Thread};

use super::FULL_STACK;
use super::os::{Affinity, as_guest};

/// The cores, and how many of them a quota lets the process use, as they were at the first call.
fn found() -> &'static (Affinity, usize) {
    static FOUND: OnceLock<(Affinity, usize)> = OnceLock::new();
    let count = || thread::available_parallelism().map_or(1, usize::from);
    // The work is not done under the lock, which a `fork` could leave held.
    FOUND.get().unwrap_or_else(|| {
        let all = Affinity::of_process();
        let count_there = move || {
            all.adopt();
            count()
        };
        let elsewhere = || thread::Builder::new().spawn(count_there).ok()?.join().ok();
        let usable = (!all.is_own()).then(elsewhere).flatten().unwrap_or_else(count);
        FOUND.get_or_init(|| (all, usable))
    })
}

/// How many cores the process can use, however the calling thread is pinned.
pub fn cores() -> usize {
    found().1
}

/// Starts a thread that leaves the process's signals to the host's own threads.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    let builder = thread::Builder::new().name(name.into()).stack_size(FULL_STACK);
    let affinity = found().0;
    let body = move || {
        affinity.adopt();
        body()
    };
    Ok(as_guest(|| builder.spawn(body))?.thread().clone())
}
