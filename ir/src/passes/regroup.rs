//! Regroups integer sums, products and logic in loops so that invariant terms combine first, and
//! can be hoisted: `(a + i) + b` becomes `(a + b) + i`.
//!
//! The other terms follow in the order that they become ready. A constant stays last in an index.

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use crate::analysis::{Graph, Loop};
use crate::edit::{count_uses, rewrite_block};
use crate::{BinaryOp, Block, ConvertOp, Function, Op, Value};

/// Longer chains are regrouped in parts, since all of a part's terms are live at once.
const MAX_TERMS: usize = 8;

/// An operand of a tree, and whether it is subtracted.
type Term = (Value, bool);

pub(super) fn run(function: &mut Function, graph: &mut Graph) -> bool {
    let mut regrouper = Regrouper {
        uses: count_uses(function, &graph.cfg),
        is_inner: SecondaryMap::new(),
        is_index: SecondaryMap::new(),
        times: SecondaryMap::new(),
    };
    let mut changed = false;
    for place in 0..graph.loops.order().len() {
        let block = graph.loops.order()[place];
        if let Some(id) = graph.loops.innermost(block) {
            let trees = regrouper.find_trees(function, graph, id, block);
            changed |= !trees.is_empty();
            rebuild(function, graph, block, trees);
        }
    }
    changed
}

struct Regrouper {
    uses: SecondaryMap<Value, u32>,
    /// Whether a value is part of a larger tree.
    is_inner: SecondaryMap<Value, bool>,
    /// Whether a value is extended, as the index of an address is.
    is_index: SecondaryMap<Value, bool>,
    /// Each value's place in its block.
    times: SecondaryMap<Value, usize>,
}

struct Tree {
    root: Value,
    op: BinaryOp,
    terms: SmallVec<[Term; MAX_TERMS]>,
}

/// The associative operation that `op` is an instance of.
fn family(op: BinaryOp) -> Option<BinaryOp> {
    use BinaryOp::*;
    match op {
        Sub => Some(Add),
        Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax => Some(op),
        _ => None,
    }
}

impl Regrouper {
    /// The trees of `block` that gain from a new order, last first, with their terms in that order.
    fn find_trees(
        &mut self,
        function: &Function,
        graph: &Graph,
        id: Loop,
        block: Block,
    ) -> Vec<Tree> {
        let values = &function.blocks[block].values;
        for (time, &value) in values.iter().enumerate() {
            self.times[value] = time;
        }
        let mut trees = Vec::new();
        for &root in values.iter().rev() {
            match *function.op(root) {
                Op::Convert(ConvertOp::SignExtend | ConvertOp::ZeroExtend, index) => {
                    self.is_index[index] = true;
                }
                Op::Binary(op, ..) if !self.is_inner[root] => {
                    let Some(op) = family(op) else { continue };
                    let mut terms = self.flatten(function, graph, root, op, block);
                    let stays_last =
                        |term| self.is_index[root] && function.as_constant(term).is_some();
                    let is_early = |term| graph.is_invariant(id, term) && !stays_last(term);
                    let early = terms.iter().filter(|term| is_early(term.0)).count();
                    if early < 2 || early == terms.len() {
                        continue;
                    }
                    terms.sort_by_key(|&(term, _)| match graph.definitions.block(term) {
                        _ if stays_last(term) => (3, 0),
                        Some(home) if home == block => (2, self.times[term]),
                        Some(_) if !is_early(term) => (1, 0),
                        Some(home) => (0, graph.loops.block_depth(home) as usize),
                        None => (0, 0),
                    });
                    trees.push(Tree { root, op, terms });
                }
                _ => {}
            }
        }
        trees
    }

    fn flatten(
        &mut self,
        function: &Function,
        graph: &Graph,
        root: Value,
        op: BinaryOp,
        block: Block,
    ) -> SmallVec<[Term; MAX_TERMS]> {
        let mut terms: SmallVec<[Term; MAX_TERMS]> = smallvec![(root, false)];
        let mut next = 0;
        while next < terms.len() && terms.len() < MAX_TERMS {
            let (value, is_negated) = terms[next];
            let is_private = self.uses[value] == 1 && graph.definitions.block(value) == Some(block);
            match *function.op(value) {
                Op::Binary(inner, a, b)
                    if family(inner) == Some(op) && (value == root || is_private) =>
                {
                    self.is_inner[value] = true;
                    terms[next] = (a, is_negated);
                    terms.push((b, is_negated != (inner == BinaryOp::Sub)));
                }
                _ => next += 1,
            }
        }
        terms
    }
}

/// Computes each root anew from its terms. The old inner values are left dead.
fn rebuild(function: &mut Function, graph: &mut Graph, block: Block, mut trees: Vec<Tree>) {
    if trees.is_empty() {
        return;
    }
    rewrite_block(function, block, |builder, value| {
        if let Some(Tree { root, op, terms }) = trees.pop_if(|tree| tree.root == value) {
            let zero = builder.int(builder.ty(root), 0);
            let (mut total, rest) = match terms[0] {
                (first, false) => (first, &terms[1..]),
                (_, true) => (zero, &terms[..]),
            };
            for (index, &(term, is_negated)) in rest.iter().enumerate() {
                let step = Op::Binary(if is_negated { BinaryOp::Sub } else { op }, total, term);
                if index + 1 == rest.len() {
                    builder.function.values[root].op = step;
                } else {
                    total = builder.push(step, builder.ty(root));
                    graph.definitions.set(total, block);
                }
            }
        }
        true
    });
}
