//! Device-side enqueue: the kernels that a launch's own kernel enqueues, and theirs in turn.
//!
//! They run one after another once that kernel has ended, each as an ordinary launch. That order
//! satisfies every enqueue flag, and all queues on the device can share one list of commands.

mod calls;
mod commands;

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use cranecl_ir::{Object, ParamKind, Space};
use smallvec::SmallVec;

use super::{Guardian, Report, Services};
use crate::argument::{Role, Words};
use crate::process::lock;
use crate::{Argument, Error, Kernel, Settings, Tracked};
pub(super) use calls::Parent;
use commands::{Commands, Handle, Job, NONE};

/// A child that took less than this to get its code found it in the cache, which counts as running.
const FINDING_CODE: Duration = Duration::from_micros(50);

/// What a launch shares with its descendants.
pub(super) struct Family<'a> {
    root: &'a Kernel,
    settings: &'a Settings,
    guardian: Option<&'a dyn Guardian>,
    /// The queues that the launch was given.
    queues: SmallVec<[u64; 4]>,
    /// The memory that a captured pointer may lead to: see [`cranecl_ir::Launch::indirect`].
    memory: Vec<(u64, Object)>,
    commands: Mutex<Commands>,
    /// The first mistake that did not stop a kernel.
    mistake: OnceLock<&'static str>,
}

impl<'a> Family<'a> {
    /// # Safety
    /// Until the drop, the promises of [`Kernel::launch_reaching`] hold for what `words` describes.
    pub(super) unsafe fn new(
        root: &'a Kernel,
        arguments: &[Argument<'_>],
        words: &Words,
        settings: &'a Settings,
        guardian: Option<&'a dyn Guardian>,
    ) -> Result<Self, Error> {
        let given = arguments.iter().filter_map(|argument| match argument {
            Argument::Queue(queue) => Some(queue.0),
            _ => None,
        });
        let queues = given.chain([settings.default_queue.0]).collect();
        let memory = reachable(root, words)?;
        let commands = Mutex::new(Commands::with_room(root.program().spare_memory()));
        let mistake = Default::default();
        Ok(Self { root, settings, guardian, queues, memory, commands, mistake })
    }

    /// The launch's own kernel, as the parent of what it enqueues.
    pub(super) fn founder(&self) -> Parent<'_> {
        Parent { family: self, event: NONE }
    }

    /// Runs every command, and adds them to the report of the launch's own kernel.
    pub(super) fn run(&self, report: &mut Report, tracked: &[Tracked<'_>]) -> Result<(), Error> {
        let (mut settings, mut compile_time) = (self.settings.clone(), Duration::ZERO);
        let started = report.started;
        while let Some(command) = self.update(Commands::take_ready) {
            let mut ran = (Instant::now(), Duration::ZERO);
            if command.has_failed {
                _ = self.mistake.set("an enqueued command waited for an event that failed");
            } else if let Some(job) = &command.job {
                let spent = started.elapsed().saturating_sub(compile_time);
                settings.timeout = self.settings.timeout.map(|limit| limit.saturating_sub(spent));
                let child = self.run_job(job, command.event, (&settings, tracked), report)?;
                if child.compile_time > FINDING_CODE {
                    compile_time += child.compile_time;
                }
                ran = (child.started, child.run_time);
            }
            self.update(|commands| commands.finish(&command, ran.0, ran.1));
            report.run_time = started.elapsed().saturating_sub(compile_time);
        }
        report.compile_time += compile_time;
        if self.update(|commands| commands.blocked()) != 0 {
            _ = self.mistake.set("an enqueued command waits for an event that never completes");
        }
        self.mistake.get().map_or(Ok(()), |mistake| Err(Error::Enqueue(mistake)))
    }

    fn run_job(
        &self,
        job: &Job,
        event: Handle,
        (settings, tracked): (&Settings, &[Tracked<'_>]),
        root: &mut Report,
    ) -> Result<Report, Error> {
        let timed_out =
            |place| Error::TimedOut { limit: self.settings.timeout.unwrap_or_default(), place };
        if settings.timeout == Some(Duration::ZERO) {
            return Err(timed_out(None));
        }
        let (range, mut words) = job.kernel.accept(&job.range, &arguments(job))?;
        words.indirect.clone_from(&self.memory);
        let (parent, profile) = (Some(Parent { family: self, event }), root.profile.as_mut());
        // SAFETY: a block takes no memory as an argument, and reaches only that of the launch, of
        // which `new` has the promise. It is checked if the launch is.
        let outcome = unsafe {
            job.kernel.run(
                range,
                words,
                settings,
                Services { parent, guardian: self.guardian, tracked, detector: None },
                profile,
            )
        };
        outcome.map_err(|error| match error {
            Error::TimedOut { place, .. } => timed_out(place),
            Error::Fault(fault) => Error::Fault(fault.enqueued_by(self.root.name()).into()),
            other => other,
        })
    }

    fn capture_profile(&self, event: Handle, address: u64) {
        let holds = |&(start, Object { size, writable }): &(u64, Object)| {
            let end = address.checked_add(size_of::<[u64; 2]>() as u64);
            writable && start <= address && end.is_some_and(|end| end <= start + size)
        };
        let is_trusted =
            !self.settings.safety.tests_accesses() && !self.settings.interpret && address != 0;
        let room = self.guardian.and_then(|it| it.room(address));
        let room = room.map(|it| {
            (
                it.contents.start,
                Object { size: it.contents.end - it.contents.start, writable: it.writable },
            )
        });
        if is_trusted || self.memory.iter().chain(&room).any(holds) {
            self.update(|commands| commands.capture_profile(event, address));
        } else {
            _ = self.mistake.set("`capture_event_profiling_info` needs 16 writable bytes");
        }
    }

    /// Uses the commands, and then writes the times that have become known.
    fn update<T>(&self, change: impl FnOnce(&mut Commands) -> T) -> T {
        let mut commands = lock(&self.commands);
        let result = change(&mut commands);
        for (address, times) in commands.profiles.drain(..) {
            let place = std::ptr::with_exposed_provenance_mut::<[u64; 2]>(address as usize);
            // SAFETY: `capture_profile` found the place in the launch's writable memory, or the
            // launch is unchecked and its caller vouches for the kernel.
            unsafe { place.write_unaligned(times.map(|time| time.as_nanos() as u64)) };
        }
        result
    }
}

/// A block's parameters are its `local` pointers, for which it has sizes, and then its captures.
fn arguments(job: &Job) -> SmallVec<[Argument<'_>; 16]> {
    let is_local = |index: usize| {
        let param = job.kernel.params().get(index);
        param.is_some_and(|param| matches!(param.kind, ParamKind::Pointer { .. }))
    };
    let arguments = job.words.iter().enumerate().map(|(index, word)| match is_local(index) {
        true => Argument::Local(u64::from_ne_bytes(*word)),
        false => Argument::Bytes(word),
    });
    arguments.collect()
}

/// A launch's arguments, stored pointers' objects and program-scope variables, with overlaps merged.
fn reachable(root: &Kernel, words: &Words) -> Result<Vec<(u64, Object)>, Error> {
    let program = root.program();
    let globals = program.module().globals.values().zip(&program.globals()?.addresses);
    let globals = globals.map(|(global, &address)| {
        (address, Object { size: global.size, writable: global.space == Space::Global })
    });
    let given = (0..words.roles.len()).filter(|&index| words.roles[index] == Role::Memory);
    let given = given.map(|index| (words.bits[index], words.objects[index]));
    let mut all: Vec<_> = given.chain(globals).chain(words.indirect.iter().copied()).collect();
    all.retain(|&(address, object)| address != 0 && object.size != 0);
    all.sort_unstable_by_key(|&(address, _)| address);
    // Safe Rust cannot pass writable memory that overlaps other memory.
    all.dedup_by(|(address, object), (start, earlier)| {
        let overlaps = *address < *start + earlier.size;
        if overlaps {
            earlier.size = earlier.size.max(*address - *start + object.size);
            earlier.writable |= object.writable;
        }
        overlaps
    });
    Ok(all)
}
