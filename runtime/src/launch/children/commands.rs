//! The commands and events that one launch makes on the device, and the order that they may run in.
//!
//! A kernel can pass any number as a handle, so each is looked up. A command without an event counts
//! toward its nearest ancestor that has one, so a kernel that enqueues itself for ever needs no
//! more memory.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::{Kernel, NdRange, limits};

/// Names an event, a wait list or a blocked command. None is used twice.
pub(super) type Handle = u64;
/// Stands for the event of the launch itself, and for an empty wait list.
pub(super) const NONE: Handle = 0;
/// The room in the queue that waiting for one event takes.
const WAIT_BYTES: usize = 32;

/// Why a command was not enqueued. The numbers are the `CLK_` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Resources = -5,
    ArgumentSize = -51,
    WaitList = -57,
    Events = -100,
    Queue = -102,
    Range = -160,
    QueueFull = -161,
}

/// A block to run.
pub(super) struct Job {
    pub(super) kernel: Kernel,
    pub(super) range: NdRange,
    /// The bytes of one word for each parameter.
    pub(super) words: Vec<[u8; 8]>,
}

pub(super) struct Command {
    /// `None` for a marker.
    pub(super) job: Option<Job>,
    /// The event that cannot complete before this command and its descendants have.
    pub(super) event: Handle,
    /// Whether it waited for an event that failed, and so must not run.
    pub(super) has_failed: bool,
    /// Whether the event is its own rather than an ancestor's.
    owns_event: bool,
    /// Its room in the queue.
    bytes: usize,
}

#[derive(Default)]
struct Event {
    references: u64,
    /// The commands, and events of descendants, that it waits for. A user event waits for its status.
    unfinished: u64,
    /// The event that waits for this one in turn. `None` for a user event.
    parent: Option<Handle>,
    has_failed: bool,
    /// The blocked commands that wait for it.
    waiters: Vec<Handle>,
    started: Option<Instant>,
    /// From the start to the command's own end, and to the end of its descendants.
    times: [Duration; 2],
    /// Where a kernel wants those times.
    profile: Option<u64>,
}

#[derive(Default)]
pub(super) struct Commands {
    ready: VecDeque<Command>,
    /// Each with the number of events that it still waits for.
    blocked: FxHashMap<Handle, (usize, Command)>,
    events: FxHashMap<Handle, Event>,
    lists: FxHashMap<Handle, Vec<Handle>>,
    last_handle: Handle,
    /// The room that commands and lists take.
    bytes: usize,
    /// Times that are known, with the addresses that they are wanted at.
    pub(super) profiles: Vec<(u64, [Duration; 2])>,
}

impl Commands {
    /// Adds an event to a wait list, or to a new one. A list is gone if that fails.
    pub(super) fn extend_list(&mut self, list: Handle, event: Handle) -> Option<Handle> {
        let mut events = self.take_list(list).ok()?;
        events.push(self.events.contains_key(&event).then_some(event)?);
        self.reserve(events.len() * WAIT_BYTES).ok()?;
        let list = self.new_handle();
        self.lists.insert(list, events);
        Some(list)
    }

    pub(super) fn take_list(&mut self, list: Handle) -> Result<Vec<Handle>, Refusal> {
        if list == NONE {
            return Ok(Vec::new());
        }
        let events = self.lists.remove(&list).ok_or(Refusal::WaitList)?;
        self.bytes -= events.len() * WAIT_BYTES;
        Ok(events)
    }

    /// Adds a command for a kernel that runs under `parent`, and gives its event if one is wanted.
    pub(super) fn push(
        &mut self,
        parent: Handle,
        job: Option<Job>,
        waits: &[Handle],
        owns_event: bool,
    ) -> Result<Handle, Refusal> {
        if !waits.iter().all(|&event| self.is_valid(event)) {
            return Err(Refusal::WaitList);
        } else if owns_event && self.events.len() >= limits::DEVICE_EVENTS {
            return Err(Refusal::Events);
        }
        let words = job.as_ref().map_or(0, |job| size_of_val(&job.words[..]));
        let bytes = size_of::<Command>() + words + waits.len() * WAIT_BYTES;
        self.reserve(bytes)?;
        self.events.entry(parent).and_modify(|parent| parent.unfinished += 1);
        let event = if owns_event { self.new_event(Some(parent)) } else { parent };
        let mut command = Command { job, event, has_failed: false, owns_event, bytes };
        let (handle, mut awaited) = (self.new_handle(), 0);
        for &event in waits {
            self.events.entry(event).and_modify(|event| {
                if event.unfinished == 0 {
                    command.has_failed |= event.has_failed;
                } else {
                    event.waiters.push(handle);
                    awaited += 1;
                }
            });
        }
        match awaited {
            0 => self.ready.push_back(command),
            _ => _ = self.blocked.insert(handle, (awaited, command)),
        }
        Ok(if owns_event { event } else { NONE })
    }

    /// The command that has been ready for longest.
    pub(super) fn take_ready(&mut self) -> Option<Command> {
        self.ready.pop_front().inspect(|command| self.bytes -= command.bytes)
    }

    pub(super) fn blocked(&self) -> usize {
        self.blocked.len()
    }

    /// Notes the end of a command, though not of those that it has enqueued.
    pub(super) fn finish(&mut self, command: &Command, started: Instant, run_time: Duration) {
        if let Some(event) = self.events.get_mut(&command.event).filter(|_| command.owns_event) {
            (event.started, event.times[0]) = (Some(started), run_time);
        }
        self.count_down(command.event, command.has_failed);
    }

    pub(super) fn create_user_event(&mut self) -> Option<Handle> {
        (self.events.len() < limits::DEVICE_EVENTS).then(|| self.new_event(None))
    }

    /// Ignores any event but a user event that has no status yet.
    pub(super) fn end_user_event(&mut self, handle: Handle, has_failed: bool) {
        if self.events.get(&handle).is_some_and(|it| it.parent.is_none() && it.unfinished != 0) {
            self.count_down(handle, has_failed);
        }
    }

    pub(super) fn is_valid(&self, handle: Handle) -> bool {
        self.events.contains_key(&handle)
    }

    pub(super) fn add_references(&mut self, handle: Handle, count: i64) {
        if let Some(event) = self.events.get_mut(&handle) {
            event.references = event.references.saturating_add_signed(count);
            self.free_if_unused(handle);
        }
    }

    /// Has the event's times put in [`Self::profiles`] once it has completed.
    pub(super) fn capture_profile(&mut self, handle: Handle, address: u64) {
        match self.events.get_mut(&handle) {
            Some(event) if event.unfinished == 0 => self.profiles.push((address, event.times)),
            Some(event) => event.profile = Some(address),
            None => {}
        }
    }

    /// Ends one thing that an event waits for, which may complete it and then its ancestors.
    fn count_down(&mut self, mut handle: Handle, mut has_failed: bool) {
        while let Some(event) = self.events.get_mut(&handle) {
            event.has_failed |= has_failed;
            event.unfinished -= 1;
            if event.unfinished != 0 {
                return;
            }
            has_failed = event.has_failed;
            event.times[1] = event.started.map_or(Duration::ZERO, |started| started.elapsed());
            self.profiles.extend(event.profile.map(|address| (address, event.times)));
            for waiter in std::mem::take(&mut event.waiters) {
                let Some((awaited, command)) = self.blocked.get_mut(&waiter) else { continue };
                command.has_failed |= has_failed;
                *awaited -= 1;
                if *awaited == 0 {
                    self.ready.extend(self.blocked.remove(&waiter).map(|(_, command)| command));
                }
            }
            let parent = event.parent.unwrap_or(NONE);
            self.free_if_unused(std::mem::replace(&mut handle, parent));
        }
    }

    fn free_if_unused(&mut self, handle: Handle) {
        let event = &self.events[&handle];
        let is_running = event.parent.is_some() && event.unfinished != 0;
        if event.references == 0 && !is_running && event.waiters.is_empty() {
            self.events.remove(&handle);
        }
    }

    fn new_event(&mut self, parent: Option<Handle>) -> Handle {
        let handle = self.new_handle();
        self.events
            .insert(handle, Event { references: 1, unfinished: 1, parent, ..Event::default() });
        handle
    }

    fn new_handle(&mut self) -> Handle {
        self.last_handle += 1;
        self.last_handle
    }

    /// An empty queue that may take at most `bytes`.
    pub(super) fn with_room(bytes: usize) -> Self {
        Self { bytes: limits::DEVICE_QUEUE_BYTES.saturating_sub(bytes), ..Self::default() }
    }

    fn reserve(&mut self, bytes: usize) -> Result<(), Refusal> {
        if self.bytes + bytes > limits::DEVICE_QUEUE_BYTES {
            return Err(Refusal::QueueFull);
        }
        self.bytes += bytes;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ends the next ready command, and gives its event and whether it failed.
    fn step(commands: &mut Commands) -> Option<(Handle, bool)> {
        let command = commands.take_ready()?;
        commands.finish(&command, Instant::now(), Duration::ZERO);
        Some((command.event, command.has_failed))
    }

    #[test]
    fn a_failure_reaches_those_who_wait_for_an_ancestor() {
        let mut commands = Commands::default();
        let gate = commands.create_user_event().unwrap();
        let parent = commands.push(NONE, None, &[], true).unwrap();
        let later = commands.push(NONE, None, &[parent, parent], true).unwrap();
        let child = commands.push(parent, None, &[gate], true).unwrap();
        assert_eq!([step(&mut commands), step(&mut commands)], [Some((parent, false)), None]);
        commands.end_user_event(gate, true);
        assert_eq!(step(&mut commands), Some((child, true)));
        assert_eq!(step(&mut commands), Some((later, true)));
        [gate, parent, later, child].into_iter().for_each(|it| commands.add_references(it, -1));
        assert_eq!((commands.events.len(), commands.blocked(), commands.bytes), (0, 0, 0));
    }

    #[test]
    fn a_full_queue_refuses_until_a_command_has_run() {
        let mut commands = Commands::default();
        commands.reserve(limits::DEVICE_QUEUE_BYTES - size_of::<Command>()).unwrap();
        assert_eq!(commands.push(NONE, None, &[], false), Ok(NONE));
        assert_eq!(commands.push(NONE, None, &[], false), Err(Refusal::QueueFull));
        step(&mut commands);
        assert_eq!(commands.push(NONE, None, &[], false), Ok(NONE));
    }
}
