//! Keeps a sub-group operation in the loop that the source shows it in.
//!
//! In `for (;;) if (mine) { reduce(); break; }` no path leads from the reduction back to the loop's
//! start. It would run once, after the loop, with every lane active. An edge that is never taken,
//! and that no pass can see through, makes it part of the loop.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, Dominators, Loops};
use crate::sub_group::Meetings;
use crate::{Block, Builder, Condition, Function, FunctionId, Module, Op, SubGroupOp, Type};

/// A way out of a loop with more blocks than this is taken to hold a sub-group operation.
const MAX_SEARCHED: usize = 256;

/// A block that may leave a loop from within its body.
#[derive(Clone, Copy, Debug)]
pub struct Escape {
    /// The block. Its successors have no phis.
    pub from: Block,
    /// Where the loop's next iteration begins. It has no phis either.
    pub next: Block,
}

/// Ties each of some functions' escapes to its loop, if a sub-group operation lies on the way to it.
pub fn tie_escapes(module: &mut Module, escapes: &[(FunctionId, Vec<Escape>)]) {
    let meetings = Meetings::new(module);
    for (id, escapes) in escapes.iter().filter(|(id, _)| meetings.are_in(*id)) {
        let function = &mut module.functions[*id];
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let mut meets = SecondaryMap::<Block, bool>::new();
        for &block in cfg.order() {
            let mut values = function.blocks[block].values.iter();
            meets[block] = values.any(|&value| meetings.is_one(function.op(value)));
        }
        for &Escape { from, next } in escapes {
            if cfg.is_reachable(from)
                && cfg.is_reachable(next)
                && loops.innermost(next).is_some_and(|id| !loops.contains(id, from))
                && meets_between(&cfg, dominators.common(from, next), from, &meets)
            {
                tie(function, from, next);
            }
        }
    }
}

/// Whether a block that `meets` lies after `fork` on some path to `end`, which it dominates.
fn meets_between(cfg: &Cfg, fork: Block, end: Block, meets: &SecondaryMap<Block, bool>) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![end]);
    while let Some(block) = pending.pop() {
        if block != fork && seen.insert(block) {
            if meets[block] || seen.len() > MAX_SEARCHED {
                return true;
            }
            pending.extend(cfg.predecessors(block));
        }
    }
    false
}

fn tie(function: &mut Function, from: Block, next: Block) {
    let leaving = function.add_block();
    let (terminator, position) =
        (&function.blocks[from].terminator, function.blocks[from].position);
    let terminator = terminator.clone();
    let mut builder = Builder { function, block: leaving, position };
    builder.terminate(terminator);
    builder.block = from;
    let (never, none) = (builder.int(Type::Bool, 0), builder.int(Type::I32, 0));
    let lanes = builder.push(Op::SubGroup(SubGroupOp::Ballot, vec![never]), Type::I32);
    let leaves = builder.compare(Condition::Eq, lanes, none);
    builder.branch(leaves, leaving, next);
}
