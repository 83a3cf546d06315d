//! Keeps a convergent operation in its loop, which decides the lanes that are active in it.
//!
//! In `for (;;) if (mine) { reduce(); break; }` no path leads from the reduction back to the loop's
//! start. It would run once, after the loop, with every lane active. The same becomes of
//! `{ reduce(); if (c) break; }` when a pass finds that `c` is true. So such an exit gets a *fake
//! back edge*, which is never taken and which no pass can see through:
//!
//! ```text
//! reduce(); break;    =>    reduce(); if (ballot(false) == 0) break; else continue;
//! ```

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{CallGraph, Cfg, Does, Dominators, Loop, Loops};
use crate::edit::{add_jump_block, edit_phis, redirect};
use crate::{
    BinaryOp, Block, Builder, Condition, Function, FunctionId, Linkage, Module, Op, SubGroupOp,
    Terminator, Type, Value,
};

/// A way out of a loop with more blocks than this is taken to hold a sub-group operation.
const MAX_SEARCHED: usize = 256;
/// An edge that leaves more loops than this gets back edges to the innermost ones.
const MAX_LOOPS_LEFT: usize = 64;

/// A block that may leave a loop from within its body.
#[derive(Clone, Copy, Debug)]
pub struct Escape {
    /// The block. Its successors have no phis.
    pub from: Block,
    /// Where the loop's next iteration begins. It has no phis either.
    pub next: Block,
}

/// Gives an [`Escape`] a fake back edge if a convergent operation may lie on the way to it. This
/// puts the operation in the loop that the source shows it in. A function of another unit counts as
/// convergent until linking shows otherwise.
pub fn keep_in_loops(module: &mut Module, escapes: &[(FunctionId, Vec<Escape>)]) {
    let counts = |it: &Function| it.has_sub_group_operation() || it.linkage == Linkage::Imported;
    if escapes.is_empty() || !module.functions.values().any(counts) {
        return;
    }
    let calls = CallGraph::new(module, escapes.iter().map(|(id, _)| *id));
    for (id, escapes) in escapes.iter().filter(|(id, _)| may_converge(calls[*id].does)) {
        let function = &mut module.functions[*id];
        let nest = Nest::new(function, &calls);
        let Nest { cfg, loops, .. } = &nest;
        for &Escape { from, next } in escapes {
            if cfg.is_reachable(from)
                && cfg.is_reachable(next)
                && loops.innermost(next).is_some_and(|id| !loops.contains(id, from))
                && nest.converges_on_way(from, next)
            {
                let leaving = function.add_block();
                function.blocks[leaving].terminator = function.blocks[from].terminator.clone();
                function.blocks[leaving].position = function.blocks[from].position;
                add_back_edge(function, from, leaving, next);
            }
        }
    }
}

/// After linking: makes the fake back edges foldable in each function that has turned out to call
/// nothing convergent.
pub(crate) fn drop_needless_back_edges(module: &mut Module) {
    let calls = CallGraph::of_kernels(module);
    for &id in calls.order().iter().filter(|&&id| !may_converge(calls[id].does)) {
        let function = &mut module.functions[id];
        if !function.has_sub_group_operation() {
            continue;
        }
        for value in function.values.keys() {
            if function.is_empty_ballot(value) {
                let none = function.constant(Type::I32, 0);
                function.values[value].op = Op::Binary(BinaryOp::And, none, none);
            }
        }
    }
}

/// Gives a fake back edge to each exit of a loop that is reached past a convergent operation. Then
/// no pass can take the operation out of the loop by removing edges, unless it removes the loop too.
pub(super) fn protect_exits(module: &mut Module, calls: &CallGraph) {
    for &id in calls.order().iter().filter(|&&id| may_converge(calls[id].does)) {
        let function = &mut module.functions[id];
        let nest = Nest::new(function, calls);
        let Nest { cfg, dominators, loops, .. } = &nest;
        // For each loop, the last block that every complete iteration passes.
        let mut last_sure = SecondaryMap::<Loop, Option<Block>>::new();
        for id in loops.iter() {
            last_sure[id] = loops.latches(id, cfg).reduce(|a, b| dominators.common(a, b));
        }
        let mut new_sources = FxHashMap::default();
        for &from in cfg.order() {
            let protected = fake_target(function, from).and_then(|next| loops.innermost(next));
            for target in function.blocks[from].terminator.successors() {
                let left = loops.around(from).take_while(|&id| !loops.contains(id, target));
                let mut source = from;
                for id in left.take(MAX_LOOPS_LEFT).filter(|&id| Some(id) != protected) {
                    if last_sure[id].is_some_and(|sure| nest.converges_on_way(from, sure)) {
                        source = protect_edge(function, source, target, loops.header(id));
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
struct Nest {
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
    convergent: EntitySet<Block>,
}

impl Nest {
    fn new(function: &Function, calls: &CallGraph) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let counts = |&value: &Value| {
            may_converge(calls.does(function.op(value))) && !function.is_empty_ballot(value)
        };
        let blocks = cfg.order().iter().copied();
        let mut convergent = EntitySet::new();
        convergent.extend(blocks.filter(|&block| function.blocks[block].values.iter().any(counts)));
        Self { cfg, dominators, loops, convergent }
    }

    /// Whether a sub-group operation lies on a path to `end`, after that has parted from the paths
    /// to `next`.
    fn converges_on_way(&self, end: Block, next: Block) -> bool {
        let fork = self.dominators.common(end, next);
        let (mut seen, mut pending) = (FxHashSet::default(), vec![end]);
        while let Some(block) = pending.pop() {
            if block != fork && seen.insert(block) {
                let sources = self.cfg.predecessors(block);
                if self.convergent.contains(block) || seen.len() + sources.len() > MAX_SEARCHED {
                    return true;
                }
                pending.extend(sources);
            }
        }
        false
    }
}

/// Puts a block with a fake edge to `header` on an edge. The caller updates the phis of `target`.
fn protect_edge(function: &mut Function, source: Block, target: Block, header: Block) -> Block {
    let middle = add_jump_block(function, source, target);
    redirect(function, source, target, middle);
    add_back_edge(function, middle, target, header);
    edit_phis(function, header, |phi, incoming| incoming.push((middle, phi)));
    middle
}

/// Ends `block` with a branch that always goes to `leaving`, and seems able to go to `next`.
fn add_back_edge(function: &mut Function, block: Block, leaving: Block, next: Block) {
    let mut builder = Builder { position: function.blocks[block].position, function, block };
    let (never, none) = (builder.int(Type::Bool, 0), builder.int(Type::I32, 0));
    let lanes = builder.push(Op::SubGroup(SubGroupOp::Ballot, vec![never]), Type::I32);
    let leaves = builder.compare(Condition::Eq, lanes, none);
    builder.branch(leaves, leaving, next);
}

/// Where the fake back edge of `block` leads, if it has one.
fn fake_target(function: &Function, block: Block) -> Option<Block> {
    let Terminator::Branch(leaves, _, next) = function.blocks[block].terminator else {
        return None;
    };
    let Op::Compare(Condition::Eq, lanes, none) = *function.op(leaves) else { return None };
    (function.is_empty_ballot(lanes) && function.as_constant(none) == Some(0)).then_some(next)
}

fn may_converge(does: Does) -> bool {
    does.intersects(Does::CONVERGENT | Does::IMPORT)
}
