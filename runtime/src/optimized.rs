//! One kernel, cut out of its program and optimized, with what a launch needs to know about it.

use cranecl_ir::analysis::{Cfg, Dominators, Loops};
use cranecl_ir::{Function, FunctionId, Kernel, Module, Op, ParamKind, Query, Space, Value};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::process::shielded;
use crate::reshape::{self, EXTENT, Form};
use crate::survey::Survey;
use cranecl_ir::passes;

/// A module with one kernel. Its globals and host calls have the ids that the program gave them.
#[derive(Clone)]
pub(crate) struct Optimized {
    pub(crate) module: Module,
    pub(crate) traits: Traits,
}

/// What a function and its callees do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    /// A guess at the instructions that one work-item runs.
    pub(crate) cost: f64,
    pub(crate) has_loops: bool,
    /// Whether it can tell how work-items are grouped.
    pub(crate) sees_groups: bool,
    /// Whether the work-items of a group share local memory or meet at a barrier.
    pub(crate) cooperates: bool,
    /// Whether it asks about its sub-group, or works with it.
    pub(crate) has_sub_groups: bool,
    /// Whether it reads memory that another work-item may be changing.
    pub(crate) watches_memory: bool,
    /// Whether it does so in a loop, which may be waiting for the rest of its group.
    pub(crate) may_wait: bool,
    /// Whether its accesses are contiguous along y rather than x.
    pub(crate) prefers_y: bool,
    /// Whether it asks for one of [`EXTENT`].
    pub(crate) sees_extent: bool,
    /// Whether a callee does.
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
            let traits = Traits::of_kernel(&module);
            Ok(Self { module, traits })
        })?
    }

    pub(crate) fn kernel(&self) -> &Kernel {
        &self.module.kernels[0]
    }

    /// The same kernel in another form.
    pub(crate) fn reshaped(&self, form: Form) -> Self {
        let mut module = self.module.clone();
        form.apply(&mut module);
        Self { traits: Traits::of_kernel(&module), module }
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
    let (mut survey, mut renamed) = (Survey::new(program), FxHashMap::default());
    for kernel in kernels {
        for function in survey.reach(kernel.function) {
            let copy = || module.functions.push(program.functions[function].clone());
            renamed.entry(function).or_insert_with(copy);
        }
        module.kernels.push(Kernel { function: renamed[&kernel.function], ..kernel.clone() });
    }
    for value in module.functions.values_mut().flat_map(|function| function.values.values_mut()) {
        if let Op::Call(callee, _) = &mut value.op {
            *callee = renamed.get(callee).copied().unwrap_or(*callee);
        }
    }
    module
}

impl Traits {
    fn of_kernel(module: &Module) -> Self {
        let kernel = &module.kernels[0];
        let mut known = FxHashMap::default();
        for function in Survey::new(module).reach(kernel.function) {
            known.insert(function, Self::of(module, &module.functions[function], &known));
        }
        let mut traits = known[&kernel.function];
        let is_local = |kind| matches!(kind, ParamKind::Pointer { space: Space::Local, .. });
        traits.cooperates |= kernel.params.iter().any(|param| is_local(param.kind));
        traits.cooperates |= traits.has_sub_groups;
        traits.sees_groups |= traits.cooperates;
        traits.prefers_y =
            !traits.sees_groups && reshape::prefers_y(&module.functions[kernel.function]);
        traits
    }

    fn of(module: &Module, function: &Function, callees: &FxHashMap<FunctionId, Self>) -> Self {
        /// Guesses at how often a block runs, by the depth of its loop.
        const REPEATS: [f64; 4] = [1.0, 64.0, 1024.0, 4096.0];
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let mut traits = Self { has_loops: loops.is_irreducible(), ..Self::default() };
        for &block in cfg.order() {
            let data = &function.blocks[block];
            let (mut cost, mut watches_memory) = (1.0 + data.values.len() as f64, false);
            for &value in &data.values {
                let op = function.op(value);
                op.for_each_operand(|operand| traits.note_operand(module, function, operand));
                match op {
                    Op::Barrier => traits.cooperates = true,
                    Op::SubGroup(..) => traits.has_sub_groups = true,
                    Op::Call(callee, _) => {
                        let callee = callees.get(callee).copied().unwrap_or_default();
                        traits.sees_groups |= callee.sees_groups;
                        traits.cooperates |= callee.cooperates;
                        traits.sees_extent |= callee.sees_extent;
                        traits.callee_sees_extent |= callee.sees_extent;
                        traits.has_loops |= callee.has_loops && !data.cold;
                        traits.has_sub_groups |= callee.has_sub_groups;
                        traits.may_wait |= callee.may_wait;
                        watches_memory |= callee.watches_memory;
                        cost += callee.cost;
                    }
                    _ => watches_memory |= op.watches_memory(),
                }
            }
            traits.watches_memory |= watches_memory;
            traits.may_wait |=
                watches_memory && (loops.block_depth(block) > 0 || loops.is_irreducible());
            for &operand in data.terminator.operands() {
                traits.note_operand(module, function, operand);
            }
            if !data.cold {
                let depth = (loops.block_depth(block) as usize).min(REPEATS.len() - 1);
                traits.has_loops |= depth > 0;
                traits.cost = (traits.cost + cost * REPEATS[depth]).min(1e12);
            }
        }
        traits
    }

    fn note_operand(&mut self, module: &Module, function: &Function, operand: Value) {
        match *function.op(operand) {
            Op::Query(query) if EXTENT.contains(&query) => self.sees_extent = true,
            Op::Query(
                Query::GlobalId(_) | Query::GlobalSize(_) | Query::GlobalOffset(_) | Query::WorkDim,
            ) => {}
            ref query @ Op::Query(_) if query.involves_sub_group() => self.has_sub_groups = true,
            Op::Query(_) => self.sees_groups = true,
            Op::Global(global) => self.cooperates |= module.globals[global].space == Space::Local,
            _ => {}
        }
    }
}
