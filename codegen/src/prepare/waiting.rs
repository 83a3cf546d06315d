//! Finds the code that must run one work-item at a time.
//!
//! In lockstep, the winner of a spin lock would wait at the end of the loop for the lanes that are
//! waiting for it. So a loop whose exit depends on an atomic or volatile read is never vectorized.
//! A kernel that uses sub-groups loses far more by that, so there a lock-free retry is let through.

use std::collections::BTreeMap;

use cranecl_ir::analysis::{Graph, Groups, Loop};
use cranecl_ir::edit::instructions;
use cranecl_ir::{
    AtomicOp, Block, Condition, ConvertOp, Function, FunctionId, Inlining, Op, Space, Terminator,
    Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Traits;

pub(crate) type Callees = FxHashMap<FunctionId, Traits>;

/// Memory that is read, and left as it is, while another work-item may change it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Polled {
    #[default]
    Nothing,
    Global,
    /// Only the work-item's own group can change it.
    Local,
}

/// Why `function` cannot be vectorized, if it cannot.
pub(crate) fn scalar_reason(
    function: &Function,
    graph: &Graph,
    callees: &Callees,
    allows_retries: bool,
) -> Option<&'static str> {
    if graph.loops.is_irreducible() {
        return Some("its control flow is irreducible");
    }
    if waits(function, graph, callees, allows_retries) {
        return Some("a loop waits on an atomic or volatile read");
    }
    instructions(function, &graph.cfg).find_map(|value| match function.op(value) {
        Op::Call(callee, _) => callees[callee].scalar_reason,
        _ => None,
    })
}

/// Whether a kernel without sub-group operations has to run in turns, because a loop may be waiting
/// for a later work-item of its group. With barriers, one that polls global memory is taken to wait
/// for other groups, and the rest of the kernel keeps its packets.
pub(crate) fn spins(kernel: &Function, callees: &Callees) -> bool {
    let graph = Graph::new(kernel);
    let ops = || instructions(kernel, &graph.cfg).map(|value| kernel.op(value));
    let mut most = Polled::Nothing;
    for &block in graph.cfg.order() {
        let Some(id) = graph.loops.innermost(block) else { continue };
        let is_fixed = |address| {
            graph.definitions.block(address).is_none_or(|at| !graph.loops.contains(id, at))
        };
        let ops = kernel.blocks[block].values.iter().map(|&value| kernel.op(value));
        let fixed = ops.filter(|op| op.access().is_none_or(|(_, address)| is_fixed(address)));
        let found = fixed.map(|op| polled(kernel, op, callees)).max().unwrap_or_default();
        if found > most && !is_retry(kernel, &graph, id) {
            most = found;
        }
    }
    let has_barriers = ops().any(|op| *op == Op::Barrier);
    most >= if has_barriers { Polled::Local } else { Polled::Global }
        && waits(kernel, &graph, callees, true)
        // A loop in a helper cannot yield, and might wait for a work-item that has.
        && !ops().any(|op| matches!(op, Op::Call(id, _) if callees[id].scalar_reason.is_some()))
}

fn polled(function: &Function, op: &Op, callees: &Callees) -> Polled {
    let access = match *op {
        Op::Call(callee, _) => return callees[&callee].polls,
        Op::Load(access, _) if access.volatile => access,
        Op::Atomic(AtomicOp::Add | AtomicOp::Or, access, _, operand)
            if function.as_constant(operand) == Some(0) =>
        {
            access
        }
        Op::CompareExchange(access, _, expected, new) if expected == new => access,
        _ => return Polled::Nothing,
    };
    match access.space {
        Space::Private | Space::Constant => Polled::Nothing,
        Space::Global => Polled::Global,
        Space::Local | Space::Generic => Polled::Local,
    }
}

/// Whether a loop offers a compare-and-exchange what it last saw, until that is what it finds. Some
/// lane succeeds each time, so none waits for another.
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

/// Sums up a function whose callees have been summed up.
pub(super) fn traits(function: &Function, callees: &Callees, allows_retries: bool) -> Traits {
    let graph = Graph::new(function);
    let mut traits = Traits {
        scalar_reason: scalar_reason(function, &graph, callees, allows_retries),
        has_queries: function.values.values().any(|data| matches!(data.op, Op::Query(_))),
        private_bytes: function.slots.values().map(|slot| slot.size).fold(0, u64::saturating_add),
        ..Traits::default()
    };
    let mut deepest = 0;
    for value in instructions(function, &graph.cfg) {
        traits.instructions += 1;
        traits.watches_memory |= watches_memory(function.op(value), callees);
        traits.polls = traits.polls.max(polled(function, function.op(value), callees));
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

pub(super) fn watches_memory(op: &Op, callees: &Callees) -> bool {
    match op {
        Op::Call(callee, _) => callees[callee].watches_memory,
        _ => op.watches_memory(),
    }
}

fn waits(function: &Function, graph: &Graph, callees: &Callees, allows_retries: bool) -> bool {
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
