//! Splits a loop's branch on `uniform && varying` in two, so that the uniform half stays a branch
//! and is not spread over a mask in every iteration.

use cranecl_ir::{BinaryOp, Block, Function, Op, Terminator};

use crate::graph::{Graph, incoming, incoming_mut, rename_predecessor};
use crate::vectorize::{Shape, estimate_shapes};

pub(super) fn split_mixed_conditions(function: &mut Function) {
    let graph = Graph::new(function);
    let mut shapes = None;
    for &block in graph.cfg.order().iter().filter(|&&block| graph.loops.block_depth(block) > 0) {
        let Terminator::Branch(condition, taken, other) = function.blocks[block].terminator else {
            continue;
        };
        let Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) = *function.op(condition) else {
            continue;
        };
        let shapes = shapes.get_or_insert_with(|| estimate_shapes(function, &graph.cfg));
        let (uniform, varying) = match (shapes[a], shapes[b]) {
            (Shape::UNIFORM, Shape::Varying) => (a, b),
            (Shape::Varying, Shape::UNIFORM) => (b, a),
            _ => continue,
        };
        let second = function.add_block();
        let (first, decided, undecided) = match op {
            BinaryOp::And => (Terminator::Branch(uniform, second, other), other, taken),
            _ => (Terminator::Branch(uniform, taken, second), taken, other),
        };
        let data = &mut function.blocks[block];
        let (position, cold) = (data.position, data.cold);
        data.terminator = first;
        let data = &mut function.blocks[second];
        (data.terminator, data.position, data.cold) =
            (Terminator::Branch(varying, taken, other), position, cold);
        rename_predecessor(function, undecided, block, second);
        repeat_edge(function, decided, block, second);
    }
}

/// Gives the phis of `block` the same values from `new` as from `old`.
fn repeat_edge(function: &mut Function, block: Block, old: Block, new: Block) {
    for phi in function.phis(block).to_vec() {
        let same =
            incoming(function, phi).iter().find(|edge| edge.0 == old).map(|edge| (new, edge.1));
        incoming_mut(function, phi).extend(same);
    }
}
