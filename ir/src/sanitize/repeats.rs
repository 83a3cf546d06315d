//! Finds the accesses that would tell the host nothing new.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::{Block, Effect, Function, Op, Value};

/// How many earlier reads a write searches for one of the same address.
const REACH: usize = 48;
/// How many levels of operations are compared to see that two addresses are the same.
const DEPTH: u32 = 8;

#[derive(Default)]
pub(super) struct Repeats {
    /// The reads and the writes of statements such as `a[i] += x`. The write stands for both.
    pub updates: EntitySet<Value>,
    /// For an access whose address stays the same through a loop in which nothing orders accesses,
    /// the blocks that enter that loop.
    pub invariants: FxHashMap<Value, Vec<Block>>,
}

impl Repeats {
    pub fn new(function: &Function, cfg: &Cfg, synchronizes: bool) -> Self {
        let loops = Loops::new(cfg, &Dominators::new(cfg));
        let (mut repeats, mut ordered) = (Self::default(), EntitySet::<Loop>::new());
        // The innermost loop in which a value may change.
        let mut varies = SecondaryMap::<Value, Option<Loop>>::new();
        for &block in cfg.order() {
            let mut reads: Vec<Value> = Vec::new();
            for &value in &function.blocks[block].values {
                let op = function.op(value);
                varies[value] = loops.innermost(block);
                if is_arithmetic(op) {
                    let mut depth = 0;
                    op.for_each_operand(|operand| {
                        let shared = std::iter::successors(varies[operand], |&it| loops.parent(it))
                            .find(|&it| loops.contains(it, block));
                        depth = depth.max(shared.map_or(0, |it| loops.depth(it)));
                    });
                    varies[value] = loops.around(block).find(|&it| loops.depth(it) == depth);
                }
                match *op {
                    Op::Load(access, _) if !access.volatile => reads.push(value),
                    Op::Store(access, ..) if !access.volatile => {
                        let mut recent = reads.iter().rev().take(REACH);
                        if let Some(&read) = recent.find(|&&it| is_update(function, it, value)) {
                            repeats.updates.insert(read);
                            repeats.updates.insert(value);
                        }
                    }
                    _ if op.effect() == Effect::Writes => {
                        reads.clear();
                        if op.access().is_none() {
                            loops.around(block).for_each(|it| _ = ordered.insert(it));
                        }
                    }
                    _ => {}
                }
            }
        }
        for &block in cfg.order().iter().filter(|_| !synchronizes && !loops.is_irreducible()) {
            for &value in &function.blocks[block].values {
                let Some((_, address)) = function.op(value).access() else { continue };
                let is_still = |&id: &Loop| {
                    !ordered.contains(id)
                        && !varies[address].is_some_and(|it| loops.contains(id, loops.header(it)))
                };
                if let Some(id) = loops.around(block).take_while(is_still).last() {
                    repeats.invariants.insert(value, loops.entries(id, cfg).collect());
                }
            }
        }
        repeats
    }
}

fn is_arithmetic(op: &Op) -> bool {
    matches!(op, Op::PtrAdd(..) | Op::Binary(..) | Op::Convert(..) | Op::Query(_))
}

fn is_update(function: &Function, read: Value, write: Value) -> bool {
    let [read, write] = [read, write].map(|it| &function.values[it]);
    let line = |data: &crate::ValueData| crate::Position { column: 0, ..data.position };
    line(read) == line(write)
        && read.ordering() == write.ordering()
        && read.op.access().zip(write.op.access()).is_some_and(|(read, write)| {
            read.0 == write.0 && is_same(function, read.1, write.1, DEPTH)
        })
}

/// Whether two values of one block are worked out in the same way from the same values.
fn is_same(function: &Function, a: Value, b: Value, depth: u32) -> bool {
    if a == b || depth == 0 {
        return a == b;
    }
    let both = |[a, b]: [Value; 2], [c, d]: [Value; 2]| {
        is_same(function, a, c, depth - 1) && is_same(function, b, d, depth - 1)
    };
    function.ty(a) == function.ty(b)
        && match (function.op(a), function.op(b)) {
            (&Op::PtrAdd(a, b), &Op::PtrAdd(c, d)) => both([a, b], [c, d]),
            (&Op::Binary(op, a, b), &Op::Binary(other, c, d)) => {
                op == other && both([a, b], [c, d])
            }
            (&Op::Convert(op, a), &Op::Convert(other, b)) => {
                op == other && is_same(function, a, b, depth - 1)
            }
            (Op::Query(a), Op::Query(b)) => a == b,
            _ => false,
        }
}
