//! Answers in scalar code whether any or all of a *ramp*, lanes that count up by one, are
//! below a bound. Guards such as `i < n` and `lid == 0` then cost a packet a few instructions.

use cranecl_ir::analysis::Cfg;
use cranecl_ir::edit::rewrite_block;
use cranecl_ir::{BinaryOp, Builder, Condition, Function, Op, PacketOp, Type, UnaryOp, Value};

/// How many logical operations a mask may be away from its comparisons.
const MAX_DEPTH: u32 = 3;

pub(super) fn test_ends(function: &mut Function, cfg: &Cfg) {
    for &block in cfg.order() {
        rewrite_block(function, block, |builder, value| {
            if matches!(builder.function.op(value), Op::Compare(..)) {
                copy_ramps(builder, value);
            }
            let Op::Packet(op @ (PacketOp::Any | PacketOp::All), ref operands) =
                *builder.function.op(value)
            else {
                return true;
            };
            let mask = operands[0];
            // What a failed attempt leaves behind is dropped later, as nothing uses it.
            if builder.function.values[mask].lanes > 1
                && let Some(answer) = holds(builder, mask, op == PacketOp::All, MAX_DEPTH)
            {
                let function = &mut *builder.function;
                function.values[value].op = function.op(answer).clone();
            }
            true
        });
    }
}

/// Gives a comparison ramps of its own, which can follow it behind its guard.
fn copy_ramps(builder: &mut Builder<'_>, comparison: Value) {
    let mut op = builder.function.op(comparison).clone();
    op.map_operands(|operand| match *builder.function.op(operand) {
        Op::Binary(BinaryOp::Add, a, b) if is_ramp_or_test(builder.function, operand) => {
            builder.binary(BinaryOp::Add, a, b)
        }
        _ => operand,
    });
    builder.function.values[comparison].op = op;
}

/// Whether `value` is made of nothing but scalars and ramps, and so is cheap to make late.
pub(super) fn is_ramp_or_test(function: &Function, value: Value) -> bool {
    let is_simple = |value: Value| {
        function.values[value].lanes == 1
            || matches!(function.op(value), Op::Packet(PacketOp::Splat | PacketOp::Steps(_), _))
    };
    let is_ramp = |value: Value| match *function.op(value) {
        Op::Binary(BinaryOp::Add, a, b) => is_simple(a) && is_simple(b),
        _ => is_simple(value),
    };
    function.values[value].lanes > 1
        && match *function.op(value) {
            Op::Compare(_, a, b) => is_ramp(a) && is_ramp(b),
            _ => is_ramp(value),
        }
}

/// Whether `mask` holds in all lanes, or in any.
fn holds(builder: &mut Builder<'_>, mask: Value, in_all: bool, depth: u32) -> Option<Value> {
    let is_scalar = |value: Value| builder.function.values[value].lanes == 1;
    match *builder.function.op(mask) {
        _ if is_scalar(mask) => Some(mask),
        Op::Compare(condition, a, b) => compare(builder, condition, [a, b], in_all),
        Op::Unary(UnaryOp::Not, a) => {
            let opposite = holds(builder, a, !in_all, depth.checked_sub(1)?)?;
            Some(builder.unary(UnaryOp::Not, opposite))
        }
        Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b)
            if in_all == (op == BinaryOp::And) || is_scalar(a) || is_scalar(b) =>
        {
            let a = holds(builder, a, in_all, depth.checked_sub(1)?)?;
            let b = holds(builder, b, in_all, depth - 1)?;
            Some(builder.binary(op, a, b))
        }
        _ => None,
    }
}

fn compare(
    builder: &mut Builder<'_>,
    condition: Condition,
    mut operands: [Value; 2],
    in_all: bool,
) -> Option<Value> {
    use Condition::*;
    let side = usize::from(builder.function.values[operands[0]].lanes == 1);
    let (first, span) = ramp(builder, operands[side])?;
    let (other, ty) = (operands[1 - side], builder.ty(first));
    if builder.function.values[other].lanes > 1 {
        return None;
    }
    let (less, least) = match condition {
        Eq | Ne if in_all == (condition == Ne) => {
            let distance = builder.binary(BinaryOp::Sub, other, first);
            let span = builder.int(ty, span);
            return Some(match condition {
                Eq => builder.compare(ULe, distance, span),
                _ => builder.compare(ULt, span, distance),
            });
        }
        SLt | SLe => (SLt, i64::MIN >> (64 - ty.bits())),
        ULt | ULe => (ULt, 0),
        _ => return None,
    };
    // A ramp that wraps holds both the greatest number and the least.
    let last = builder.binary_constant(BinaryOp::Add, first, span);
    let wraps = builder.compare(less, last, first);
    let (end, extreme) = if in_all == (side == 0) { (last, !least) } else { (first, least) };
    let extreme = builder.int(ty, extreme);
    operands[side] = builder.select(wraps, extreme, end);
    Some(builder.compare(condition, operands[0], operands[1]))
}

/// The first lane of a ramp, and how much the last lane has more than the first.
fn ramp(builder: &mut Builder<'_>, value: Value) -> Option<(Value, i64)> {
    let data = &builder.function.values[value];
    let (ty, lanes) = (data.ty, i64::from(data.lanes));
    let is_scalar = |value: Value| builder.function.values[value].lanes == 1;
    let (first, steps) = match data.op {
        _ if !matches!(ty, Type::I32 | Type::I64) => return None,
        Op::Binary(BinaryOp::Add, a, b) if is_scalar(a) => (a, b),
        Op::Binary(BinaryOp::Add, a, b) if is_scalar(b) => (b, a),
        _ => (builder.int(ty, 0), value),
    };
    matches!(builder.function.op(steps), Op::Packet(PacketOp::Steps(1), _))
        .then_some((first, lanes - 1))
}
