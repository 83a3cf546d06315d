//! Turns a loop that runs on a flag into one that tests its counter, as C++ iterators leave them.
//!
//! ```text
//! for (i = a, more = a < n; more;) { ...; more = i + s < n; i = more ? i + s : 0; }
//!     =>    for (i = a; i < n; i += s) { ... }
//! ```
//!
//! Without the select, the counter keeps its stride across lanes.

use rustc_hash::FxHashMap;

use crate::analysis::{Cfg, Dominators};
use crate::edit::{incoming, incoming_mut};
use crate::{Block, Function, Op, Terminator, Value};

/// A block with more phis or predecessors is left alone, which bounds the search.
const MAX_SEARCHED: usize = 32;

pub(super) fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let flagged = |&block: &Block| match function.blocks[block].terminator {
        Terminator::Branch(flag, taken, _)
            if function.phis(block).len().max(cfg.predecessors(block).len()) <= MAX_SEARCHED
                && function.phis(block).contains(&flag) =>
        {
            Some((block, flag, taken))
        }
        _ => None,
    };
    let heads: Vec<_> = cfg.order().iter().filter_map(flagged).collect();
    if heads.is_empty() {
        return false;
    }
    let (dominators, mut changed) = (Dominators::new(&cfg), false);
    let scopes = scopes_of_phis(function, &cfg, &dominators);
    // A select's operand gains a use only where the select dominates, so the scopes stay true.
    for &(block, flag, taken) in heads.iter().filter(|it| cfg.predecessors(it.2).len() == 1) {
        for phi in function.phis(block).to_vec() {
            if scopes.get(&phi).is_some_and(|&scope| dominators.dominates(taken, scope)) {
                changed |= assume_flag(function, phi, flag);
            }
        }
    }
    heads
        .into_iter()
        .fold(changed, |changed, (block, flag, _)| compare_counter(function, block, flag) | changed)
}

/// For each phi, the nearest block that dominates all of its uses.
fn scopes_of_phis(
    function: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
) -> FxHashMap<Value, Block> {
    let mut scopes = FxHashMap::default();
    let mut note = |value, block| {
        if matches!(function.op(value), Op::Phi(_)) {
            scopes
                .entry(value)
                .and_modify(|it| *it = dominators.common(*it, block))
                .or_insert(block);
        }
    };
    for &block in cfg.order() {
        for &value in &function.blocks[block].values {
            match function.op(value) {
                Op::Phi(edges) => edges.iter().for_each(|&(source, input)| note(input, source)),
                op => op.for_each_operand(|operand| note(operand, block)),
            }
        }
        for &operand in function.blocks[block].terminator.operands() {
            note(operand, block);
        }
    }
    scopes
}

/// The value of `phi` on the edge from `source`.
fn input(function: &Function, phi: Value, source: Block) -> Option<Value> {
    incoming(function, phi).iter().find(|edge| edge.0 == source).map(|edge| edge.1)
}

/// For a `phi` that is used only where `flag` is true: replaces an input `select(c, a, b)` with `a`,
/// if `c` is what `flag` gets on the same edge.
fn assume_flag(function: &mut Function, phi: Value, flag: Value) -> bool {
    let mut changed = false;
    for (index, (source, value)) in incoming(function, phi).to_vec().into_iter().enumerate() {
        if let Op::Select(condition, chosen, _) = *function.op(value)
            && input(function, flag, source) == Some(condition)
        {
            (incoming_mut(function, phi)[index].1, changed) = (chosen, true);
        }
    }
    changed
}

/// Makes a phi of comparisons a comparison of phis, if the block has those already.
fn compare_counter(function: &mut Function, block: Block, flag: Value) -> bool {
    let comparison = |&(source, value): &(Block, Value)| match *function.op(value) {
        Op::Compare(condition, a, b) => Some((source, condition, [a, b])),
        _ => None,
    };
    let Some(edges) = incoming(function, flag).iter().map(comparison).collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    let (_, condition, first) = edges[0];
    let merged = |side: usize| {
        let merges =
            |&phi: &Value| edges.iter().all(|it| input(function, phi, it.0) == Some(it.2[side]));
        let shared = edges.iter().all(|it| it.2[side] == first[side]).then_some(first[side]);
        shared.or_else(|| function.phis(block).iter().copied().find(merges))
    };
    let (Some(a), Some(b), true) = (merged(0), merged(1), edges.iter().all(|it| it.1 == condition))
    else {
        return false;
    };
    let phis = function.phis(block).len();
    function.values[flag].op = Op::Compare(condition, a, b);
    let values = &mut function.blocks[block].values[..phis];
    values.sort_by_key(|&value| value == flag);
    true
}
