//! Keeps a sub-group operation in its loop, which decides the lanes that are active in it.
//!
//! In `for (;;) if (mine) { reduce(); break; }` no path leads from the reduction back to the loop's
//! start. It would run once, after the loop, with every lane active. The same becomes of
//! `{ reduce(); if (c) break; }` when a pass finds that `c` is true. A *tie* is an edge back that is
//! never taken, and that no pass can see through.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::edit::{add_jump_block, edit_phis, redirect};
use crate::sub_group::Meetings;
use crate::{
    Block, Builder, Condition, Function, FunctionId, Module, Op, SubGroupOp, Terminator, Type,
    Value,
};

/// A way out of a loop with more blocks than this is taken to hold a sub-group operation.
const MAX_SEARCHED: usize = 256;
/// An edge that leaves more loops than this is tied to the innermost ones.
const MAX_LOOPS_LEFT: usize = 64;

/// A block that may leave a loop from within its body.
#[derive(Clone, Copy, Debug)]
pub struct Escape {
    /// The block. Its successors have no phis.
    pub from: Block,
    /// Where the loop's next iteration begins. It has no phis either.
    pub next: Block,
}

/// Ties each of some functions' escapes to its loop, if a sub-group operation lies on the way to it.
/// This puts the operation in the loop that the source shows it in.
pub fn tie_escapes(module: &mut Module, escapes: &[(FunctionId, Vec<Escape>)]) {
    let meetings = Meetings::new(module);
    for (id, escapes) in escapes.iter().filter(|(id, _)| meetings.are_in(*id)) {
        let function = &mut module.functions[*id];
        let shape = Shape::new(function, &meetings);
        let Shape { cfg, loops, .. } = &shape;
        for &Escape { from, next } in escapes {
            if cfg.is_reachable(from)
                && cfg.is_reachable(next)
                && loops.innermost(next).is_some_and(|id| !loops.contains(id, from))
                && shape.meets_on_way(from, next)
            {
                let leaving = function.add_block();
                function.blocks[leaving].terminator = function.blocks[from].terminator.clone();
                function.blocks[leaving].position = function.blocks[from].position;
                tie(function, from, leaving, next);
            }
        }
    }
}

/// Ties each exit of a loop that a sub-group operation lies on the way to. Then no pass can take the
/// operation out of the loop by removing edges, unless it removes the loop too.
pub(super) fn tie_exits(module: &mut Module) {
    let meetings = Meetings::new(module);
    for (_, function) in module.functions.iter_mut().filter(|(id, _)| meetings.are_in(*id)) {
        let shape = Shape::new(function, &meetings);
        let Shape { cfg, dominators, loops, .. } = &shape;
        let mut last_sure = SecondaryMap::<Loop, Option<Block>>::new();
        for id in loops.iter() {
            last_sure[id] = loops.latches(id, cfg).reduce(|a, b| dominators.common(a, b));
        }
        let mut new_sources = FxHashMap::default();
        for &from in cfg.order() {
            let tied_to = tie_target(function, from).and_then(|next| loops.innermost(next));
            for target in function.blocks[from].terminator.successors() {
                let around = std::iter::successors(loops.innermost(from), |&id| loops.parent(id));
                let left = around.take_while(|&id| !loops.contains(id, target));
                let mut source = from;
                for id in left.take(MAX_LOOPS_LEFT).filter(|&id| Some(id) != tied_to) {
                    if last_sure[id].is_some_and(|sure| shape.meets_on_way(from, sure)) {
                        source = tie_edge(function, source, target, loops.header(id));
                        new_sources.insert((from, target), source);
                    }
                }
            }
        }
        for &block in cfg.order() {
            edit_phis(function, block, |_, incoming| {
                for (source, _) in incoming {
                    *source = *new_sources.get(&(*source, block)).unwrap_or(source);
                }
            });
        }
    }
}

/// A function's loops, and the blocks in which it matters which lanes are active.
struct Shape {
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
    meets: EntitySet<Block>,
}

impl Shape {
    fn new(function: &Function, meetings: &Meetings) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let counts = |&value: &Value| {
            meetings.is_one(function.op(value)) && !is_empty_ballot(function, value)
        };
        let blocks = cfg.order().iter().copied();
        let mut meets = EntitySet::new();
        meets.extend(blocks.filter(|&block| function.blocks[block].values.iter().any(counts)));
        Self { cfg, dominators, loops, meets }
    }

    /// Whether a sub-group operation lies on a path to `end`, after that has parted from the paths
    /// to `next`.
    fn meets_on_way(&self, end: Block, next: Block) -> bool {
        let fork = self.dominators.common(end, next);
        let (mut seen, mut pending) = (FxHashSet::default(), vec![end]);
        while let Some(block) = pending.pop() {
            if block != fork && seen.insert(block) {
                let sources = self.cfg.predecessors(block);
                if self.meets.contains(block) || seen.len() + sources.len() > MAX_SEARCHED {
                    return true;
                }
                pending.extend(sources);
            }
        }
        false
    }
}

/// Puts a block that is tied to `header` on an edge. The caller updates the phis of `target`.
fn tie_edge(function: &mut Function, source: Block, target: Block, header: Block) -> Block {
    let middle = add_jump_block(function, source, target);
    redirect(function, source, target, middle);
    tie(function, middle, target, header);
    edit_phis(function, header, |phi, incoming| incoming.push((middle, phi)));
    middle
}

/// Ends `block` with a branch that always goes to `leaving`, and seems able to go to `next`.
fn tie(function: &mut Function, block: Block, leaving: Block, next: Block) {
    let mut builder = Builder { position: function.blocks[block].position, function, block };
    let (never, none) = (builder.int(Type::Bool, 0), builder.int(Type::I32, 0));
    let lanes = builder.push(Op::SubGroup(SubGroupOp::Ballot, vec![never]), Type::I32);
    let leaves = builder.compare(Condition::Eq, lanes, none);
    builder.branch(leaves, leaving, next);
}

/// The block that [`tie`] has tied `block` to, if any.
fn tie_target(function: &Function, block: Block) -> Option<Block> {
    let Terminator::Branch(leaves, _, next) = function.blocks[block].terminator else {
        return None;
    };
    let Op::Compare(Condition::Eq, lanes, none) = *function.op(leaves) else { return None };
    (is_empty_ballot(function, lanes) && function.as_constant(none) == Some(0)).then_some(next)
}

fn is_empty_ballot(function: &Function, value: Value) -> bool {
    matches!(function.op(value), Op::SubGroup(SubGroupOp::Ballot, operands)
        if function.as_constant(operands[0]) == Some(0))
}
