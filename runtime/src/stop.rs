//! Stopping a launch, a build or a compile from outside: by cancelling it, or when its time is up.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::process::{PerProcess, lock, spawn};
use crate::{Error, Settings};

/// Stops the launches that carry it in their [`Settings`]. Clones are the same switch.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<CancelState>>);

#[derive(Debug, Default)]
struct CancelState {
    cancelled: bool,
    running: Vec<Arc<AtomicU32>>,
}

impl Cancel {
    /// Stops running launches and all later ones. It takes a lock, so keep it out of signal handlers.
    pub fn cancel(&self) {
        let mut state = lock(&self.0);
        state.cancelled = true;
        state.running.iter().for_each(|flag| raise(flag, Reason::Cancelled));
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).cancelled
    }
}

/// How long a caller waits for a build or a compile. The default waits for any.
#[derive(Clone, Debug, Default)]
pub struct Patience {
    /// The limit, and when it began.
    timeout: Option<(Duration, Instant)>,
    cancel: Option<Cancel>,
}

impl Patience {
    /// How often a waiting caller looks whether it has been cancelled.
    const GLANCE: Duration = Duration::from_millis(2);

    /// Starts the clock.
    pub fn starting(timeout: Option<Duration>, cancel: Option<Cancel>) -> Self {
        Self { timeout: timeout.map(|limit| (limit, Instant::now())), cancel }
    }

    pub(crate) fn new(settings: &Settings) -> Self {
        Self::starting(settings.compile_timeout, settings.cancel.clone())
    }

    /// Runs `work`, on a thread of its own if it may have to be stopped. So the caller returns at
    /// once, even from within Cranelift, and the thread [gives up](cranecl_ir::interrupt) after the
    /// step that it is in.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        if self.timeout.is_none() && self.cancel.is_none() {
            return work();
        }
        let mut wait = self.time_to_wait()?;
        let (abandoned, (sender, outcome)) = (Arc::<AtomicBool>::default(), mpsc::channel());
        let heeded = abandoned.clone();
        let body = move || {
            cranecl_ir::interrupt::heed(heeded);
            _ = sender.send(work());
        };
        spawn("cranecl-compile", body).map_err(|error| {
            Error::System(format!("cannot start a thread to compile on: {error}"))
        })?;
        loop {
            match outcome.recv_timeout(wait) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(cranecl_codegen::Error::Internal("a panic".into()).into());
                }
                Err(RecvTimeoutError::Timeout) => {
                    let give_up = |_: &Error| abandoned.store(true, Ordering::Relaxed);
                    wait = self.time_to_wait().inspect_err(give_up)?;
                }
            }
        }
    }

    fn time_to_wait(&self) -> Result<Duration, Error> {
        if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
            return Err(Error::Cancelled);
        }
        let Some((limit, begun)) = self.timeout else { return Ok(Self::GLANCE) };
        let left = limit.checked_sub(begun.elapsed()).ok_or(Error::CompileTimedOut(limit))?;
        Ok(left.min(Self::GLANCE))
    }
}

/// What a launch's stop flag holds when it is not 0.
#[derive(Clone, Copy)]
pub(crate) enum Reason {
    Cancelled = 1,
    TimedOut,
    /// Another thread of the launch has an error to report.
    Failed,
}

/// Sets a stop flag. The first reason stays.
pub(crate) fn raise(flag: &AtomicU32, reason: Reason) {
    _ = flag.compare_exchange(0, reason as u32, Ordering::Relaxed, Ordering::Relaxed);
}

/// The stop flag of one launch, wired to its settings for as long as it lives.
pub(crate) struct StopFlag<'a> {
    settings: &'a Settings,
    /// Only an interruptible launch pays for an allocation.
    shared: Option<Arc<AtomicU32>>,
    unshared: AtomicU32,
}

impl<'a> StopFlag<'a> {
    /// Starts the clock.
    pub(crate) fn arm(settings: &'a Settings) -> Result<Self, Error> {
        let shared = settings.is_interruptible().then(Arc::default);
        let this = Self { settings, shared, unshared: AtomicU32::new(0) };
        let Some(flag) = &this.shared else { return Ok(this) };
        if let Some(cancel) = &settings.cancel {
            let mut state = lock(&cancel.0);
            if state.cancelled {
                drop(state);
                return Err(Error::Cancelled);
            }
            state.running.push(flag.clone());
        }
        if let Some(deadline) = settings.timeout.and_then(|limit| Instant::now().checked_add(limit))
        {
            WATCHDOG.get().watch(deadline, flag.clone())?;
        }
        Ok(this)
    }

    pub(crate) fn flag(&self) -> &AtomicU32 {
        self.shared.as_deref().unwrap_or(&self.unshared)
    }

    /// The error of a launch that was interrupted.
    pub(crate) fn error(&self, place: Option<String>) -> Error {
        match self.settings.timeout {
            Some(limit) if self.flag().load(Ordering::Relaxed) == Reason::TimedOut as u32 => {
                Error::TimedOut { limit, place }
            }
            _ => Error::Cancelled,
        }
    }
}

impl Drop for StopFlag<'_> {
    fn drop(&mut self) {
        let Some(flag) = &self.shared else { return };
        if let Some(cancel) = &self.settings.cancel {
            lock(&cancel.0).running.retain(|other| !Arc::ptr_eq(other, flag));
        }
        if self.settings.timeout.is_some() {
            lock(&WATCHDOG.get().state).deadlines.retain(|(_, other)| !Arc::ptr_eq(other, flag));
        }
    }
}

static WATCHDOG: PerProcess<Watchdog> = PerProcess::new();

/// One thread that sleeps until the nearest deadline.
#[derive(Default)]
struct Watchdog {
    state: Mutex<WatchdogState>,
    changed: Condvar,
}

#[derive(Default)]
struct WatchdogState {
    deadlines: Vec<(Instant, Arc<AtomicU32>)>,
    /// When the thread looks next, if it has been started. A later deadline need not wake it.
    next_look: Option<Instant>,
}

impl Watchdog {
    const IDLE: Duration = Duration::from_secs(3600);

    fn watch(&'static self, deadline: Instant, flag: Arc<AtomicU32>) -> Result<(), Error> {
        let mut state = lock(&self.state);
        match state.next_look {
            Some(next_look) if next_look <= deadline => {}
            Some(_) => self.changed.notify_one(),
            None => {
                spawn("cranecl-timer", || self.run()).map_err(|error| {
                    Error::System(format!("cannot start the thread for time limits: {error}"))
                })?;
            }
        }
        state.next_look = Some(state.next_look.map_or(deadline, |look| look.min(deadline)));
        state.deadlines.push((deadline, flag));
        Ok(())
    }

    fn run(&self) {
        let mut state = lock(&self.state);
        loop {
            let now = Instant::now();
            for (_, flag) in state.deadlines.extract_if(.., |(deadline, _)| *deadline <= now) {
                raise(&flag, Reason::TimedOut);
            }
            // A look that was planned stays, so that a stream of short launches wakes us only once.
            let planned = state.next_look.filter(|&look| look > now);
            let deadlines = state.deadlines.iter().map(|&(deadline, _)| deadline);
            let next_look = deadlines.chain(planned).min().unwrap_or(now + Self::IDLE);
            state.next_look = Some(next_look);
            let woken = self.changed.wait_timeout(state, next_look - now);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}
