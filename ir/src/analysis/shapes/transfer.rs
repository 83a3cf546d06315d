//! The shape of one value, from the shapes of its operands.

use super::{Axis, Inputs, Shape};
use crate::analysis::{Graph, Loop};
use crate::edit::incoming;
use crate::sub_group::MAX_SUB_GROUP_SIZE;
use crate::{BinaryOp, ConvertOp, Function, Op, PacketOp, Query, SubGroupOp, Type, UnaryOp, Value};

pub(super) fn leaf_shape(function: &Function, op: &Op, inputs: Inputs<'_>) -> Shape {
    use Query::{GlobalId, LocalId, SubGroupId, SubGroupLocalId};
    match (op, inputs.axis) {
        (_, Axis::Iterations(_)) => Shape::UNIFORM,
        (&Op::Param(index), _) => {
            inputs.params.get(index as usize).copied().unwrap_or(Shape::UNIFORM)
        }
        (
            Op::Slot(_) | Op::Query(LocalId(_) | GlobalId(_) | SubGroupId | SubGroupLocalId),
            Axis::Group,
        ) => Shape::Varying,
        (&Op::Slot(slot), _) => Shape::Strided(function.slots[slot].stride() as i64),
        (Op::Query(LocalId(asked) | GlobalId(asked)), Axis::Dimension(along))
            if *asked == along =>
        {
            Shape::Strided(1)
        }
        (Op::Query(SubGroupLocalId), Axis::X) => Shape::Strided(1),
        (Op::Query(SubGroupId | SubGroupLocalId), Axis::Dimension(1..)) => Shape::Varying,
        _ => Shape::UNIFORM,
    }
}

/// The shape along a loop's iterations of a phi of its header: strided if each trip adds a constant.
pub(super) fn counter_shape(function: &Function, graph: &Graph, id: Loop, phi: Value) -> Shape {
    /// How many additions a step may be made of.
    const MAX_STEPS: usize = 16;
    let step = |mut next: Value| {
        let mut total = 0_i64;
        for _ in 0..MAX_STEPS {
            let (previous, added) = match *function.op(next) {
                _ if next == phi => return Some(function.ty(phi).signed(total as u64)),
                Op::Binary(BinaryOp::Add, a, b) | Op::PtrAdd(a, b) => (a, function.as_signed(b)?),
                Op::Binary(BinaryOp::Sub, a, b) => (a, function.as_signed(b)?.wrapping_neg()),
                _ => return None,
            };
            (next, total) = (previous, total.wrapping_add(added));
        }
        None
    };
    let back_edges = incoming(function, phi).iter().filter(|edge| graph.loops.contains(id, edge.0));
    let shapes = back_edges.map(|edge| step(edge.1).map_or(Shape::Varying, Shape::Strided));
    shapes.reduce(Shape::join).unwrap_or_default()
}

/// The shape of an instruction that is not a phi.
pub(super) fn transfer(
    function: &Function,
    value: Value,
    inputs: Inputs<'_>,
    of: impl Fn(Value) -> Shape,
) -> Shape {
    let (op, ty) = (function.op(value), function.ty(value));
    let mut is_uniform = true;
    op.for_each_operand(|operand| is_uniform &= of(operand) == Shape::UNIFORM);
    let constant = |value| function.as_signed(value);
    let shape = match *op {
        Op::Atomic(..) | Op::CompareExchange(..) | Op::Call(..) | Op::Host(..) => Shape::Varying,
        // A packet reads it once, but the next packet may find something else.
        Op::Load(..) if !matches!(inputs.axis, Axis::Dimension(_)) && op.watches_memory() => {
            Shape::Varying
        }
        Op::Packet(PacketOp::Restore(number), _) => {
            inputs.saved.get(number as usize).copied().unwrap_or_default()
        }
        Op::SubGroup(op, ref operands) => match op {
            _ if inputs.axis != Axis::X => Shape::Varying,
            SubGroupOp::Ballot => Shape::UNIFORM,
            SubGroupOp::Reduce { cluster, .. } if usize::from(cluster) == MAX_SUB_GROUP_SIZE => {
                Shape::UNIFORM
            }
            SubGroupOp::Shuffle if of(operands[1]) == Shape::UNIFORM => Shape::UNIFORM,
            _ => Shape::Varying,
        },
        Op::Packet(PacketOp::Bounds(_) | PacketOp::Lookup(_), ref operands) => of(operands[0]),
        _ if is_uniform => Shape::UNIFORM,
        _ if ty == Type::Bool || ty.is_float() => Shape::Varying,
        Op::Binary(BinaryOp::Add, a, b) | Op::PtrAdd(a, b) => of(a).plus(of(b)),
        Op::Binary(BinaryOp::Sub, a, b) => of(a).plus(of(b).times(-1)),
        Op::Binary(BinaryOp::Mul, a, b) => match (constant(a), constant(b)) {
            (_, Some(factor)) => of(a).times(factor),
            (Some(factor), _) => of(b).times(factor),
            _ => Shape::Varying,
        },
        Op::Binary(BinaryOp::Shl, a, b) => {
            constant(b).map_or(Shape::Varying, |count| of(a).times(1 << (count as u32 % ty.bits())))
        }
        Op::Unary(UnaryOp::Not, a) => of(a).times(-1),
        Op::Convert(ConvertOp::Truncate | ConvertOp::Bitcast, a) => of(a),
        Op::Convert(ConvertOp::SignExtend | ConvertOp::ZeroExtend, a)
            if matches!(inputs.axis, Axis::Iterations(_)) && function.ty(a) == Type::I32 =>
        {
            of(a).short()
        }
        Op::Select(condition, a, b) if of(condition) == Shape::UNIFORM => of(a).join(of(b)),
        Op::Packet(PacketOp::Widen, ref operands) => of(operands[0]).short(),
        Op::Packet(PacketOp::Element { shift }, ref operands) => {
            of(operands[0]).plus(of(operands[1]).times(1 << shift).short())
        }
        Op::Packet(PacketOp::Interleaved { shift }, ref operands)
            if matches!(inputs.axis, Axis::Iterations(_)) =>
        {
            of(operands[1]).times(1 << shift).short()
        }
        Op::Packet(PacketOp::Interleaved { shift }, ref operands)
            if of(operands[1]) == Shape::UNIFORM && matches!(inputs.axis, Axis::Dimension(_)) =>
        {
            Shape::Strided(1 << shift)
        }
        _ => Shape::Varying,
    };
    shape.map(|stride| Some(ty.signed(stride as u64)))
}
