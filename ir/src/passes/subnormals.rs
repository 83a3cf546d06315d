//! Makes a module fit to run with subnormal numbers flushed to zero.

use crate::edit::rewrite_block;
use crate::{BinaryOp, Module, Op, SubGroupOp};

/// Marks `module`, and multiplies each minimum and maximum by one. Some instructions for those
/// flush the operand that they choose and others copy it, but a product is always flushed.
pub fn flush_subnormals(module: &mut Module) {
    module.flushes_subnormals = true;
    for function in module.functions.values_mut() {
        for block in function.blocks.keys() {
            rewrite_block(function, block, |builder, value| {
                let (op, ty) = (builder.function.op(value).clone(), builder.ty(value));
                if let Op::Binary(kind, ..)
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
