//! Estimates what unrolling a loop gains besides its own overhead, by following the values that
//! would become constants.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::analysis::{Graph, Loop};
use crate::edit::{incoming_from, instructions};
use crate::{Block, Effect, Function, Op, Slot, Value};

/// A larger array would only move from its slot to spill slots.
const MAX_ARRAY_BYTES: u64 = 1024;

/// A value that full unrolling would make a constant, or a constant offset into a slot.
#[derive(Clone, Copy, Default)]
struct Steady {
    /// The loops that have to be unrolled for that, as one bit for each one's depth.
    depths: u32,
    slot: Option<Slot>,
}

/// What unrolling a loop may lead to.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gain {
    #[default]
    Nothing,
    /// The trips of an inner loop can be counted.
    InnerCount,
    /// A private array can be promoted.
    Array,
}

pub(super) fn estimate(function: &Function, graph: &Graph) -> SecondaryMap<Loop, Gain> {
    let mut gains = SecondaryMap::new();
    if function.slots.is_empty() && graph.loops.iter().all(|id| graph.loops.depth(id) == 1) {
        return gains;
    }
    let mut steady: SecondaryMap<Value, Option<Steady>> = SecondaryMap::new();
    steady.resize(function.values.len());
    for (value, data) in function.values.iter() {
        match data.op {
            Op::Const(_) => steady[value] = Some(Steady::default()),
            Op::Slot(slot) => steady[value] = Some(Steady { depths: 0, slot: Some(slot) }),
            _ => {}
        }
    }
    for value in instructions(function, &graph.cfg) {
        steady[value] = steadiness(function, graph, value, &steady);
    }

    // The loops to unroll before a loop's header can be decided.
    let test_depths = |id| {
        let test = function.blocks[graph.loops.header(id)].terminator.operands().first();
        test.and_then(|&test| steady[test]).map_or(0, |test| test.depths)
    };
    for id in graph.loops.iter() {
        if let Some(parent) = graph.loops.parent(id)
            && test_depths(id) & depth_bit(graph, parent) != 0
        {
            gains[parent] = Gain::InnerCount;
        }
    }
    for (block, mut depths) in promotable_accesses(function, graph, &steady) {
        for id in graph.around(block).take(u32::BITS as usize) {
            if depths & depth_bit(graph, id) != 0 {
                gains[id] = Gain::Array;
                depths |= test_depths(id);
            }
        }
    }
    gains
}

/// The block and the [`Steady::depths`] of each access to a small slot that has no other kind of use.
fn promotable_accesses(
    function: &Function,
    graph: &Graph,
    steady: &SecondaryMap<Value, Option<Steady>>,
) -> Vec<(Block, u32)> {
    let mut is_stuck: Vec<bool> =
        function.slots.values().map(|slot| slot.size > MAX_ARRAY_BYTES).collect();
    let mut accesses = Vec::new();
    for &block in graph.cfg.order() {
        for &value in &function.blocks[block].values {
            let op = function.op(value);
            let address = match *op {
                Op::Load(_, address) => Some(address),
                Op::Store(_, address, stored) if address != stored => Some(address),
                _ if steady[value].is_some() => continue,
                _ => None,
            };
            op.for_each_operand(|operand| match steady[operand] {
                Some(Steady { depths, slot: Some(slot) }) if address == Some(operand) => {
                    accesses.push((slot, block, depths));
                }
                Some(Steady { slot: Some(slot), .. }) => is_stuck[slot.index()] = true,
                _ => {}
            });
        }
    }
    accesses.retain(|(slot, ..)| !is_stuck[slot.index()]);
    accesses.into_iter().map(|(_, block, depths)| (block, depths)).collect()
}

fn depth_bit(graph: &Graph, id: Loop) -> u32 {
    1 << (graph.loops.depth(id) % u32::BITS)
}

fn steadiness(
    function: &Function,
    graph: &Graph,
    value: Value,
    steady: &SecondaryMap<Value, Option<Steady>>,
) -> Option<Steady> {
    let op = function.op(value);
    if let Op::Phi(_) = op {
        let id = graph.loops.headed_by(graph.definitions.block(value)?)?;
        let start = steady[incoming_from(function, value, graph.preheader(id))]?;
        let step = match *function.op(incoming_from(function, value, graph.latch(id))) {
            Op::Binary(_, a, step) | Op::PtrAdd(a, step) if a == value => steady[step]?,
            // The counter of an inner loop that goes on where it left off.
            Op::Phi(ref inputs) if inputs.iter().any(|edge| edge.1 == value) => Steady::default(),
            _ => return None,
        };
        return Some(Steady { depths: start.depths | step.depths | depth_bit(graph, id), ..start });
    }
    let mut result = (op.effect() == Effect::Pure).then_some(Steady::default());
    op.for_each_operand(|operand| {
        result = result.zip(steady[operand]).map(|(own, other)| Steady {
            depths: own.depths | other.depths,
            slot: own.slot.or(other.slot).filter(|_| !matches!(op, Op::Compare(..))),
        });
    });
    result
}
