//! Exposes the uniform parts of conditions in loops. Such a part stays a scalar branch, where
//! otherwise it would be merged into a mask in every iteration.

use cranecl_ir::analysis::{Assumptions, Axis, Graph, Ranges, Shape, Shapes};
use cranecl_ir::edit::{incoming, incoming_mut, rename_predecessor, rewrite_block};
use cranecl_ir::{BinaryOp, Block, Condition, Function, Op, Terminator};

pub(super) fn expose_uniform_conditions(function: &mut Function, assumptions: &Assumptions) {
    let graph = Graph::new(function);
    if !graph.loops.is_empty() {
        compare_differences(function, &graph, assumptions);
        split_mixed_conditions(function, &graph);
    }
}

/// In `for (k = i * n; k < i * n + n; k++)` both sides have one stride, so their difference is
/// uniform. Its sign decides the comparison where neither side is negative.
fn compare_differences(function: &mut Function, graph: &Graph, assumptions: &Assumptions) {
    use Condition::{SLe, SLt, ULe, ULt};
    let shapes = Shapes::estimate(function, graph, Axis::X);
    let mut ranges = None;
    let mut found = Vec::new();
    for &block in graph.cfg.order().iter().filter(|&&block| graph.loops.block_depth(block) > 0) {
        for &value in &function.blocks[block].values {
            if let Op::Compare(SLt | SLe | ULt | ULe, a, b) = *function.op(value)
                && function.ty(a).is_int()
                && shapes.of(a) == shapes.of(b)
                && !matches!(shapes.of(a), Shape::UNIFORM | Shape::Varying)
            {
                let ranges = ranges.get_or_insert_with(|| {
                    Ranges::new(function, &graph.cfg, &graph.dominators, assumptions)
                });
                if [a, b].iter().all(|&side| ranges.at(side, block).is_non_negative()) {
                    found.push((block, value));
                }
            }
        }
    }
    for found in found.chunk_by(|a, b| a.0 == b.0) {
        let mut waiting = found.iter().map(|found| found.1).peekable();
        rewrite_block(function, found[0].0, |builder, value| {
            if waiting.next_if_eq(&value).is_some()
                && let Op::Compare(condition, a, b) = *builder.function.op(value)
            {
                let condition = if matches!(condition, SLt | ULt) { SLt } else { SLe };
                let difference = builder.binary(BinaryOp::Sub, a, b);
                let zero = builder.int(builder.ty(a), 0);
                builder.function.values[value].op = Op::Compare(condition, difference, zero);
            }
            true
        });
    }
}

/// Splits a branch on `uniform && varying` in two.
fn split_mixed_conditions(function: &mut Function, graph: &Graph) {
    let mut shapes = None;
    for &block in graph.cfg.order().iter().filter(|&&block| graph.loops.block_depth(block) > 0) {
        let Terminator::Branch(condition, taken, other) = function.blocks[block].terminator else {
            continue;
        };
        let Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) = *function.op(condition) else {
            continue;
        };
        let shapes = shapes.get_or_insert_with(|| Shapes::estimate(function, graph, Axis::X));
        let (uniform, varying) = match (shapes.of(a), shapes.of(b)) {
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
