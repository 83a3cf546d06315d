//! Judges the mistakes of a guarded launch: which to name, and whether the launch fails.

use std::sync::OnceLock;

use cranecl_ir::{Fault, FaultKind, Guard, Room};

use super::plan::Plan;
use crate::fault::Fate;
use crate::process::lock;
use crate::{Error, FaultReport, Kernel};

/// The owner of the memory around a guarded launch.
pub trait Guardian: Sync {
    /// The allocation around `address`, if the kernel may use it. It lives until the launch ends.
    fn room(&self, address: u64) -> Option<Room>;
    /// Hears of the first mistake at each place in a program, from any thread.
    fn hear(&self, report: &FaultReport);
}

/// The guard of one launch.
pub(super) struct Watch<'a> {
    kernel: &'a Kernel,
    guardian: Option<&'a dyn Guardian>,
    dimensions: u32,
    /// The first mistake that fails the launch.
    failure: OnceLock<FaultReport>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(
        kernel: &'a Kernel,
        guardian: Option<&'a dyn Guardian>,
        dimensions: u32,
    ) -> Self {
        Self { kernel, guardian, dimensions, failure: OnceLock::new() }
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        self.failure.into_inner().map_or(Ok(()), |report| Err(Error::Fault(report.into())))
    }
}

impl Guard for Watch<'_> {
    fn room(&self, address: u64) -> Option<Room> {
        self.guardian?.room(address)
    }

    fn note(&self, fault: Fault, tolerated: bool) {
        let fate = match tolerated {
            true => Fate::Tolerated,
            false if fault.is_write || fault.kind == FaultKind::NullPointer => Fate::Failed,
            false => Fate::ReadZero,
        };
        let program = self.kernel.program();
        let is_news = lock(program.0.mistakes.get()).insert((fault.position, fate == Fate::Failed));
        let report = || {
            FaultReport::new(fault.clone(), program.module(), self.kernel.name(), self.dimensions)
                .with_fate(fate)
        };
        if let Some(guardian) = self.guardian.filter(|_| is_news) {
            guardian.hear(&report());
        }
        if fate == Fate::Failed {
            self.failure.get_or_init(report);
        }
    }
}

/// Passes faults on to a guard, with the work-item's id changed from the plan's to the kernel's own.
pub(super) struct Planned<'a>(pub(super) &'a dyn Guard, pub(super) &'a Plan);

impl Guard for Planned<'_> {
    fn room(&self, address: u64) -> Option<Room> {
        self.0.room(address)
    }

    fn note(&self, fault: Fault, tolerated: bool) {
        self.0.note(Fault { work_item: self.1.work_item(fault.work_item), ..fault }, tolerated);
    }
}
