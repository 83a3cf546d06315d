//! The memory that a kernel needs, and the limits on it.

use cranecl_ir::analysis::{CallGraph, Does};
use cranecl_ir::{FunctionId, Module, Space, passes};
use rustc_hash::FxHashSet;

use crate::limits::{self, Caps};

/// The memory that a kernel declares, in bytes, and whether it needs sub-groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    /// For each work-group.
    pub(crate) local: u64,
    /// For each work-item, along the costliest chain of calls.
    pub(crate) private: u64,
    pub(crate) has_sub_groups: bool,
    /// Whether the work-items of a group may all need their private memory at once.
    pub(crate) pauses: bool,
}

impl Footprint {
    fn new(module: &Module, calls: &CallGraph, kernel: FunctionId) -> Self {
        let summary = &calls[kernel];
        let mut locals = FxHashSet::default();
        if summary.does.contains(Does::LOCAL_VARIABLE) {
            locals.extend(calls.reached_from(kernel).iter().flat_map(|&id| &calls[id].locals));
        }
        Self {
            local: total(locals.into_iter().map(|&local| module.globals[local].size)),
            private: summary.private_bytes,
            pauses: summary.does.intersects(Does::PAUSE),
            has_sub_groups: summary.does.intersects(Does::SUB_GROUPS),
        }
    }
}

/// Each kernel's footprint, or a line for each limit that the module is past.
pub(crate) fn check_limits(module: &Module, caps: Caps) -> Result<Vec<Footprint>, String> {
    let mut problems = String::new();
    let mut check = |subject: &dyn Fn() -> String, memory, needed: u64, limit| {
        if needed > limit {
            let subject = subject();
            problems +=
                &format!("{subject} needs {needed} bytes of {memory}; the limit is {limit}\n");
        }
    };
    let (variables, cap) = (program_memory(module), caps.memory.unwrap_or(u64::MAX));
    let limit = limits::PROGRAM_MEMORY.min(cap);
    check(&|| "the program".into(), "constant and global memory", variables, limit);
    let calls = CallGraph::of_kernels(module);
    let footprints = module.kernels.iter().map(|kernel| {
        let footprint = Footprint::new(module, &calls, kernel.function);
        let subject = || crate::fault::subject(&kernel.name);
        check(&subject, "local memory", footprint.local, limits::LOCAL_MEMORY);
        check(&subject, "private memory", footprint.private, limits::PRIVATE_MEMORY);
        if variables <= cap {
            check(
                &subject,
                "memory in all",
                total([variables, footprint.local, footprint.private]),
                cap,
            );
        }
        footprint
    });
    let footprints = footprints.collect();
    if let Err(error) = passes::check_inlined_size(module, &calls) {
        problems += &format!("{error}\n");
    }
    if let Some(limit) = caps.size
        && let size = passes::program_size(module, &calls)
        && size > limit
    {
        problems += &format!("the program has {size} instructions; the limit is {limit}\n");
    }
    if problems.is_empty() { Ok(footprints) } else { Err(problems) }
}

/// The bytes of the program-scope variables, constant ones included.
pub(crate) fn program_memory(module: &Module) -> u64 {
    total(module.globals.values().filter(|it| it.space != Space::Local).map(|it| it.size))
}

pub(crate) fn total(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::saturating_add)
}
