//! Makes a module fit to run with subnormal numbers flushed to zero.

use crate::UnaryOp::{Ceil, Floor, RoundEven, Trunc};
use crate::edit::rewrite_block;
use crate::{BinaryOp, Module, Op, SubGroupOp};

/// Sets [`Module::flushes_subnormals`], and multiplies by one the result of each minimum or maximum
/// and the operand of each rounding. Some implementations of those operations flush a subnormal
/// operand and others pass it through, but a multiplication always flushes.
pub fn flush_subnormals(module: &mut Module) {
    module.flushes_subnormals = true;
    for function in module.functions.values_mut() {
        for block in function.blocks.keys() {
            rewrite_block(function, block, |builder, value| {
                let (op, ty) = (builder.function.op(value).clone(), builder.ty(value));
                if let Op::Unary(kind @ (Floor | Ceil | Trunc | RoundEven), number) = op {
                    let one = builder.float(ty, 1.0);
                    let flushed = builder.binary(BinaryOp::FMul, number, one);
                    builder.function.values[value].op = Op::Unary(kind, flushed);
                } else if let Op::Binary(kind, ..)
                | Op::SubGroup(
                    SubGroupOp::Reduce { op: kind, .. } | SubGroupOp::Scan { op: kind, .. },
                    _,
                ) = op
                    && matches!(kind, BinaryOp::FMin | BinaryOp::FMax)
                {
                    let (chosen, one) = (builder.push(op, ty), builder.float(ty, 1.0));
                    builder.function.values[value].op = Op::Binary(BinaryOp::FMul, chosen, one);
                }
                true
            });
        }
    }
}
