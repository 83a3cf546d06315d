//! Finds the loops whose counters are all that keeps a private array in memory.

use cranelift_entity::SecondaryMap;

use crate::analysis::Loop;
use crate::passes::edit::{incoming_from, instructions};
use crate::passes::loop_form::Nest;
use crate::{Effect, Function, Op, Slot, Value};

/// A larger array would only move from its slot to spill slots.
const MAX_ARRAY_BYTES: u64 = 1024;

/// A value that full unrolling would make a constant, or a constant offset into a slot.
#[derive(Clone, Copy, Default)]
struct Steady {
    /// A bit for the depth of each loop that has to be unrolled.
    depths: u32,
    slot: Option<Slot>,
}

/// For each loop, whether unrolling it helps to promote an array. This is only an estimate.
pub(super) fn loops_that_free_arrays(function: &Function, nest: &Nest) -> SecondaryMap<Loop, bool> {
    let mut frees = SecondaryMap::new();
    if function.slots.is_empty() {
        return frees;
    }
    let mut steady: SecondaryMap<Value, Option<Steady>> = SecondaryMap::new();
    for (value, data) in function.values.iter() {
        match data.op {
            Op::Const(_) => steady[value] = Some(Steady::default()),
            Op::Slot(slot) => steady[value] = Some(Steady { depths: 0, slot: Some(slot) }),
            _ => {}
        }
    }
    for value in instructions(function, nest.cfg.order()) {
        steady[value] = steadiness(function, nest, value, &steady);
    }

    let mut is_stuck: SecondaryMap<Slot, bool> = SecondaryMap::new();
    let mut accesses = Vec::new();
    for &block in nest.cfg.order() {
        for &value in &function.blocks[block].values {
            let mut get_stuck = |pointer: Value| {
                if let Some(Steady { slot: Some(slot), .. }) = steady[pointer] {
                    is_stuck[slot] = true;
                }
            };
            match *function.op(value) {
                Op::Load(_, address) => accesses.push((block, address)),
                Op::Store(_, address, stored) => {
                    accesses.push((block, address));
                    get_stuck(stored);
                }
                _ if steady[value].is_some() => {}
                ref op => op.for_each_operand(get_stuck),
            }
        }
    }
    for (block, address) in accesses {
        if let Some(Steady { depths, slot: Some(slot) }) = steady[address]
            && !is_stuck[slot]
            && function.slots[slot].size <= MAX_ARRAY_BYTES
        {
            let around =
                std::iter::successors(nest.loops.innermost(block), |&id| nest.loops.parent(id));
            for id in around.take(u32::BITS as usize) {
                frees[id] |= depths & depth_bit(nest, id) != 0;
            }
        }
    }
    frees
}

fn depth_bit(nest: &Nest, id: Loop) -> u32 {
    1 << (nest.loops.depth(id) % u32::BITS)
}

fn steadiness(
    function: &Function,
    nest: &Nest,
    value: Value,
    steady: &SecondaryMap<Value, Option<Steady>>,
) -> Option<Steady> {
    let op = function.op(value);
    if let Op::Phi(_) = op {
        let id = nest.loops.headed_by(nest.definitions.block(value)?)?;
        let start = steady[incoming_from(function, value, nest.preheader(id))]?;
        let step = match *function.op(incoming_from(function, value, nest.latch(id))) {
            Op::Binary(_, a, step) | Op::PtrAdd(a, step) if a == value => steady[step]?,
            // The counter of an inner loop that goes on where it left off.
            Op::Phi(ref inputs) if inputs.iter().any(|edge| edge.1 == value) => Steady::default(),
            _ => return None,
        };
        return Some(Steady { depths: start.depths | step.depths | depth_bit(nest, id), ..start });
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
