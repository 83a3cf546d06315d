//! One kernel, cut out of its program and optimized, with what a launch needs to know about it.

use cranecl_ir::analysis::{CallGraph, Does, callees, callees_first};
use cranecl_ir::{Kernel, Module, Op, passes};
use rustc_hash::FxHashMap;

use crate::process::shielded;
use crate::{Error, Hooks, Log, Program};

/// The work-items of a group share something, or may wait for others.
pub(crate) const COOPERATION: Does =
    Does::BARRIER.union(Does::LOCAL_VARIABLE).union(Does::SUB_GROUPS).union(Does::WAIT);

/// A module with one kernel. Its globals and host calls have the ids that the program gave them.
pub(crate) struct Optimized {
    pub(crate) module: Module,
    pub(crate) hooks: Hooks,
    /// What the kernel does. A `local` argument counts as a variable.
    pub(crate) does: Does,
    /// What the functions that it calls do.
    pub(crate) callees_do: Does,
    /// See [`Summary`](cranecl_ir::analysis::Summary).
    pub(crate) cost: f64,
    pub(crate) private_bytes: u64,
    /// See [`may_prefer_y`](passes::reshape::may_prefer_y).
    pub(crate) may_prefer_y: bool,
    /// Whether it has float sums that may be split, and that are worth it.
    pub(crate) has_long_sums: bool,
}

impl Optimized {
    pub(crate) fn new(
        program: &Program,
        kernel: &Kernel,
        minimal_inlining: bool,
    ) -> Result<Self, Error> {
        shielded(|| {
            let mut module = extract(program.module(), std::slice::from_ref(kernel));
            let options = passes::Options { inline_only_barriers: minimal_inlining };
            passes::optimize(&mut module, &options)
                .map_err(|error| Error::Compile(Log::error(error)))?;
            let mut hooks = program.0.hooks.clone();
            hooks.keeps_lines |= crate::symbols::are_recorded();
            Ok(Self::of(module, hooks))
        })?
    }

    /// Whether it can tell how its work-items are grouped.
    pub(crate) fn sees_groups(&self) -> bool {
        self.does.intersects(COOPERATION.union(Does::GROUP_QUERY))
    }

    /// Whether it has local or private memory, in which it could find what was there before.
    pub(crate) fn has_own_memory(&self) -> bool {
        self.private_bytes > 0 || self.does.intersects(COOPERATION)
    }

    fn of(module: Module, hooks: Hooks) -> Self {
        let (kernel, calls) = (&module.kernels[0], CallGraph::of_kernels(&module));
        let summary = &calls[kernel.function];
        // The sanitizer's history of a group is shared as local memory is.
        let is_instrumented =
            module.host_calls.values().any(|it| it.name == cranecl_ir::sanitize::EVENT);
        let has_local = is_instrumented || kernel.params.iter().any(|param| param.kind.is_local());
        Self {
            does: summary.does | if has_local { Does::LOCAL_VARIABLE } else { Does::empty() },
            callees_do: summary.calls.iter().map(|&callee| calls[callee].does).collect(),
            cost: summary.cost,
            private_bytes: summary.private_bytes,
            may_prefer_y: passes::reshape::may_prefer_y(&module.functions[kernel.function]),
            has_long_sums: module.reassociates
                && passes::partial_sums::split_sums(&mut module.functions[kernel.function].clone()),
            module,
            hooks,
        }
    }
}

/// Copies what `kernels` reach.
pub fn extract(program: &Module, kernels: &[Kernel]) -> Module {
    let mut module = Module {
        globals: program.globals.clone(),
        host_calls: program.host_calls.clone(),
        files: program.files.clone(),
        skipped_passes: program.skipped_passes.clone(),
        flushes_subnormals: program.flushes_subnormals,
        reassociates: program.reassociates,
        ..Module::default()
    };
    let roots = kernels.iter().map(|kernel| kernel.function);
    let reached = callees_first(roots, |id| callees(&program.functions[id]));
    let copy = |id| (id, module.functions.push(program.functions[id].clone()));
    let renamed: FxHashMap<_, _> =
        reached.expect("calls form no cycle").into_iter().map(copy).collect();
    for kernel in kernels {
        module.kernels.push(Kernel { function: renamed[&kernel.function], ..kernel.clone() });
    }
    for value in module.functions.values_mut().flat_map(|function| function.values.values_mut()) {
        if let Op::Call(callee, _) = &mut value.op {
            *callee = renamed.get(callee).copied().unwrap_or(*callee);
        }
    }
    module
}
