//! What a guarded launch may reach besides its arguments, and who is told of its mistakes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use cranecl_runtime::process::lock;
use cranecl_runtime::{self as runtime, Fate, FaultReport, Room};
use opencl_sys::CL_MEM_READ_ONLY;

use crate::context::Context;
use crate::kernel::Value;
use crate::memory::{Memory, Storage};
use crate::object::Ref;
use crate::settings;
use crate::svm::Snapshot;

/// The most places for which a process prints a warning, and likewise an error.
const MOST_NAMED: usize = 100;

pub(crate) struct Guardian<'a> {
    context: &'a Context,
    arguments: &'a [Value<Ref<Memory>>],
    /// The allocations when the launch was enqueued, if it may reach them all.
    held: Option<&'a Snapshot>,
    /// Taken when it is first needed.
    shared: OnceLock<Snapshot>,
    reports: Mutex<Vec<String>>,
}

impl<'a> Guardian<'a> {
    pub(crate) fn new(
        context: &'a Context,
        arguments: &'a [Value<Ref<Memory>>],
        held: Option<&'a Snapshot>,
    ) -> Self {
        Self { context, arguments, held, shared: OnceLock::new(), reports: Mutex::default() }
    }

    /// Gives the context's callback what has been printed. That is left until the launch has ended,
    /// so that no thread of the kernel waits for the application.
    pub(crate) fn finish(self) {
        lock(&self.reports).iter().for_each(|report| self.context.report(report));
    }
}

impl runtime::Guardian for Guardian<'_> {
    fn room(&self, address: u64) -> Option<Room> {
        let holds = |room: &Room| {
            (room.contents.start - room.spare..room.contents.end + room.spare).contains(&address)
        };
        let search = |shared: &Snapshot| {
            let last = shared
                .range(..=(address as usize).saturating_add(runtime::Memory::SPARE))
                .next_back()?;
            Some(allocated(&last.1.memory)).filter(holds)
        };
        let mut arguments = self.arguments.iter().filter_map(|value| match value {
            Value::Memory(memory) => around(memory),
            Value::Shared(allocation, _) => Some(allocated(&allocation.memory)),
            _ => None,
        });
        let shared = || search(self.shared.get_or_init(|| self.context.svm.snapshot()));
        self.held.and_then(search).or_else(shared).or_else(|| arguments.find(holds))
    }

    fn hear(&self, report: &FaultReport) {
        static NAMED: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
        let is_error = report.fate == Some(Fate::Failed);
        let message = match NAMED[usize::from(is_error)].fetch_add(1, Ordering::Relaxed) {
            ..MOST_NAMED => report.to_string(),
            MOST_NAMED if is_error => {
                "error: kernels fail at more places, which are not named".into()
            }
            MOST_NAMED => "warning: kernels stray at more places, which are not named".into(),
            _ => return,
        };
        settings::print(&message);
        lock(&self.reports).push(message);
    }
}

/// The allocation that holds a memory object.
fn around(memory: &Memory) -> Option<Room> {
    match &memory.storage {
        Storage::Own(own) => Some(allocated(own)),
        Storage::Within(parent, _) => around(parent),
        Storage::Host(host) => {
            let start = host.as_ptr().expose_provenance() as u64;
            let writable = !memory.flags.has(CL_MEM_READ_ONLY);
            Some(Room { contents: start..start + memory.size() as u64, spare: 0, writable })
        }
        Storage::Pipe(_) => None,
    }
}

fn allocated(memory: &runtime::Memory) -> Room {
    let start = memory.as_ptr().expose_provenance() as u64;
    Room {
        contents: start..start + memory.size() as u64,
        spare: runtime::Memory::SPARE as u64,
        writable: true,
    }
}

/// Whether the host owns the bytes, which may then lie in pages that cannot be written.
pub(crate) fn is_hosts(memory: &Memory) -> bool {
    memory.parent().map_or(matches!(memory.storage, Storage::Host(_)), |parent| is_hosts(parent))
}
