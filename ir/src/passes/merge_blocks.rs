//! Steps over empty blocks, and joins each block to a predecessor that leads nowhere else.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::analysis::Cfg;
use crate::edit::{Forwarding, edit_phis, incoming};
use crate::{Block, Function, Terminator};

pub(super) fn run(function: &mut Function) -> bool {
    let mut cfg = Cfg::new(function);
    let has_skipped = skip_empty_blocks(function, &cfg);
    if has_skipped {
        cfg = Cfg::new(function);
    }
    join_chains(function, &cfg) || has_skipped
}

/// Only edges into blocks without phis are shortened; the others need a place for their copies.
fn skip_empty_blocks(function: &mut Function, cfg: &Cfg) -> bool {
    let mut destinations: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    let mut changed = false;
    // Nested loops with one header are one loop, and lanes would not meet again after the inner one.
    let keeps_headers = std::cell::OnceCell::new();
    for &block in cfg.order().iter().rev() {
        let data = &mut function.blocks[block];
        data.terminator.map_successors(|target| {
            changed |= destinations[target].is_some();
            destinations[target].unwrap_or(target)
        });
        if let Terminator::Branch(_, taken, other) = data.terminator
            && taken == other
        {
            data.terminator = Terminator::Jump(taken);
        }
        if let Terminator::Jump(target) = data.terminator
            && data.values.is_empty()
            && cfg.rank(target) > cfg.rank(block)
            && function.phis(target).is_empty()
            && !(cfg.is_reentered(block)
                && *keeps_headers.get_or_init(|| function.has_sub_group_operation()))
        {
            destinations[block] = Some(target);
        }
    }
    changed
}

fn join_chains(function: &mut Function, cfg: &Cfg) -> bool {
    let mut owners: Vec<Block> = function.blocks.keys().collect();
    let mut forwarding = Forwarding::default();
    let mut remaining = Vec::with_capacity(cfg.order().len());
    for &block in cfg.order() {
        if owners[block.index()] != block {
            continue;
        }
        remaining.push(block);
        while let Terminator::Jump(next) = function.blocks[block].terminator
            && cfg.predecessors(next).len() == 1
            && function.blocks[next].cold == function.blocks[block].cold
        {
            absorb(function, block, next, &mut forwarding);
            owners[next.index()] = block;
        }
    }
    if remaining.len() == cfg.order().len() {
        return false;
    }
    for &block in &remaining {
        edit_phis(function, block, |_, incoming| {
            incoming.iter_mut().for_each(|edge| edge.0 = owners[edge.0.index()]);
        });
    }
    forwarding.apply(function, &remaining);
    true
}

/// Moves the contents of `next` to the end of `block`, its only predecessor. The caller renames
/// the edges that now leave `block`.
pub(super) fn absorb(
    function: &mut Function,
    block: Block,
    next: Block,
    forwarding: &mut Forwarding,
) {
    let phis = function.phis(next);
    for &phi in phis {
        forwarding.replace(phi, incoming(function, phi)[0].1);
    }
    let phi_count = phis.len();
    let old = &mut function.blocks[next];
    let values = std::mem::take(&mut old.values);
    let terminator = std::mem::replace(&mut old.terminator, Terminator::Return(Vec::new()));
    let position = old.position;
    let data = &mut function.blocks[block];
    data.values.extend_from_slice(&values[phi_count..]);
    (data.terminator, data.position) = (terminator, position);
}
