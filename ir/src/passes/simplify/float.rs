//! The identities of float arithmetic that keep every bit, signed zeros included.

use super::Simplifier;
use crate::BinaryOp::{self, *};
use crate::{ConvertOp, Op, Type, UnaryOp, Value, eval};

impl Simplifier<'_> {
    fn number_of(&self, value: Value) -> Option<f64> {
        Some(eval::float(self.ty(value), self.bits(value)?))
    }

    fn is_exactly(&self, value: Value, number: f64) -> bool {
        self.number_of(value).is_some_and(|own| own.to_bits() == number.to_bits())
    }

    fn negated(&self, value: Value) -> Option<Value> {
        match *self.op(value) {
            Op::Unary(UnaryOp::FNeg, x) => Some(x),
            _ => None,
        }
    }

    pub(super) fn rewrite_float(
        &mut self,
        op: BinaryOp,
        a: Value,
        b: Value,
        ty: Type,
    ) -> Option<Value> {
        let is_identity = match op {
            FAdd => self.is_exactly(b, -0.0),
            FSub => self.is_exactly(b, 0.0),
            FMul | FDiv => self.is_exactly(b, 1.0),
            _ => a == b,
        };
        Some(match (op, self.negated(a), self.negated(b)) {
            _ if is_identity && self.keeps_subnormals() => a,
            (FAdd, _, Some(y)) => self.binary(FSub, a, y),
            (FAdd, Some(x), _) => self.binary(FSub, b, x),
            (FSub, _, Some(y)) => self.binary(FAdd, a, y),
            (FMul | FDiv, Some(x), Some(y)) => self.binary(op, x, y),
            (FMul | FDiv, Some(x), _) if self.bits(b).is_some() => {
                let flipped = self.unary(UnaryOp::FNeg, b);
                self.binary(op, x, flipped)
            }
            (FDiv, ..) => {
                let reciprocal = exact_reciprocal(ty, self.bits(b)?)?;
                self.binary_constant(FMul, a, reciprocal)
            }
            _ => return None,
        })
    }

    pub(super) fn rewrite_fma(&mut self, a: Value, b: Value, c: Value, ty: Type) -> Option<Value> {
        if self.is_exactly(b, 1.0) {
            Some(self.binary(FAdd, a, c))
        } else if self.is_exactly(b, -1.0) {
            Some(self.binary(FSub, c, a))
        } else if self.is_exactly(c, -0.0) {
            Some(self.binary(FMul, a, b))
        } else {
            Some(self.emit(Op::Fma(self.negated(a)?, self.negated(b)?, c), ty))
        }
    }

    /// The `F32` that the `F64` `value` equals, if it plainly is one.
    pub(super) fn as_single(&mut self, value: Value) -> Option<Value> {
        match *self.op(value) {
            Op::Convert(ConvertOp::FloatResize, x) if self.ty(x) == Type::F32 => Some(x),
            Op::Const(bits) if self.ty(value) == Type::F64 => {
                let single = f64::from_bits(bits) as f32;
                let is_exact = f64::from(single).to_bits() == bits && !single.is_subnormal();
                is_exact.then(|| self.constant(Type::F32, single.to_bits().into()))
            }
            _ => None,
        }
    }

    /// Rounds the `F64` `value` to `F32` by computing it in `F32`. One operation on singles rounds
    /// the same either way, as a double has more than twice their digits.
    pub(super) fn demote(&mut self, value: Value) -> Option<Value> {
        use UnaryOp::*;
        match *self.op(value) {
            _ if !self.keeps_subnormals() => None,
            Op::Binary(op, a, b) => {
                let (a, b) = (self.as_single(a)?, self.as_single(b)?);
                Some(self.binary(op, a, b))
            }
            Op::Unary(op @ (FNeg | FAbs | Sqrt | Floor | Ceil | Trunc | RoundEven), a) => {
                let a = self.as_single(a)?;
                Some(self.unary(op, a))
            }
            _ => self.as_single(value),
        }
    }
}

/// The reciprocal of a power of two, if both are normal.
fn exact_reciprocal(ty: Type, bits: u64) -> Option<u64> {
    let number = eval::float(ty, bits);
    let is_power_of_two = number.to_bits() << 12 == 0;
    let (is_normal, reciprocal) = if ty == Type::F32 {
        let single = number as f32;
        (single.is_normal() && single.recip().is_normal(), single.recip().to_bits().into())
    } else {
        (number.is_normal() && number.recip().is_normal(), number.recip().to_bits())
    };
    (is_power_of_two && is_normal).then_some(reciprocal)
}
