//! Identities of comparisons. Against a constant, the strict form is canonical.

use super::Simplifier;
use crate::Condition::{self, *};
use crate::ConvertOp::{self, SignExtend, ZeroExtend};
use crate::{BinaryOp, Op, Type, UnaryOp, Value, eval};

impl Simplifier<'_> {
    /// The opposite of a comparison, if there is an instruction for it.
    pub(super) fn invert(&mut self, condition: Condition, a: Value, b: Value) -> Option<Value> {
        Some(self.compare(condition.inverse_of_swapped()?, b, a))
    }

    pub(super) fn rewrite_compare(
        &mut self,
        condition: Condition,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let ty = self.ty(a);
        if ty.is_float() {
            let (a, b) = (self.as_single(a)?, self.as_single(b)?);
            return Some(self.compare(condition, a, b));
        }
        if a == b {
            return Some(self.truth(matches!(condition, Eq | ULe | SLe)));
        }
        if ty == Type::Ptr {
            let truth = self.compare_addresses(condition, a, b)?;
            return Some(self.truth(truth));
        }
        let rewritten = match (self.bits(a), self.bits(b)) {
            (_, Some(bits)) if matches!(condition, Eq | Ne) => self.equality(condition, a, bits),
            (None, None) => None,
            _ => self.order_with_constant(condition, a, b, ty),
        };
        rewritten.or_else(|| self.compare_narrow(condition, a, b))
    }

    fn equality(&mut self, condition: Condition, a: Value, bits: u64) -> Option<Value> {
        let ty = self.ty(a);
        if bits & !self.possible_bits(a) != 0 {
            return Some(self.truth(condition == Ne));
        }
        let (x, y) = match *self.op(a) {
            Op::Binary(BinaryOp::Sub | BinaryOp::Xor, x, y) if bits == 0 => (x, y),
            Op::Binary(BinaryOp::Add, x, y) => {
                (x, self.constant(ty, bits.wrapping_sub(self.bits(y)?)))
            }
            _ => return None,
        };
        Some(self.compare(condition, x, y))
    }

    fn order_with_constant(
        &mut self,
        condition: Condition,
        a: Value,
        b: Value,
        ty: Type,
    ) -> Option<Value> {
        let (least, strict) = match condition {
            SLt | SLe => (1 << (ty.bits() - 1), SLt),
            _ => (0, ULt),
        };
        let most = least ^ ty.mask();
        Some(match (condition, self.bits(a), self.bits(b)) {
            (SLt | ULt, left, right) if left == Some(most) || right == Some(least) => {
                self.truth(false)
            }
            (SLe | ULe, left, right) if left == Some(least) || right == Some(most) => {
                self.truth(true)
            }
            (SLe | ULe, Some(left), _) => {
                let below = self.constant(ty, left.wrapping_sub(1));
                self.compare(strict, below, b)
            }
            (SLe | ULe, _, Some(right)) => {
                let above = self.constant(ty, right.wrapping_add(1));
                self.compare(strict, a, above)
            }
            (ULt, Some(0), _) => self.compare(Ne, b, a),
            (ULt, _, Some(1)) => {
                let zero = self.constant(ty, 0);
                self.compare(Eq, a, zero)
            }
            _ => return None,
        })
    }

    /// Compares two extended values before their extension.
    fn compare_narrow(&mut self, condition: Condition, a: Value, b: Value) -> Option<Value> {
        let (extend, from) = [a, b].into_iter().find_map(|side| match *self.op(side) {
            Op::Convert(extend @ (SignExtend | ZeroExtend), x) => Some((extend, self.ty(x))),
            _ => None,
        })?;
        let (a, b) = (self.unextended(a, extend, from)?, self.unextended(b, extend, from)?);
        Some(match (condition, from, extend) {
            (Ne, Type::Bool, _) => self.binary(BinaryOp::Xor, a, b),
            (Eq, Type::Bool, _) => {
                let differ = self.binary(BinaryOp::Xor, a, b);
                self.unary(UnaryOp::Not, differ)
            }
            (_, Type::Bool, _) => return None,
            (SLt, _, ZeroExtend) => self.compare(ULt, a, b),
            (SLe, _, ZeroExtend) => self.compare(ULe, a, b),
            _ => self.compare(condition, a, b),
        })
    }

    /// The value of type `from` that `extend` turns into `value`.
    pub(super) fn unextended(
        &mut self,
        value: Value,
        extend: ConvertOp,
        from: Type,
    ) -> Option<Value> {
        match *self.op(value) {
            Op::Convert(op, x) if op == extend && self.ty(x) == from => Some(x),
            Op::Const(bits)
                if eval::convert(extend, from, self.ty(value), bits & from.mask()) == bits =>
            {
                Some(self.constant(from, bits))
            }
            _ => None,
        }
    }
}
