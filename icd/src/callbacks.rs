//! Calls the application back.
//!
//! A thread that runs a command may be one of the application's, which waits and may hold a lock
//! that the callback takes. So a callback that a command causes runs on a thread of its own. The
//! command lingers for a moment, so that the callback has usually returned when a wait ends.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use cranecl_runtime::process::{FULL_STACK, PerProcess, spawn, with_stack};

/// How long a command waits for an event's or a destructor's callback.
pub(crate) const BRIEFLY: Duration = Duration::from_millis(2);
/// How long it waits for the report of an error, which is rare.
pub(crate) const PATIENTLY: Duration = Duration::from_millis(100);

type Job = (Box<dyn FnOnce() + Send>, Sender<()>);

#[derive(Default)]
struct Courier {
    jobs: OnceLock<Option<Sender<Job>>>,
    unfinished: AtomicUsize,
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
    let ((done, is_done), earlier) =
        (mpsc::channel(), courier.unfinished.fetch_add(1, Ordering::Relaxed));
    _ = jobs.send((Box::new(callback), done));
    // An earlier callback that is still there is stuck or slow.
    if earlier == 0 {
        _ = is_done.recv_timeout(patience);
    }
}

fn start() -> Option<Sender<Job>> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let serve = move || {
        for (callback, done) in jobs {
            callback();
            COURIER.get().unfinished.fetch_sub(1, Ordering::Relaxed);
            drop(done);
        }
    };
    spawn("cranecl-callback", serve).ok().map(|_| sender)
}
