//! Identities of integer and `Bool` arithmetic.

use super::Simplifier;
use crate::BinaryOp::{self, *};
use crate::{ConvertOp, Op, Type, UnaryOp, Value, eval};

impl Simplifier<'_> {
    pub(super) fn rewrite_unary(&mut self, op: UnaryOp, a: Value, ty: Type) -> Option<Value> {
        use UnaryOp::*;
        match (op, self.op(a)) {
            (Not, &Op::Unary(Not, x)) | (FNeg, &Op::Unary(FNeg, x)) => Some(x),
            (Not, &Op::Compare(condition, x, y)) => self.invert(condition, x, y),
            (FAbs, &Op::Unary(FNeg | FAbs, x)) => Some(self.unary(FAbs, x)),
            (Floor | Ceil | Trunc | RoundEven, Op::Unary(Floor | Ceil | Trunc | RoundEven, _)) => {
                Some(a)
            }
            (Extend8 | Extend16, _) => {
                let width = if op == Extend8 { 8 } else { 16 };
                if self.fits_signed(a, width) {
                    return Some(a);
                }
                let source = self.source_of_bits(a, ty.mask() >> (32 - width))?;
                Some(self.unary(op, source))
            }
            _ => None,
        }
    }

    pub(super) fn rewrite_integer(
        &mut self,
        op: BinaryOp,
        a: Value,
        b: Value,
        ty: Type,
    ) -> Option<Value> {
        if let Some(bits) = self.bits(b) {
            return match op {
                Shl | UShr | SShr | RotateLeft => self.shift_by_constant(op, a, bits, ty),
                And | Or | Xor => self.logic_with_constant(op, a, bits, ty),
                _ => self.arithmetic_with_constant(op, a, bits, ty),
            };
        }
        match op {
            Sub | Xor | SRem | URem if a == b => Some(self.constant(ty, 0)),
            And | Or | SMin | SMax | UMin | UMax if a == b => Some(a),
            Shl | UShr | SShr | RotateLeft | SDiv | UDiv | SRem | URem
                if self.bits(a) == Some(0) =>
            {
                Some(a)
            }
            Shl | UShr | SShr | RotateLeft => {
                let count = self.source_of_bits(b, u64::from(ty.bits() - 1))?;
                Some(self.binary(op, a, count))
            }
            Sub => self.difference(a, b, ty),
            Add | And | Or | Xor => self.pair(op, a, b, ty).or_else(|| self.pair(op, b, a, ty)),
            _ => None,
        }
    }

    /// `(x op c1) op c2` as `x op (c1 op c2)`.
    fn join_constants(&mut self, op: BinaryOp, a: Value, bits: u64, ty: Type) -> Option<Value> {
        let (x, inner) = self.with_constant(a, op)?;
        Some(self.binary_constant(op, x, eval::binary(op, ty, inner, bits)))
    }

    pub(super) fn negate(&mut self, a: Value) -> Value {
        let zero = self.constant(self.ty(a), 0);
        self.binary(Sub, zero, a)
    }

    fn arithmetic_with_constant(
        &mut self,
        op: BinaryOp,
        a: Value,
        bits: u64,
        ty: Type,
    ) -> Option<Value> {
        let power = u64::from(bits.trailing_zeros());
        Some(match (op, ty.signed(bits)) {
            (Add | Sub | UMax, 0) | (Mul, 1) | (SDiv | UDiv, 0 | 1) | (UMin, -1) => a,
            (Mul | SMulHigh | UMulHigh | UMin, 0) | (SRem, -1..=1) | (URem, 0 | 1) => {
                self.constant(ty, 0)
            }
            (Mul | SDiv, -1) => self.negate(a),
            (Sub, _) => self.binary_constant(Add, a, bits.wrapping_neg()),
            (Add, _)
                if let Some((first, x)) = self.operands(a, Sub)
                    && let Some(first) = self.bits(first) =>
            {
                let first = self.constant(ty, first.wrapping_add(bits));
                self.binary(Sub, first, x)
            }
            (Mul, _) if bits.is_power_of_two() => self.binary_constant(Shl, a, power),
            (Mul, _) if let Some((x, count)) = self.with_constant(a, Shl) => {
                self.binary_constant(Mul, x, eval::binary(Shl, ty, bits, count))
            }
            (UDiv, _) if bits.is_power_of_two() => self.binary_constant(UShr, a, power),
            (URem, _) if bits.is_power_of_two() => self.binary_constant(And, a, bits - 1),
            (SDiv, 2..) if self.is_non_negative(a) => self.binary_constant(UDiv, a, bits),
            (SRem, 2..) if self.is_non_negative(a) => self.binary_constant(URem, a, bits),
            (Add | Mul | SMin | SMax | UMin | UMax, _) => self.join_constants(op, a, bits, ty)?,
            _ => return None,
        })
    }

    fn logic_with_constant(
        &mut self,
        op: BinaryOp,
        a: Value,
        bits: u64,
        ty: Type,
    ) -> Option<Value> {
        match op {
            Or | Xor if bits == 0 => return Some(a),
            Or if bits == ty.mask() => return Some(self.constant(ty, bits)),
            Xor if bits == ty.mask() => return Some(self.unary(UnaryOp::Not, a)),
            And => {
                let possible = self.possible_bits(a);
                if possible & bits == 0 {
                    return Some(self.constant(ty, 0));
                }
                if possible & !bits == 0 {
                    return Some(a);
                }
                if let Some(source) = self.source_of_bits(a, bits) {
                    return Some(self.binary_constant(And, source, bits));
                }
            }
            _ => {}
        }
        self.join_constants(op, a, bits, ty)
    }

    /// An operand of `value` that agrees with it in the bits of `wanted`.
    pub(super) fn source_of_bits(&self, value: Value, wanted: u64) -> Option<Value> {
        match *self.op(value) {
            Op::Unary(UnaryOp::Extend8, x) if wanted <= 0xff => Some(x),
            Op::Unary(UnaryOp::Extend16, x) if wanted <= 0xffff => Some(x),
            Op::Binary(And, x, mask) if wanted & !self.bits(mask)? == 0 => Some(x),
            Op::Binary(Or | Xor, x, y) if self.possible_bits(y) & wanted == 0 => Some(x),
            Op::Binary(Or | Xor, x, y) if self.possible_bits(x) & wanted == 0 => Some(y),
            _ => None,
        }
    }

    fn shift_by_constant(&mut self, op: BinaryOp, a: Value, bits: u64, ty: Type) -> Option<Value> {
        let size = u64::from(ty.bits());
        let count = bits % size;
        if count == 0 {
            return Some(a);
        }
        if count != bits {
            return Some(self.binary_constant(op, a, count));
        }
        if let Op::Binary(inner_op, x, inner) = *self.op(a)
            && let Some(inner) = self.bits(inner)
        {
            let total = inner % size + count;
            match (inner_op, op) {
                (Shl, Shl) | (UShr, UShr) if total >= size => return Some(self.constant(ty, 0)),
                (Shl, Shl) | (UShr, UShr) | (RotateLeft, RotateLeft) => {
                    return Some(self.binary_constant(op, x, total));
                }
                (SShr, SShr) => return Some(self.binary_constant(op, x, total.min(size - 1))),
                (Mul, Shl) => return Some(self.binary_constant(Mul, x, inner << count)),
                (Shl, UShr) | (UShr | SShr, Shl) if inner == count => {
                    let mask = eval::binary(op, ty, ty.mask(), count);
                    return Some(self.binary_constant(And, x, mask));
                }
                (Shl, SShr) if inner == count && ty == Type::I32 && matches!(count, 16 | 24) => {
                    let extend = if count == 24 { UnaryOp::Extend8 } else { UnaryOp::Extend16 };
                    return Some(self.unary(extend, x));
                }
                _ => {}
            }
        }
        match op {
            SShr if self.is_non_negative(a) => Some(self.binary_constant(UShr, a, count)),
            UShr if self.possible_bits(a) >> count == 0 => Some(self.constant(ty, 0)),
            Shl | UShr => {
                let wanted = eval::binary(if op == Shl { UShr } else { Shl }, ty, ty.mask(), count);
                let source = self.source_of_bits(a, wanted)?;
                Some(self.binary_constant(op, source, count))
            }
            _ => None,
        }
    }

    fn difference(&mut self, a: Value, b: Value, ty: Type) -> Option<Value> {
        Some(match (self.op(a), self.op(b)) {
            (&Op::Binary(Add, x, y), _) if y == b => x,
            (&Op::Binary(Add, x, y), _) if x == b => y,
            (_, &Op::Binary(Sub, x, y)) if x == a => y,
            (_, &Op::Binary(Sub, x, y)) if self.bits(x) == Some(0) => self.binary(Add, a, y),
            (_, &Op::Binary(Add, x, y)) if x == a => self.negate(y),
            (_, &Op::Binary(Add, x, y)) if y == a => self.negate(x),
            (&Op::Binary(Add, x, y), &Op::Binary(Add, z, w)) if x == z => self.binary(Sub, y, w),
            (&Op::Const(first), &Op::Binary(Add, x, y)) => {
                let first = self.constant(ty, first.wrapping_sub(self.bits(y)?));
                self.binary(Sub, first, x)
            }
            (&Op::Convert(ConvertOp::Bitcast, p), &Op::Convert(ConvertOp::Bitcast, q))
                if self.ty(p) == Type::Ptr =>
            {
                self.distance(p, q)?
            }
            _ => return None,
        })
    }

    /// Rules for a commutative operation, which the caller tries both ways round.
    fn pair(&mut self, op: BinaryOp, a: Value, b: Value, ty: Type) -> Option<Value> {
        use ConvertOp::{SignExtend, ZeroExtend};
        Some(match (op, self.op(a), self.op(b)) {
            (Add, &Op::Binary(Sub, x, y), _) if y == b => x,
            (Add, &Op::Binary(Sub, x, y), _) if self.bits(x) == Some(0) => self.binary(Sub, b, y),
            (Xor, &Op::Binary(Xor, x, y), _) if x == b || y == b => {
                if x == b {
                    y
                } else {
                    x
                }
            }
            (And | Or, &Op::Binary(inner @ (And | Or), x, y), _) if x == b || y == b => {
                if inner == op { a } else { b }
            }
            (_, &Op::Unary(UnaryOp::Not, x), _) if x == b => {
                self.constant(ty, if op == And { 0 } else { u64::MAX })
            }
            (
                And | Or | Xor,
                &Op::Convert(extend @ (SignExtend | ZeroExtend), x),
                &Op::Convert(other, y),
            ) if other == extend && self.ty(x) == self.ty(y) => {
                let narrow = self.binary(op, x, y);
                self.convert(extend, narrow, ty)
            }
            (Add | Or | Xor, &Op::Binary(Shl, x, left), &Op::Binary(UShr, y, right))
                if x == y && self.is_rotation(op, left, right, ty) =>
            {
                self.binary(RotateLeft, x, left)
            }
            _ => return None,
        })
    }

    /// Whether `x << left op x >> right` rotates `x`. With a count of 0, only `Or` does.
    fn is_rotation(&self, op: BinaryOp, left: Value, right: Value, ty: Type) -> bool {
        let size = u64::from(ty.bits());
        if let (Some(left), Some(right)) = (self.bits(left), self.bits(right)) {
            return left % size + right % size == size;
        }
        let is_complement = |count, of| {
            self.operands(count, Sub).is_some_and(|(whole, part)| {
                part == of && self.bits(whole).is_some_and(|whole| whole % size == 0)
            })
        };
        op == Or && (is_complement(left, right) || is_complement(right, left))
    }
}
