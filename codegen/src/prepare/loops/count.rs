//! Computes, before a loop, for how many iterations all that its plan needs is sure to hold.

use cranecl_ir::BinaryOp::{Add, Mul, Or, Sub, UDiv, UMin, UShr, Xor};
use cranecl_ir::passes::partial_sums::PARTIAL_SUMS;
use cranecl_ir::{BinaryOp, Builder, Condition, ConvertOp, Type, UnaryOp, Value};
use rustc_hash::FxHashMap;

use super::Plan;
use super::dependences::{Dependence, Stream};
use super::plan::Limit;

/// A strip's most iterations. Times any stride that is tested, it is far from wrapping.
const MOST: i64 = 1 << 30;

/// Gives the count as an `I64`. `firsts` maps each of the loop's phis to its value in the first
/// iteration, and gains the same for the affine values that the tests need.
pub(super) fn safe_count(
    builder: &mut Builder<'_>,
    plan: &Plan,
    firsts: &mut FxHashMap<Value, Value>,
) -> Value {
    for &value in &plan.needed {
        let mut op = builder.function.op(value).clone();
        op.map_operands(|operand| firsts.get(&operand).copied().unwrap_or(operand));
        firsts.insert(value, builder.push(op, builder.ty(value)));
    }
    let first = |value: Value| firsts.get(&value).copied().unwrap_or(value);
    let stride = |value: Value| plan.affine.get(&value).copied().unwrap_or(0);
    let (count, holds) = (builder.int(Type::I64, MOST - 1), builder.int(Type::Bool, 1));
    let mut counter = Counter { builder, last: count, holds };
    for &limit in &plan.limits {
        match limit {
            Limit::Is(value, true) => counter.require(first(value)),
            Limit::Is(value, false) => {
                let opposite = counter.builder.unary(UnaryOp::Not, first(value));
                counter.require(opposite);
            }
            Limit::Holds(condition, a, b) => {
                counter.compare(condition, [a, b].map(|it| (first(it), stride(it))))
            }
            Limit::Fits(value, is_unsigned) => {
                let [least, most] = [if is_unsigned { 0 } else { i32::MIN }, i32::MAX]
                    .map(|it| (counter.builder.int(Type::I32, it.into()), 0));
                counter.compare(Condition::SLe, [least, (first(value), stride(value).min(0))]);
                counter.compare(Condition::SLe, [(first(value), stride(value).max(0)), most]);
            }
        }
    }
    if let Some((_, ring)) = plan.ring {
        let (used, none) = (
            counter.builder.binary_constant(BinaryOp::And, first(ring), PARTIAL_SUMS - 1),
            counter.builder.int(Type::I32, 0),
        );
        counter.compare(Condition::Eq, [(used, 0), (none, 0)]);
    }
    for Dependence { accesses, collisions } in &plan.dependences {
        let starts = accesses.map(|it| counter.builder.bitcast(first(it.address), Type::I64));
        let is_apart = match collisions {
            Some(range) => {
                let distance = counter.builder.binary(Sub, starts[1], starts[0]);
                let shifted = counter.builder.binary_constant(Add, distance, -range.start);
                let length = counter.builder.int(Type::I64, range.end - range.start);
                counter.builder.compare(Condition::ULe, length, shifted)
            }
            None => {
                let [a, b] = [0, 1].map(|it| counter.extent(starts[it], accesses[it]));
                let [before, after] = [(a, b), (b, a)]
                    .map(|(a, b)| counter.builder.compare(Condition::SLe, a[1], b[0]));
                counter.builder.binary(Or, before, after)
            }
        };
        counter.require(is_apart);
    }
    let Counter { builder, last, holds } = counter;
    let (count, none) = (builder.binary_constant(Add, last, 1), builder.int(Type::I64, 0));
    builder.select(holds, count, none)
}

struct Counter<'b, 'f> {
    builder: &'b mut Builder<'f>,
    /// The last iteration in which all requirements so far are met, provided that `holds` is true.
    last: Value,
    /// Whether they are met in the first iteration.
    holds: Value,
}

impl Counter<'_, '_> {
    fn require(&mut self, condition: Value) {
        self.holds = self.builder.binary(BinaryOp::And, self.holds, condition);
    }

    /// Requires a comparison of two values, each given as its start and its stride.
    fn compare(&mut self, condition: Condition, [(a, a_stride), (b, b_stride)]: [(Value, i64); 2]) {
        let is_true = self.builder.compare(condition, a, b);
        self.require(is_true);
        let [a, b] = [a, b].map(|it| self.builder.bitcast(it, self.builder.ty(it).as_int()));
        let (moving, fixed, stride) =
            if a_stride == 0 { (b, a, b_stride) } else { (a, b, a_stride) };
        if stride == 0 {
            return;
        }
        let ty = self.builder.ty(a);
        // How far it may move: up to the other side, or else to the end of its type.
        let approaches = condition == Condition::Ne || (a_stride > 0 || b_stride < 0);
        let end = match (approaches, matches!(condition, Condition::SLt | Condition::SLe)) {
            (true, _) => fixed,
            (false, is_signed) => {
                let least = self.builder.int(ty, i64::from(is_signed) << (ty.bits() - 1));
                self.builder.binary_constant(Xor, least, -i64::from(stride > 0))
            }
        };
        let mut room = if stride > 0 {
            self.builder.binary(Sub, end, moving)
        } else {
            self.builder.binary(Sub, moving, end)
        };
        if approaches && !matches!(condition, Condition::ULe | Condition::SLe) {
            room = self.builder.binary_constant(Add, room, -1);
        }
        if ty == Type::I32 {
            room = self.builder.convert(ConvertOp::ZeroExtend, room, Type::I64);
        }
        let last = match stride.unsigned_abs() {
            step if step.is_power_of_two() => {
                self.builder.binary_constant(UShr, room, step.ilog2().into())
            }
            step => self.builder.binary_constant(UDiv, room, step as i64),
        };
        self.last = self.builder.binary(UMin, self.last, last);
    }

    /// The lowest address of a stream in the strip, and the one past its highest.
    fn extent(&mut self, start: Value, Stream { stride, bytes, .. }: Stream) -> [Value; 2] {
        let span = self.builder.binary_constant(Mul, self.last, stride);
        let end = self.builder.binary(Add, start, span);
        let (low, high) = if stride < 0 { (end, start) } else { (start, end) };
        [low, self.builder.binary_constant(Add, high, bytes)]
    }
}
