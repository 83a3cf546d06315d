//! Strides that usually hold. They may guide a choice, or be tested at run time, but never trusted.

use cranelift_entity::SecondaryMap;

use super::transfer::transfer;
use super::{Inputs, Shape, Shapes};
use crate::analysis::Graph;
use crate::edit::instructions;
use crate::{BinaryOp, ConvertOp, Function, Op, Value};

/// For values that vary, the stride that most packets will have all the same: `min(x + 1, last)`
/// is contiguous but at one edge, and `x / width` is uniform but where a row ends.
pub fn likely_strides(
    function: &Function,
    graph: &Graph,
    shapes: &Shapes,
) -> SecondaryMap<Value, Shape> {
    let inputs = Inputs { axis: shapes.axis, ..Inputs::default() };
    let mut likely = SecondaryMap::<Value, Shape>::new();
    for value in instructions(function, &graph.cfg) {
        if shapes.of(value) != Shape::Varying {
            continue;
        }
        let of = |value| match shapes.of(value) {
            Shape::Varying => likely[value],
            known => known,
        };
        let moving = |a, b| if of(a) == Shape::UNIFORM { of(b) } else { of(a) };
        let is_fixed = |value| of(value) == Shape::UNIFORM;
        // A mask or divisor smaller than a packet would break the stride in every packet.
        let is_long = |period| function.as_signed(period).is_none_or(|n| n.unsigned_abs() >= 63);
        let steps_uniformly = |next| match *function.op(next) {
            Op::Binary(BinaryOp::Add, from, step) | Op::PtrAdd(from, step) => {
                from == value && shapes.of(step) == Shape::UNIFORM
            }
            _ => false,
        };
        likely[value] = match *function.op(value) {
            Op::Binary(op, a, b) => match op {
                BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMin | BinaryOp::UMax => moving(a, b),
                BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::SRem | BinaryOp::URem
                    if is_fixed(b) && is_long(b) =>
                {
                    of(a)
                }
                BinaryOp::And | BinaryOp::Or | BinaryOp::Xor if is_fixed(a) && is_long(a) => of(b),
                BinaryOp::SDiv | BinaryOp::UDiv
                    if is_fixed(b) && is_long(b) && of(a) == Shape::Strided(1) =>
                {
                    Shape::UNIFORM
                }
                // This starts a division by a constant, and the shift that follows says how large.
                BinaryOp::UMulHigh | BinaryOp::SMulHigh
                    if of(a) == Shape::Strided(1)
                        && let Some(factor) = function.as_constant(b) =>
                {
                    Shape::Strided((factor >> (function.ty(value).bits() - 6) != 0).into())
                }
                BinaryOp::UShr | BinaryOp::SShr
                    if function.as_signed(b).is_some_and(|count| count >= 5)
                        && of(a) == Shape::Strided(1) =>
                {
                    Shape::UNIFORM
                }
                _ => transfer(function, value, inputs, of),
            },
            Op::Select(_, a, b) if of(a) != Shape::Varying && of(b) != Shape::Varying => {
                moving(a, b)
            }
            Op::Phi(ref incoming) if incoming.len() == 2 && of(incoming[1].1) != Shape::Varying => {
                moving(incoming[0].1, incoming[1].1)
            }
            // A counter keeps the stride that it starts with.
            Op::Phi(ref incoming) if incoming.len() == 2 && steps_uniformly(incoming[1].1) => {
                of(incoming[0].1)
            }
            // The inputs without a stride are mostly those that handle a border.
            Op::Phi(ref incoming)
                if incoming.iter().any(|edge| matches!(shapes.of(edge.1), Shape::Strided(1..))) =>
            {
                incoming
                    .iter()
                    .map(|edge| shapes.of(edge.1))
                    .find(|it| matches!(it, Shape::Strided(1..)))
                    .unwrap_or_default()
            }
            Op::Phi(ref incoming) if incoming.len() == 1 => of(incoming[0].1),
            Op::Convert(ConvertOp::SignExtend | ConvertOp::ZeroExtend | ConvertOp::Truncate, a) => {
                of(a)
            }
            Op::Unary(..) | Op::PtrAdd(..) => transfer(function, value, inputs, of),
            _ => Shape::Varying,
        };
    }
    likely
}
