//! Finds the code that must run one work-item at a time.
//!
//! In lockstep, the winner of a spin lock would wait at the end of the loop for the lanes that are
//! waiting for it. So a loop whose branches depend on an atomic or volatile read is never vectorized.

use cranecl_ir::analysis::Groups;
use cranecl_ir::{Function, FunctionId, Inlining, Op, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Traits;
use crate::graph::{Graph, instructions};

type Callees = FxHashMap<FunctionId, Traits>;

/// Why `function` cannot be vectorized, if it cannot.
pub(crate) fn scalar_reason(
    function: &Function,
    graph: &Graph,
    callees: &Callees,
) -> Option<&'static str> {
    if graph.loops.is_irreducible() {
        return Some("its control flow is irreducible");
    }
    if waits(function, graph, callees) {
        return Some("a loop waits on an atomic or volatile read");
    }
    instructions(function, &graph.cfg).find_map(|value| match function.op(value) {
        Op::Call(callee, _) => callees[callee].scalar_reason,
        _ => None,
    })
}

/// Sums up a function whose callees have been summed up.
pub(super) fn traits(function: &Function, callees: &Callees) -> Traits {
    let graph = Graph::new(function);
    let mut traits = Traits {
        scalar_reason: scalar_reason(function, &graph, callees),
        has_queries: function.values.values().any(|data| matches!(data.op, Op::Query(_))),
        private_bytes: function.slots.values().map(|slot| slot.size).fold(0, u64::saturating_add),
        ..Traits::default()
    };
    let mut deepest = 0;
    for value in instructions(function, &graph.cfg) {
        traits.instructions += 1;
        traits.watches_memory |= watches_memory(function.op(value), callees);
        if let Op::Call(callee, _) = function.op(value) {
            traits.has_queries |= callees[callee].has_queries;
            deepest = deepest.max(callees[callee].private_bytes);
        }
    }
    traits.private_bytes = traits.private_bytes.saturating_add(deepest);
    traits.is_called_per_lane =
        function.inlining == Inlining::Cold && !traits.has_queries && !traits.watches_memory;
    if traits.is_called_per_lane {
        traits.scalar_reason = None;
    }
    traits
}

fn watches_memory(op: &Op, callees: &Callees) -> bool {
    match op {
        Op::Load(access, _) => access.volatile && access.space != cranecl_ir::Space::Private,
        Op::Atomic(..) | Op::CompareExchange(..) => true,
        Op::Call(callee, _) => callees[callee].watches_memory,
        _ => false,
    }
}

fn waits(function: &Function, graph: &Graph, callees: &Callees) -> bool {
    let looping = || graph.cfg.order().iter().filter(|&&block| graph.loops.block_depth(block) > 0);
    let values = || looping().flat_map(|&block| function.blocks[block].values.iter().copied());
    let mut work: Vec<Value> =
        values().filter(|&v| watches_memory(function.op(v), callees)).collect();
    if work.is_empty() {
        return false;
    }
    let mut uses = Vec::new();
    for value in values() {
        function.op(value).for_each_operand(|operand| uses.push((operand, value)));
    }
    let users = Groups::new(function.values.len(), &uses);
    let mut watched = FxHashSet::default();
    while let Some(value) = work.pop() {
        if watched.insert(value) {
            work.extend_from_slice(&users[value]);
        }
    }
    looping().any(|&block| {
        matches!(function.blocks[block].terminator, Terminator::Branch(c, ..) if watched.contains(&c))
    })
}
