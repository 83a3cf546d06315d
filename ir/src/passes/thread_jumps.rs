//! Sends an edge past a block that only branches on a phi, when the edge makes that phi a constant.
//! This is what `&&`, `||` and inlined predicates leave behind.
//!
//! Invariant: no instruction is copied, and no edge moves into or past a loop's header, so a
//! reducible graph stays reducible. No sub-group operation is taken out of its loop.

use crate::analysis::{Cfg, Dominators, Loops};
use crate::edit::{count_uses, edit_phis, incoming, prune_phis, redirect};
use crate::{Block, Function, Op, Terminator, Value};

/// Targets with more edges are left alone: each change would search all of them.
const MAX_EDGES: usize = 16;

pub(super) fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let (mut uses, mut fixed_loops) = (None, None);
    let mut changed = false;
    for &block in cfg.order() {
        let Some((phi, targets)) = branch_on_phi(function, block) else { continue };
        if uses.get_or_insert_with(|| count_uses(function, &cfg))[phi] != 1
            || cfg.is_reentered(block)
        {
            continue;
        }
        let loops = fixed_loops.get_or_insert_with(|| {
            function.has_sub_group_operation().then(|| Loops::new(&cfg, &Dominators::new(&cfg)))
        });
        // A block that led only to the exit would run after the loop, with other lanes active.
        if let Some(loops) = loops
            && let Some(id) = loops.innermost(block)
            && !targets.iter().all(|&target| loops.contains(id, target))
        {
            continue;
        }
        for (outcome, target) in [1, 0].into_iter().zip(targets) {
            if cfg.predecessors(target).len() > MAX_EDGES || cfg.is_reentered(target) {
                continue;
            }
            let can_move = |&(source, input): &(Block, Value)| {
                function.as_constant(input) == Some(outcome)
                    && !function.blocks[source].terminator.successors().contains(&target)
            };
            let (moved, kept): (Vec<_>, _) =
                incoming(function, phi).iter().copied().partition(can_move);
            function.values[phi].op = Op::Phi(kept);
            for &(source, _) in &moved {
                redirect(function, source, block, target);
                changed = true;
            }
            edit_phis(function, target, |_, incoming| {
                if let Some(&(_, input)) = incoming.iter().find(|edge| edge.0 == block) {
                    incoming.extend(moved.iter().map(|&(source, _)| (source, input)));
                }
            });
        }
    }
    if changed {
        prune_phis(function);
    }
    changed
}

fn branch_on_phi(function: &Function, block: Block) -> Option<(Value, [Block; 2])> {
    let data = &function.blocks[block];
    match data.terminator {
        Terminator::Branch(condition, taken, other)
            if data.values == [condition] && matches!(function.op(condition), Op::Phi(_)) =>
        {
            Some((condition, [taken, other]))
        }
        _ => None,
    }
}
