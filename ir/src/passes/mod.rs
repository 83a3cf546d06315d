//! The optimizer. Cranelift only selects instructions, so every optimization happens here.
//!
//! Invariants, for every pass:
//! - A race-free kernel keeps its results to the bit, NaN payloads apart, and accesses no address
//!   that it did not access before.
//! - Time is near linear, and no recursion grows with the program.
//! - A reducible function stays reducible, and only unrolling and inlining copy a barrier.
//! - A sub-group operation stays in the loops that hold it: see `convergence`.
//! - Ids of functions, globals and host calls stay as they are. Values, blocks and slots may not.
//!
//! [`optimize`] and [`specialize`] leave the form that the vectorizer expects: no call holds a
//! barrier, each loop has a preheader and one latch, and addresses end in their constant term.

mod bundle;
mod canonical;
pub(crate) mod convergence;
mod copy;
mod dead_code;
mod division;
mod fold_ranges;
mod forward_memory;
mod hoist;
mod if_convert;
mod inline;
mod loop_flags;
mod loop_form;
mod loop_memory;
mod merge_blocks;
mod narrow_phis;
pub mod partial_sums;
mod pipeline;
mod promote;
mod registry;
mod regroup;
pub mod reshape;
mod simplify;
mod subnormals;
mod thread_jumps;
mod unroll;

pub use self::canonical::canonicalize;
use self::pipeline::Pipeline;
use self::registry::Step;
pub use self::registry::{PASSES, Pass, find};
pub use self::subnormals::flush_subnormals;
pub use crate::analysis::Assumptions;
use crate::analysis::{CallGraph, Cfg, callees};
use crate::edit::Forwarding;
use crate::{Function, FunctionId, Module, Op, Type};

/// How many instructions a function may gain from calls that have to be inlined, beyond one copy
/// of the whole program.
pub const MAX_INLINED_SIZE: usize = 1_000_000;

/// Choices that change the code, but never its results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Inlines only the functions in which a work-item may have to wait for others, as at a barrier.
    pub inline_only_barriers: bool,
}

/// A program that passes [`MAX_INLINED_SIZE`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{function}` is too large: inlining its calls to functions that hold a barrier or are \
     `always_inline` would pass the limit of {MAX_INLINED_SIZE} added instructions"
)]
pub struct Error {
    /// The name of the function.
    pub function: String,
}

/// Is given the name of each pass that has run, and the function as it left it.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, &Function);

/// Finds the only error that [`optimize`] can give, without optimizing.
pub fn check_inlined_size(module: &Module, calls: &CallGraph) -> Result<(), Error> {
    let limit = MAX_INLINED_SIZE + inline::total_size(calls);
    match inline::forced_sizes(module, calls).find(|it| it.1 > limit) {
        Some((id, _)) => Err(Error { function: module.functions[id].name.clone() }),
        None => Ok(()),
    }
}

/// The number of instructions that the kernels reach, or that the largest function has after
/// mandatory inlining, whichever is greater.
pub fn program_size(module: &Module, calls: &CallGraph) -> usize {
    inline::forced_sizes(module, calls).map(|it| it.1).fold(inline::total_size(calls), usize::max)
}

/// Optimizes the kernels and what they still call afterwards. Other functions stay as they are.
pub fn optimize(module: &mut Module, options: &Options) -> Result<(), Error> {
    optimize_observed(module, options, &mut |_, _| {})
}

/// As [`optimize`], with a look at the function after each pass.
pub fn optimize_observed(
    module: &mut Module,
    options: &Options,
    observer: &mut dyn FnMut(&'static str, &Function),
) -> Result<(), Error> {
    let graph = CallGraph::of_kernels(module);
    check_inlined_size(module, &graph)?;
    convergence::protect_exits(module, &graph);
    let assumptions = Assumptions::default();
    let mut pipeline = Pipeline::new(&graph, options, &assumptions, observer);
    pipeline.inliner.keep(module.kernels.iter().map(|kernel| kernel.function));
    for &id in graph.order() {
        if !pipeline.inliner.is_absorbed(module, id) {
            with_function(module, id, |function, module| pipeline.optimize(function, module));
        }
    }
    Ok(())
}

/// Lets `edit` change one function while it reads the others.
fn with_function(module: &mut Module, id: FunctionId, edit: impl FnOnce(&mut Function, &Module)) {
    let stand_in = Function::new("", Vec::new(), Vec::new());
    let mut function = std::mem::replace(&mut module.functions[id], stand_in);
    edit(&mut function, module);
    module.functions[id] = function;
}

/// Replaces each of some `Param` and `Query` leaves with the constant that has the given bits.
pub fn substitute(function: &mut Function, constants: &[(Op, u64)]) {
    let mut forwarding = Forwarding::default();
    for (op, bits) in constants {
        let ty = match *op {
            Op::Param(index) => function.params[index as usize],
            _ => Type::I64,
        };
        let (leaf, constant) = (function.leaf(op.clone(), ty), function.constant(ty, *bits));
        forwarding.replace(leaf, constant);
    }
    forwarding.apply(function, Cfg::new(function).order());
}

/// Optimizes a copy of a kernel of the optimized `module` for the launches that meet `assumptions`.
pub fn specialize(
    function: &mut Function,
    module: &Module,
    options: &Options,
    assumptions: &Assumptions,
) {
    let known = assumptions
        .queries
        .iter()
        .filter_map(|&(query, interval)| Some((Op::Query(query), interval.as_constant()? as u64)));
    substitute(function, &known.collect::<Vec<_>>());
    let graph = CallGraph::new(module, callees(function));
    let mut observer = |_: &str, _: &Function| {};
    let mut pipeline = Pipeline::new(&graph, options, assumptions, &mut observer);
    pipeline.inliner.keep(callees(function));
    pipeline.specialize(function, module);
}

/// Replaces division by constants with multiplication and shifts. Code generation does this when it
/// has no more use for the range analysis, which understands only the division.
pub fn expand_division(function: &mut Function, assumptions: &Assumptions) {
    if division::run(function, assumptions) {
        simplify::run(function, None);
    }
}

/// Turns the private objects that are only read and written at constant offsets into SSA values.
/// The first `kept` objects stay in memory.
pub fn promote(function: &mut Function, kept: usize) {
    promote::run_after(function, kept);
}

/// Removes the instructions that nothing depends on, and leaves the blocks as they are.
pub fn remove_dead_code(function: &mut Function) {
    dead_code::run(function);
}

/// Simplifies, numbers values, and removes dead code and needless blocks. The function may have
/// been vectorized. Nothing moves to another block but by merging, and nothing is renumbered.
pub fn clean_up(function: &mut Function) {
    crate::interrupt::check();
    simplify::run(function, None);
    if merge_blocks::run(function) {
        dead_code::run(function);
    }
}
