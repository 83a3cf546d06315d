//! Finds the loops in which a work-item may be waiting for another.
//!
//! Those are the loops whose exit depends on an atomic or volatile read. In lockstep, the winner of
//! a spin lock would wait at the end of such a loop for the lanes that are waiting for it.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{CallGraph, Does, Graph, Groups, Loop};
use crate::{Block, Condition, ConvertOp, Function, Op, Space, Terminator, Value};

/// How the loops of a function depend on other work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waiting {
    /// Not at all.
    Never,
    /// One may repeat a compare-and-exchange, but then another work-item has made progress.
    Retries,
    /// One may not end until another work-item has run.
    Waits,
}

/// Judges the loops of `function` itself.
pub fn waiting(function: &Function, graph: &Graph, callees: &CallGraph) -> Waiting {
    if !waits(function, graph, callees, false) {
        Waiting::Never
    } else if !waits(function, graph, callees, true) {
        Waiting::Retries
    } else {
        Waiting::Waits
    }
}

/// Whether a loop is the usual retry of a compare-and-exchange: it expects the value that it last
/// read, and ends when it finds that value. Some lane succeeds each time, so none waits for another.
fn is_retry(function: &Function, graph: &Graph, id: Loop) -> bool {
    const MAX_BLOCKS: usize = 16;
    let (loops, blocks) = (&graph.loops, graph.loops.blocks(id));
    let is_seen = |value| was_seen(function, graph, id, value, 4);
    let exchanges = |&block: &Block| {
        let mut ops = function.blocks[block].values.iter().map(|&value| function.op(value));
        ops.any(|op| matches!(*op, Op::CompareExchange(_, _, expected, _) if is_seen(expected)))
            && loops.latches(id, &graph.cfg).all(|latch| graph.dominators.dominates(block, latch))
    };
    let leaves = |&block: &Block| match function.blocks[block].terminator {
        Terminator::Branch(condition, taken, other) => {
            use Condition::{Eq, FEq, FNe, Ne};
            loops.contains(id, taken) != loops.contains(id, other)
                && matches!(*function.op(condition),
                    Op::Compare(Eq | Ne | FEq | FNe, a, b) if is_seen(a) && is_seen(b))
        }
        _ => false,
    };
    blocks.len() <= MAX_BLOCKS && blocks.iter().any(exchanges) && blocks.iter().any(leaves)
}

/// Whether `value` is something that a loop read from memory, unchanged.
fn was_seen(function: &Function, graph: &Graph, id: Loop, value: Value, depth: u8) -> bool {
    let is_inside = |block| graph.loops.contains(id, block);
    let from = |value| depth > 0 && was_seen(function, graph, id, value, depth - 1);
    graph.definitions.block(value).is_some_and(is_inside)
        && match *function.op(value) {
            Op::Load(..) | Op::CompareExchange(..) => true,
            Op::Convert(ConvertOp::Bitcast, a) => from(a),
            Op::Select(_, a, b) => from(a) || from(b),
            Op::Phi(ref edges) => edges.iter().any(|edge| is_inside(edge.0) && from(edge.1)),
            _ => false,
        }
}

/// Whether the exit of some loop may depend on an atomic or volatile read. With `allows_retries`,
/// the branches of retry loops do not count.
fn waits(function: &Function, graph: &Graph, callees: &CallGraph, allows_retries: bool) -> bool {
    let watches = |value: &Value| callees.does(function.op(*value)).contains(Does::WATCH);
    if graph.loops.is_irreducible() {
        // A cycle with several entries is no loop, so anything may lie in one.
        return graph.cfg.order().iter().flat_map(|&it| &function.blocks[it].values).any(watches);
    }
    let looping = || graph.cfg.order().iter().filter(|&&block| graph.loops.block_depth(block) > 0);
    let values = || looping().flat_map(|&block| function.blocks[block].values.iter().copied());
    let mut work: Vec<Value> = values().filter(watches).collect();
    if work.is_empty() {
        return false;
    }
    let mut uses = Vec::new();
    for value in values() {
        function.op(value).for_each_operand(|operand| uses.push((operand, value)));
    }
    let users = Groups::new(function.values.len(), &uses);
    let retries =
        |block| graph.loops.innermost(block).is_some_and(|id| is_retry(function, graph, id));
    let deciding = looping().filter(|&&block| !(allows_retries && retries(block)));
    let conditions = deciding.filter_map(|&block| match function.blocks[block].terminator {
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
