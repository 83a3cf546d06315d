//! Calls the application back.
//!
//! A thread that runs a command may be one of the application's, which waits and may hold a lock
//! that the callback takes. So a callback that a command causes runs on a thread of its own. The
//! command lingers for a moment, so that the callback has usually returned when a wait ends.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use cranecl_runtime::process::{FULL_STACK, PerProcess, spawn, with_stack};

/// How long a command waits for an event's or a destructor's callback.
pub(crate) const BRIEFLY: Duration = Duration::from_millis(2);
/// How long it waits for a callback to start, and for the report of an error, which is rare.
pub(crate) const PATIENTLY: Duration = Duration::from_millis(100);

/// A callback, and a channel that gets a message when it starts and is closed when it returns.
type Job = (Box<dyn FnOnce() + Send>, Sender<()>);

#[derive(Default)]
struct Courier {
    jobs: OnceLock<Option<Sender<Job>>>,
    /// Whether a callback has outlasted its command's patience, and is still running.
    is_stuck: AtomicBool,
}

static COURIER: PerProcess<Courier> = PerProcess::new();

thread_local!(static IS_IN_COMMAND: Cell<bool> = const { Cell::new(false) });

/// Runs `command`, whose callbacks go to the other thread.
pub(crate) fn deferring(command: impl FnOnce()) {
    let outer = IS_IN_COMMAND.replace(true);
    command();
    IS_IN_COMMAND.set(outer);
}

/// Runs a function of the application's on this thread.
pub(crate) fn call<T>(function: impl FnOnce() -> T) -> T {
    with_stack(FULL_STACK - (256 << 10), function)
}

/// Calls `callback`, on the other thread if this one is running a command.
pub(crate) fn deliver(patience: Duration, callback: impl FnOnce() + Send + 'static) {
    let courier = COURIER.get();
    let Some(jobs) =
        IS_IN_COMMAND.get().then(|| courier.jobs.get_or_init(start).as_ref()).flatten()
    else {
        return call(callback);
    };
    let (progress, news) = mpsc::channel();
    _ = jobs.send((Box::new(callback), progress));
    if !courier.is_stuck.load(Ordering::Relaxed) {
        let is_late = |limit| news.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
        courier.is_stuck.fetch_or(is_late(PATIENTLY) || is_late(patience), Ordering::Relaxed);
    }
}

fn start() -> Option<Sender<Job>> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let serve = move || {
        for (callback, progress) in jobs {
            _ = progress.send(());
            callback();
            COURIER.get().is_stuck.store(false, Ordering::Relaxed);
        }
    };
    spawn("cranecl-callback", serve).ok().map(|_| sender)
}
