//! Finds the code that must run one work-item at a time.
//!
//! In lockstep, the winner of a spin lock would wait at the end of the loop for the lanes that are
//! waiting for it. So a loop whose exit depends on an atomic or volatile read is never vectorized.

use std::collections::BTreeMap;

use cranecl_ir::analysis::Groups;
use cranecl_ir::{Block, Function, FunctionId, Inlining, Op, Space, Terminator, Value};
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
        Op::Load(access, _) => access.volatile && access.space != Space::Private,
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
    let conditions = looping().filter_map(|&block| match function.blocks[block].terminator {
        Terminator::Branch(condition, ..) => Some((condition, block)),
        _ => None,
    });
    let branches = Groups::new(function.values.len(), &conditions.collect::<Vec<_>>());
    let (mut watched, mut budget) = (FxHashSet::default(), 16 * graph.cfg.order().len());
    while let Some(value) = work.pop() {
        if !watched.insert(value) {
            continue;
        }
        // What goes through private memory is not followed.
        if is_private_store(function.op(value)) {
            return true;
        }
        work.extend_from_slice(&users[value]);
        for &block in &branches[value] {
            let Some(decided) = decided_by(function, graph, block, &mut budget) else {
                return true;
            };
            work.extend(decided);
        }
    }
    false
}

fn is_private_store(op: &Op) -> bool {
    matches!(op, Op::Store(access, ..) if matches!(access.space, Space::Private | Space::Generic))
}

/// The phis and private stores between the branch of `start` and the block where its ways meet again.
/// `None` if one way leaves the loop before that, or if looking would take too long.
fn decided_by(
    function: &Function,
    graph: &Graph,
    start: Block,
    budget: &mut usize,
) -> Option<Vec<Value>> {
    let (loops, mut decided) = (&graph.loops, Vec::new());
    let id = loops.innermost(start)?;
    let mut ahead = BTreeMap::from([(loops.place(start), start)]);
    while let Some((place, block)) = ahead.pop_first() {
        if block != start || place == usize::MAX {
            decided.extend(function.phis(block));
            if ahead.is_empty() {
                break;
            }
            let values = function.blocks[block].values.iter();
            decided.extend(values.filter(|&&value| is_private_store(function.op(value))));
        }
        *budget = budget.checked_sub(1)?;
        for next in function.blocks[block].terminator.successors() {
            loops.contains(id, next).then_some(())?;
            let next_place = if next == loops.header(id) { usize::MAX } else { loops.place(next) };
            if next_place > place {
                ahead.insert(next_place, next);
            }
        }
    }
    Some(decided)
}
