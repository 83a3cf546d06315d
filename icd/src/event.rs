//! Events: the status of a command, its times, and who must hear when it changes.

use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError};
use std::time::Instant;

use cranecl_runtime::process::lock;
use opencl_sys::*;

use crate::callbacks::{self, BRIEFLY};
use crate::context::Context;
use crate::info::Info;
use crate::object::{Kind, Object, Ref};
use crate::queue::Queue;
use crate::schedule::Schedule;
use crate::status::{Result, ensure};

/// The unit of [`now`], in nanoseconds.
pub(crate) const CLOCK_RESOLUTION: u64 = 1;

/// Takes the status that it waited for, or the error that came instead.
pub(crate) type Callback = Box<dyn FnOnce(&Object<Event>, cl_int) + Send>;

pub(crate) struct Event {
    pub(crate) context: Ref<Context>,
    /// `None` for a user event.
    pub(crate) queue: Option<Ref<Queue>>,
    kind: cl_command_type,
    /// Falls from `CL_SUBMITTED` to `CL_COMPLETE` or an error, and only under the lock.
    status: AtomicI32,
    listeners: Mutex<Listeners>,
    ended: Condvar,
    /// Present if the queue profiles.
    times: Option<Times>,
    /// The command's place in its queue.
    pub(crate) number: AtomicU64,
}

#[derive(Default)]
struct Listeners {
    callbacks: Vec<(cl_int, Callback)>,
    /// The queues that have a command waiting for this event.
    dependents: Vec<Arc<Schedule>>,
    /// The commands that were overtaken while they waited for this event.
    overtaken: Vec<(Arc<Schedule>, u64)>,
    has_sleepers: bool,
}

#[derive(Default)]
struct Times {
    queued: u64,
    started: AtomicU64,
    /// When the command itself ended, if that may be before what it enqueued; else 0.
    own_end: AtomicU64,
    ended: AtomicU64,
}

/// The news of a change of status. It is kept apart from the change, which is made under locks.
#[must_use]
pub(crate) struct News<'a> {
    event: &'a Ref<Event>,
    status: cl_int,
    listeners: Listeners,
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

impl Event {
    pub(crate) fn for_user(context: Ref<Context>) -> Ref<Self> {
        Self::create(context, None, CL_COMMAND_USER)
    }

    /// A command needs no flush in order to run, so it counts as submitted from the start.
    pub(crate) fn for_command(queue: Ref<Queue>, kind: cl_command_type) -> Ref<Self> {
        Self::create(queue.context.clone(), Some(queue), kind)
    }

    fn create(context: Ref<Context>, queue: Option<Ref<Queue>>, kind: cl_uint) -> Ref<Self> {
        let profiles = queue.as_ref().is_some_and(|queue| queue.profiles());
        Object::new(Self {
            context,
            queue,
            kind,
            status: AtomicI32::new(CL_SUBMITTED),
            listeners: Mutex::default(),
            ended: Condvar::new(),
            times: profiles.then(|| Times { queued: now(), ..Times::default() }),
            number: AtomicU64::new(0),
        })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.status() < CL_COMPLETE
    }

    /// Makes the command's run time count from `start`, which leaves out any compiling. `own_end`
    /// leaves out the kernels that it enqueued.
    pub(crate) fn set_span(&self, start: Instant, own_end: Option<Instant>) {
        if let Some(times) = &self.times {
            times.started.store(reading(start), Ordering::Relaxed);
            times.own_end.store(own_end.map_or(0, reading), Ordering::Relaxed);
        }
    }

    /// Has `schedule` woken when this event ends, if it has not ended.
    pub(crate) fn add_dependent(&self, schedule: &Arc<Schedule>) {
        let mut listeners = lock(&self.listeners);
        let is_known = listeners.dependents.iter().any(|other| Arc::ptr_eq(other, schedule));
        if !is_known && !self.has_ended() {
            listeners.dependents.push(schedule.clone());
        }
    }

    /// Has `schedule` look at a command again when this event ends. Says whether it will.
    pub(crate) fn add_overtaken(&self, schedule: &Arc<Schedule>, number: u64) -> bool {
        let mut listeners = lock(&self.listeners);
        let is_pending = !self.has_ended();
        listeners.overtaken.extend(is_pending.then(|| (schedule.clone(), number)));
        is_pending
    }

    /// Returns when the event has ended, and meanwhile runs the commands that lead up to it.
    pub(crate) fn wait(&self) {
        if let Some(queue) = &self.queue {
            queue.schedule.run_until(self);
        }
        if self.has_ended() {
            return;
        }
        let mut listeners = lock(&self.listeners);
        listeners.has_sleepers = true;
        let woken = self.ended.wait_while(listeners, |_| !self.has_ended());
        drop(woken.unwrap_or_else(PoisonError::into_inner));
    }

    pub(crate) fn profiling_info(&self, name: cl_profiling_info) -> Result<Info> {
        let times = self.times.as_ref().filter(|_| self.status() == CL_COMPLETE);
        let time: fn(&Times) -> u64 = match name {
            CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => |times| times.queued,
            CL_PROFILING_COMMAND_START => |times| times.started.load(Ordering::Relaxed),
            CL_PROFILING_COMMAND_END => |times| match times.own_end.load(Ordering::Relaxed) {
                0 => times.ended.load(Ordering::Relaxed),
                own_end => own_end,
            },
            CL_PROFILING_COMMAND_COMPLETE => |times| times.ended.load(Ordering::Relaxed),
            _ => return Err(CL_INVALID_VALUE),
        };
        times.map(time).map(Info::ulong).ok_or(CL_PROFILING_INFO_NOT_AVAILABLE)
    }

    fn status(&self) -> cl_int {
        self.status.load(Ordering::Acquire)
    }
}

impl Object<Event> {
    /// Moves on to `status`. Gives `None` if the event has already ended.
    pub(crate) fn advance<'a>(self: &'a Arc<Self>, status: cl_int) -> Option<News<'a>> {
        let mut listeners = lock(&self.listeners);
        if self.has_ended() {
            return None;
        }
        let due = if status <= CL_COMPLETE {
            if let Some(times) = &self.times {
                times.ended.store(now(), Ordering::Relaxed);
            }
            std::mem::take(&mut *listeners)
        } else {
            if let Some(times) = &self.times {
                times.started.store(now(), Ordering::Relaxed);
            }
            let callbacks = listeners.callbacks.extract_if(.., |(wanted, _)| *wanted >= status);
            Listeners { callbacks: callbacks.collect(), ..Listeners::default() }
        };
        self.status.store(status, Ordering::Release);
        Some(News { event: self, status, listeners: due })
    }

    pub(crate) fn set_user_status(self: &Arc<Self>, status: cl_int) -> Result {
        ensure(self.queue.is_none(), CL_INVALID_EVENT)?;
        ensure(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
        self.advance(status).ok_or(CL_INVALID_OPERATION)?.spread();
        Ok(())
    }

    pub(crate) fn add_callback(&self, wanted: cl_int, callback: Callback) -> Result {
        ensure(matches!(wanted, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE), CL_INVALID_VALUE)?;
        let mut listeners = lock(&self.listeners);
        let status = self.status();
        if status > wanted {
            listeners.callbacks.push((wanted, callback));
        } else {
            drop(listeners);
            callbacks::call(|| callback(self, reported(wanted, status)));
        }
        Ok(())
    }

    pub(crate) fn info(&self, name: cl_event_info) -> Result<Info> {
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => Info::optional_handle(self.queue.as_deref()),
            CL_EVENT_CONTEXT => Info::handle(&self.context),
            CL_EVENT_COMMAND_TYPE => Info::uint(self.kind),
            CL_EVENT_COMMAND_EXECUTION_STATUS => Info::int(self.status()),
            CL_EVENT_REFERENCE_COUNT => Info::uint(self.reference_count()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

impl News<'_> {
    /// Wakes threads and queues, and calls the application. No lock may be held.
    pub(crate) fn spread(self) {
        let Listeners { callbacks, dependents, overtaken, has_sleepers } = self.listeners;
        if has_sleepers {
            self.event.ended.notify_all();
        }
        overtaken.iter().for_each(|(schedule, number)| schedule.reconsider(*number));
        dependents.iter().for_each(Schedule::wake);
        if !callbacks.is_empty() {
            let (event, status) = (self.event.clone(), self.status);
            let call_all = move || {
                callbacks.into_iter().for_each(|(wanted, it)| it(&event, reported(wanted, status)))
            };
            callbacks::deliver(BRIEFLY, call_all);
        }
    }
}

pub(crate) fn wait_for_all(events: &[Ref<Event>]) -> Result {
    let first = events.first().ok_or(CL_INVALID_VALUE)?;
    events.iter().try_for_each(|event| first.context.ensure_same(&event.context))?;
    events.iter().for_each(|event| event.wait());
    let failed = events.iter().any(|event| event.has_failed());
    ensure(!failed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

/// The clock of both the device and the host.
pub(crate) fn now() -> u64 {
    reading(Instant::now())
}

/// The clock never reads 0, which programs take for "unset".
fn reading(time: Instant) -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    time.duration_since(*EPOCH).as_nanos() as u64 + 1
}

/// What a callback that asked for `wanted` is told when the status is `actual`.
fn reported(wanted: cl_int, actual: cl_int) -> cl_int {
    if actual < CL_COMPLETE { actual } else { wanted }
}
