//! One kernel, cut out of its program and optimized, with what a launch needs to know about it.

use cranecl_ir::analysis::{CallGraph, Does, callees, callees_first};
use cranecl_ir::{Kernel, Module, Op, ParamKind, Space, passes};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::process::shielded;
use crate::reshape::{self, Form};

/// A module with one kernel. Its globals and host calls have the ids that the program gave them.
#[derive(Clone)]
pub(crate) struct Optimized {
    pub(crate) module: Module,
    pub(crate) traits: Traits,
    pub(crate) private_bytes: u64,
}

/// What a launch needs to know of the kernel's summary.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    pub(crate) cost: f64,
    pub(crate) has_loops: bool,
    pub(crate) sees_groups: bool,
    pub(crate) cooperates: bool,
    pub(crate) has_sub_groups: bool,
    pub(crate) may_wait: bool,
    pub(crate) prefers_y: bool,
    pub(crate) sees_extent: bool,
    pub(crate) callee_sees_extent: bool,
}

impl Optimized {
    pub(crate) fn new(
        program: &Module,
        kernel: &Kernel,
        minimal_inlining: bool,
    ) -> Result<Self, Error> {
        shielded(|| {
            let mut module = extract(program, std::slice::from_ref(kernel));
            let options = passes::Options { inline_only_barriers: minimal_inlining };
            passes::optimize(&mut module, &options)
                .map_err(|error| Error::Compile(format!("error: {error}\n")))?;
            Ok(Self::of(module))
        })?
    }

    pub(crate) fn kernel(&self) -> &Kernel {
        &self.module.kernels[0]
    }

    /// The same kernel in another form.
    pub(crate) fn reshaped(&self, form: Form) -> Self {
        let mut module = self.module.clone();
        form.apply(&mut module);
        Self::of(module)
    }

    fn of(module: Module) -> Self {
        let (kernel, calls) = (&module.kernels[0], CallGraph::of_kernels(&module));
        let summary = &calls[kernel.function];
        let does = |things| summary.does.intersects(things);
        let is_local = |kind| matches!(kind, ParamKind::Pointer { space: Space::Local, .. });
        let cooperates = does(Does::BARRIER | Does::LOCAL_VARIABLE | Does::SUB_GROUPS)
            || kernel.params.iter().any(|param| is_local(param.kind));
        let sees_groups = cooperates || does(Does::GROUP_QUERY | Does::WAIT);
        let traits = Traits {
            cost: summary.cost,
            has_loops: does(Does::LOOP),
            sees_groups,
            cooperates,
            has_sub_groups: does(Does::SUB_GROUPS),
            may_wait: does(Does::WAIT),
            prefers_y: !sees_groups && reshape::prefers_y(&module.functions[kernel.function]),
            sees_extent: does(Does::EXTENT_QUERY),
            callee_sees_extent: summary.calls.iter().any(|&id| calls[id].does.contains(Does::EXTENT_QUERY)),
        };
        Self { private_bytes: summary.private_bytes, traits, module }
    }
}

/// Copies what `kernels` reach.
pub fn extract(program: &Module, kernels: &[Kernel]) -> Module {
    let mut module = Module {
        globals: program.globals.clone(),
        host_calls: program.host_calls.clone(),
        files: program.files.clone(),
        skipped_passes: program.skipped_passes.clone(),
        ..Module::default()
    };
    let roots = kernels.iter().map(|kernel| kernel.function);
    let reached = callees_first(roots, |id| callees(&program.functions[id]));
    let copy = |id| (id, module.functions.push(program.functions[id].clone()));
    let renamed: FxHashMap<_, _> = reached.expect("calls form no cycle").into_iter().map(copy).collect();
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
