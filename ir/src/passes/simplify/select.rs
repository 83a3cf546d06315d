//! Identities of selects: logic on `Bool`, minima and maxima, and choices between constants.

use super::{Simplifier, evaluate};
use crate::BinaryOp::*;
use crate::ConvertOp::{SignExtend, ZeroExtend};
use crate::{Condition, Op, Type, UnaryOp, Value, eval};

impl Simplifier<'_> {
    pub(super) fn rewrite_select(
        &mut self,
        condition: Value,
        a: Value,
        b: Value,
        ty: Type,
    ) -> Option<Value> {
        match (self.op(condition), self.op(a), self.op(b)) {
            _ if a == b => Some(a),
            (&Op::Const(bits), ..) => Some(if bits != 0 { a } else { b }),
            (&Op::Unary(UnaryOp::Not, inverse), ..) => Some(self.select(inverse, b, a)),
            (_, &Op::Select(inner, x, _), _) if inner == condition => {
                Some(self.select(condition, x, b))
            }
            (_, _, &Op::Select(inner, _, y)) if inner == condition => {
                Some(self.select(condition, a, y))
            }
            (_, &Op::Select(inner, x, y), _) if y == b => {
                let both = self.binary(And, condition, inner);
                Some(self.select(both, x, b))
            }
            _ if ty == Type::Bool => self.select_as_logic(condition, a, b),
            _ => self.extremum(condition, a, b).or_else(|| self.select_flags(condition, a, b, ty)),
        }
    }

    fn select_as_logic(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let truth_of = |arm, if_same| if arm == condition { Some(if_same) } else { self.bits(arm) };
        let (op, is_inverted, other) = match (truth_of(a, 1), truth_of(b, 0)) {
            (Some(1), _) => (Or, false, b),
            (_, Some(0)) => (And, false, a),
            (Some(_), _) => (And, true, b),
            (_, Some(_)) => (Or, true, a),
            (None, None) => return None,
        };
        let condition = if is_inverted { self.unary(UnaryOp::Not, condition) } else { condition };
        Some(self.binary(op, condition, other))
    }

    /// A choice between extended `Bool`s as the extension of a choice.
    fn select_flags(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> Option<Value> {
        if !ty.is_int() {
            return None;
        }
        [ZeroExtend, SignExtend].into_iter().find_map(|extend| {
            let a = self.unextended(a, extend, Type::Bool)?;
            let b = self.unextended(b, extend, Type::Bool)?;
            let flag = self.select(condition, a, b);
            Some(self.convert(extend, flag, ty))
        })
    }

    fn extremum(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let Op::Compare(condition, x, y) = *self.op(condition) else { return None };
        let ty = self.ty(a);
        if ty == Type::Ptr || self.ty(x) != ty {
            return None;
        }
        let is_same_pair = (x, y) == (a, b) || (x, y) == (b, a);
        let (min, max) = match condition {
            Condition::Eq => return is_same_pair.then_some(b),
            Condition::Ne => return is_same_pair.then_some(a),
            Condition::SLt | Condition::SLe => (SMin, SMax),
            Condition::ULt | Condition::ULe => (UMin, UMax),
            Condition::FLt if self.keeps_subnormals() => (FMin, FMax),
            _ => return None,
        };
        // `x <= 5 ? x : 5` has become `x < 6 ? x : 5`.
        let precedes = |low, high| {
            matches!(condition, Condition::SLt | Condition::ULt)
                && self.bits(low).zip(self.bits(high)).is_some_and(|(low, high)| {
                    let in_order = eval::compare(condition, ty, low, high);
                    in_order && low.wrapping_add(1) & ty.mask() == high
                })
        };
        let is_ordered = |low, high| {
            (x == low && (y == high || precedes(high, y))) || (y == high && precedes(x, low))
        };
        let op = if is_ordered(a, b) { min } else { is_ordered(b, a).then_some(max)? };
        Some(self.binary(op, a, b))
    }

    /// The condition and the two constants that `value` chooses between.
    fn as_choice(&self, value: Value) -> Option<(Value, u64, u64)> {
        match *self.op(value) {
            Op::Select(condition, a, b) => Some((condition, self.bits(a)?, self.bits(b)?)),
            Op::Convert(ZeroExtend, x) if self.ty(x) == Type::Bool => Some((x, 1, 0)),
            Op::Convert(SignExtend, x) if self.ty(x) == Type::Bool => {
                Some((x, self.ty(value).mask(), 0))
            }
            _ => None,
        }
    }

    /// Arithmetic on constants and one choice of constants, as a choice of its two results.
    pub(super) fn fold_into_choice(&mut self, op: &Op, ty: Type) -> Option<Value> {
        let chosen = match *op {
            Op::Unary(_, a) | Op::Convert(_, a) => a,
            Op::Binary(_, a, b) | Op::Compare(_, a, b) if self.bits(b).is_some() => a,
            Op::Binary(_, a, b) | Op::Compare(_, a, b) if self.bits(a).is_some() => b,
            _ => return None,
        };
        let (condition, if_true, if_false) = self.as_choice(chosen)?;
        let result = |bits| {
            let operand = |value| if value == chosen { Some(bits) } else { self.bits(value) };
            evaluate(self.function, op, ty, operand)
        };
        let (a, b) = (result(if_true)?, result(if_false)?);
        let (a, b) = (self.constant(ty, a), self.constant(ty, b));
        Some(self.select(condition, a, b))
    }
}
