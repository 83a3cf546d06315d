//! Decides which of a queue's commands runs next, and on which thread.
//!
//! A queue runs one command at a time, since a kernel uses every core by itself. Waking a thread
//! costs more than a small command does, so a thread that waits for a command runs it. Each queue
//! also has a worker, which keeps commands moving while nobody waits. While commands keep coming,
//! the worker looks for them after each short nap, and enqueueing makes no system call. Nothing
//! spins, so no core is taken from a kernel.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cranecl_runtime::process::{generation, lock, spawn};
use opencl_sys::*;

use crate::callbacks;
use crate::event::Event;
use crate::object::Ref;
use crate::pending::{Command, Pending};
use crate::status::{Result, contain};

/// How long a command that nobody waits for or flushes may lie unnoticed.
const NAP: Duration = Duration::from_micros(500);

/// What a command does. It owns every object that it needs.
pub(crate) type Work = Box<dyn FnOnce(&Event) -> Result + Send>;

/// The commands of one queue that have not ended.
#[derive(Default)]
pub(crate) struct Schedule {
    state: Mutex<State>,
    alarm: Condvar,
}

#[derive(Default)]
struct State {
    pending: Pending,
    running: Option<Ref<Event>>,
    /// The error of a command that failed in its own work, until a call has returned it.
    failure: Option<cl_int>,
    worker: Worker,
    /// The [`generation`] of the process that the worker runs in, once it has been started.
    worker_generation: Option<u32>,
    /// Whether a command has come since the worker last began a nap.
    is_lively: bool,
    is_closed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Worker {
    /// It will look for commands without being told.
    Awake,
    /// It will look within a [`NAP`].
    Napping,
    /// It must be woken, or started.
    #[default]
    Asleep,
}

impl Schedule {
    /// Adds a command. If the caller goes on to wait for it, the worker is left alone.
    pub(crate) fn push(self: &Arc<Self>, command: Command, caller_waits: bool) -> Result {
        let mut state = lock(&self.state);
        if !caller_waits && state.worker() == Worker::Asleep {
            self.rouse(&mut state)?;
        }
        state.is_lively = true;
        state.pending.push(command);
        Ok(())
    }

    /// Has the worker look for ready commands now.
    pub(crate) fn wake(self: &Arc<Self>) {
        self.delegate(lock(&self.state));
    }

    /// Has the worker look again at a command that was overtaken.
    pub(crate) fn reconsider(self: &Arc<Self>, number: u64) {
        let mut state = lock(&self.state);
        state.pending.recheck(number);
        self.delegate(state);
    }

    /// Fails once after a command has failed in its own work.
    pub(crate) fn take_failure(&self) -> Result {
        lock(&self.state).failure.take().map_or(Ok(()), Err)
    }

    /// Runs ready commands on this thread until `goal` has ended or none is ready.
    pub(crate) fn run_until(self: &Arc<Self>, goal: &Event) {
        if goal.has_ended() {
            return;
        }
        let mut state = lock(&self.state);
        while !goal.has_ended()
            && let Some(command) = state.take_ready(goal.number.load(Ordering::Relaxed), self)
        {
            drop(state);
            self.run(command);
            state = lock(&self.state);
        }
        // An application that waits for each command in turn is about to come back.
        if state.worker() != Worker::Napping || !goal.has_ended() {
            self.delegate(state);
        }
    }

    /// Some events whose end means the end of every command so far, oldest first.
    pub(crate) fn frontier(&self) -> Vec<Ref<Event>> {
        let state = lock(&self.state);
        let (pending, covers_running) = state.pending.frontier();
        state.running.iter().filter(|_| !covers_running).cloned().chain(pending).collect()
    }

    /// Lets the worker go. Commands keep their queue alive, so none is left by now.
    pub(crate) fn close(&self) {
        lock(&self.state).is_closed = true;
        self.alarm.notify_one();
    }

    /// Leaves the pending commands to the worker, or runs them if there can be no worker.
    fn delegate<'a>(self: &'a Arc<Self>, mut state: MutexGuard<'a, State>) {
        // Whoever is running a command looks for the next one.
        if state.pending.is_empty() || state.running.is_some() || self.rouse(&mut state).is_ok() {
            return;
        }
        while let Some(command) = state.take_ready(u64::MAX, self) {
            drop(state);
            self.run(command);
            state = lock(&self.state);
        }
    }

    fn rouse(self: &Arc<Self>, state: &mut State) -> Result {
        if !state.has_worker() {
            let schedule = self.clone();
            spawn("cranecl-queue", move || schedule.work()).map_err(|_| CL_OUT_OF_RESOURCES)?;
            state.worker_generation = Some(generation());
        } else if state.worker != Worker::Awake {
            self.alarm.notify_one();
        }
        state.worker = Worker::Awake;
        Ok(())
    }

    fn work(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        while !state.is_closed {
            state.worker = Worker::Awake;
            state = if let Some(command) = state.take_ready(u64::MAX, self) {
                drop(state);
                self.run(command);
                lock(&self.state)
            } else if std::mem::take(&mut state.is_lively) {
                state.worker = Worker::Napping;
                self.alarm.wait_timeout(state, NAP).unwrap_or_else(PoisonError::into_inner).0
            } else {
                state.worker = Worker::Asleep;
                self.alarm.wait(state).unwrap_or_else(PoisonError::into_inner)
            };
        }
    }

    /// Runs a command that [`State::take_ready`] gave. No lock may be held.
    fn run(&self, command: Command) {
        callbacks::deferring(|| self.run_and_tell(command));
    }

    fn run_and_tell(&self, Command { event, wait_list, work, .. }: Command) {
        let may_run = !wait_list.into_iter().any(|event| event.has_failed());
        // The work lets go of its objects before the event ends, so a release after that frees them.
        let outcome = contain(|| {
            if !may_run {
                return Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            }
            if let Some(news) = event.advance(CL_RUNNING) {
                news.spread();
            }
            work.map_or(Ok(()), |work| work(&event))
        });
        let mut state = lock(&self.state);
        state.failure = state.failure.or(outcome.err().filter(|_| may_run));
        let news = event.advance(outcome.err().unwrap_or(CL_COMPLETE));
        // The queue is free before the callbacks run, so that one of them may even wait for it.
        state.running = None;
        drop(state);
        if let Some(news) = news {
            news.spread();
        }
    }
}

impl State {
    /// The child of a `fork` has none, whatever its parent's was doing.
    fn has_worker(&self) -> bool {
        self.worker_generation == Some(generation())
    }

    fn worker(&self) -> Worker {
        if self.has_worker() { self.worker } else { Worker::Asleep }
    }

    /// Marks a ready command as running, if its number is at most `last`.
    fn take_ready(&mut self, last: u64, schedule: &Arc<Schedule>) -> Option<Command> {
        let command = self.running.is_none().then(|| self.pending.take_ready(last, schedule))??;
        self.running = Some(command.event.clone());
        Some(command)
    }
}
