//! Moves pure loop-invariant arithmetic to the preheader of the outermost loop that it can leave.
//!
//! Nothing leaves a cold block, or a loop with a barrier: the value would have to be saved across
//! the barrier for each work-item, or computed again anyway.

use super::loop_form::{form_loops, loop_totals};
use super::regroup;
use crate::analysis::Graph;
use crate::{Effect, Function, Op};

/// How many loops an instruction leaves at most.
const MAX_CLIMB: usize = 16;

pub(super) fn run(function: &mut Function) -> bool {
    let Some(mut graph) = form_loops(function) else { return false };
    let changed = hoist(function, &mut graph);
    (regroup::run(function, &mut graph) && hoist(function, &mut graph)) || changed
}

fn hoist(function: &mut Function, graph: &mut Graph) -> bool {
    let barriers = loop_totals(function, graph, |op| usize::from(*op == Op::Barrier));
    let mut changed = false;
    for place in 0..graph.loops.order().len() {
        let block = graph.loops.order()[place];
        if graph.loops.innermost(block).is_none() || function.blocks[block].cold {
            continue;
        }
        let mut values = std::mem::take(&mut function.blocks[block].values);
        values.retain(|&value| {
            let op = function.op(value);
            // A constant offset is free in the access, and would take a register outside the loop.
            if op.effect() != Effect::Pure || function.split_address(value).0 != value {
                return true;
            }
            let can_leave = |&id: &_| {
                let mut is_invariant = barriers[id] == 0;
                op.for_each_operand(|operand| is_invariant &= graph.is_invariant(id, operand));
                is_invariant
            };
            let outermost = graph.around(block).take(MAX_CLIMB).take_while(can_leave).last();
            let Some(id) = outermost else { return true };
            let preheader = graph.preheader(id);
            function.blocks[preheader].values.push(value);
            graph.definitions.set(value, preheader);
            changed = true;
            false
        });
        function.blocks[block].values = values;
    }
    changed
}
