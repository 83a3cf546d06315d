//! The thread that compiles code which no launch is waiting for.
//!
//! It holds no lock while it compiles, and nothing waits for it: a process may fork or exit, and a
//! program may be dropped, at any time. The child of a `fork` starts a thread of its own.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock, Weak};

use super::code::{Code, Order};
use crate::process::{PerProcess, spawn};

/// Where code arrives. It is `None` if it could not be compiled, and then the old code stays.
type Slot = OnceLock<Option<Arc<Code>>>;
type Job = (Order, Weak<Slot>);

static QUEUE: PerProcess<OnceLock<Option<Sender<Job>>>> = PerProcess::new();

/// Code that is to be compiled. Dropping every clone withdraws the order.
#[derive(Clone)]
pub(super) struct Pending {
    pub(super) order: Arc<Order>,
    slot: Arc<Slot>,
}

impl Pending {
    pub(super) fn new(order: Order) -> Self {
        Self { order: Arc::new(order), slot: Arc::default() }
    }

    /// Starts compiling, on this thread if the caller `waits` or there can be no other.
    pub(super) fn start(&self, waits: bool) {
        let job = (Order::clone(&self.order), Arc::downgrade(&self.slot));
        match (!waits).then(|| QUEUE.get().get_or_init(start_thread).as_ref()).flatten() {
            Some(queue) => queue.send(job).unwrap_or_else(|unsent| compile(unsent.0)),
            None => compile(job),
        }
    }

    /// The outcome, once there is one.
    pub(super) fn outcome(&self) -> Option<Option<Arc<Code>>> {
        self.slot.get().cloned()
    }
}

fn start_thread() -> Option<Sender<Job>> {
    let (sender, jobs) = mpsc::channel();
    spawn("cranecl-compile", move || jobs.into_iter().for_each(compile)).ok().map(|_| sender)
}

fn compile((order, slot): Job) {
    if let Some(slot) = slot.upgrade() {
        _ = slot.set(order.compile().ok().map(Arc::new));
    }
}
