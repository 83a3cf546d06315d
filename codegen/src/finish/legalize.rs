//! Spells out, in simpler arithmetic, the operations that the machine has no instruction for.

use cranecl_ir::BinaryOp::{self, *};
use cranecl_ir::ConvertOp::{self, *};
use cranecl_ir::Type::{self, *};
use cranecl_ir::analysis::Cfg;
use cranecl_ir::edit::rewrite_block;
use cranecl_ir::{Builder, Condition, Function, Op, PacketOp, UnaryOp, Value};

use crate::target::Machine;

const TWO_TO_31: f64 = (1u64 << 31) as f64;
const TWO_TO_32: f64 = (1u64 << 32) as f64;

pub(super) fn legalize(function: &mut Function, cfg: &Cfg, machine: Machine) {
    for &block in cfg.order() {
        rewrite_block(function, block, |builder, value| {
            let data = &builder.function.values[value];
            if matches!(data.op, Op::Phi(_) | Op::Packet(..)) {
                return true;
            }
            let (op, ty) = (data.op.clone(), data.ty);
            let Some(result) = (Expander { builder, machine }).expand(&op, ty) else { return true };
            // The expansion's last instruction takes the old one's name, so no use has to change.
            let function = &mut *builder.function;
            assert_eq!(function.blocks[block].values.pop(), Some(result));
            function.values[value] = function.values[result].clone();
            true
        });
    }
}

struct Expander<'b, 'f> {
    builder: &'b mut Builder<'f>,
    machine: Machine,
}

impl Expander<'_, '_> {
    fn expand(&mut self, op: &Op, ty: Type) -> Option<Value> {
        let has_lanes = |value: Value| self.builder.function.values[value].lanes > 1;
        let mut is_vector = false;
        op.for_each_operand(|operand| is_vector |= has_lanes(operand));
        let Machine { is_wide, has_evex, .. } = self.machine;
        let is_marked = is_vector && is_wide;
        Some(match *op {
            Op::Convert(HalfToFloat, a) if !is_marked => self.half_to_float(a),
            Op::Convert(FloatToHalf, a) if !is_marked => self.float_to_half(a),
            Op::Unary(UnaryOp::ReciprocalEstimate, a) => self.reciprocal(a),
            Op::Unary(UnaryOp::RsqrtEstimate, a) => {
                let root = self.unary(UnaryOp::Sqrt, a);
                self.reciprocal(root)
            }
            // Cranelift would make a minimum of this, which flushes a subnormal where a choice does not.
            Op::Select(condition, a, b) if ty.is_float() && self.compares(condition, a, b) => {
                let [a, b] = [a, b].map(|it| self.builder.bitcast(it, ty.as_int()));
                let chosen = self.builder.select(condition, a, b);
                self.builder.bitcast(chosen, ty)
            }
            _ if !is_vector => return None,
            Op::Fma(a, b, c) => self.fused(a, b, c),
            Op::Unary(op, a) => return self.expand_unary(op, a),
            Op::Binary(SDiv | UDiv | SRem | URem, a, b) => self.divide(op, a, b),
            Op::Binary(Mul, a, b) => return self.multiply_by_shifting(a, b),
            Op::Binary(op @ (SMulHigh | UMulHigh), a, b) if ty == I64 || !is_wide => {
                self.multiply_high(op == SMulHigh, a, b)
            }
            Op::Binary(RotateLeft, a, count) if !has_evex && !self.is_whole_bytes(count) => {
                let zero = self.int(ty, 0);
                let back = match self.builder.function.as_constant(count) {
                    Some(count) => self.int(ty, (count as i64).wrapping_neg()),
                    None => self.binary(Sub, zero, count),
                };
                let (left, right) = (self.binary(Shl, a, count), self.binary(UShr, a, back));
                self.binary(Or, left, right)
            }
            Op::Binary(op @ (Shl | UShr | SShr), a, count) if !is_wide && has_lanes(count) => {
                self.shift_bit_by_bit(op, a, count)
            }
            Op::Binary(SShr, a, count) if ty == I64 && is_wide && !has_evex => {
                let zero = self.int(ty, 0);
                let is_negative = self.compare(Condition::SLt, a, zero);
                let sign = self.convert(SignExtend, is_negative, ty);
                let magnitude = self.binary(Xor, a, sign);
                let shifted = self.binary(UShr, magnitude, count);
                self.binary(Xor, shifted, sign)
            }
            Op::Binary(op @ (SMin | SMax | UMin | UMax), a, b) if ty == I64 && !has_evex => {
                let less = if matches!(op, SMin | SMax) { Condition::SLt } else { Condition::ULt };
                let is_less = self.compare(less, a, b);
                let (if_less, otherwise) = if matches!(op, SMin | UMin) { (a, b) } else { (b, a) };
                self.builder.select(is_less, if_less, otherwise)
            }
            Op::Compare(condition @ (Condition::ULt | Condition::ULe), a, b)
                if self.machine.is_x86 =>
            {
                let [a, b] = [a, b].map(|value| {
                    let ty = self.builder.ty(value).as_int();
                    let value = self.builder.bitcast(value, ty);
                    self.with(Xor, value, 1 << (ty.bits() - 1))
                });
                self.compare(
                    if condition == Condition::ULt { Condition::SLt } else { Condition::SLe },
                    a,
                    b,
                )
            }
            Op::Convert(op, a) => return self.expand_conversion(op, a, ty),
            _ => return None,
        })
    }

    fn expand_unary(&mut self, op: UnaryOp, a: Value) -> Option<Value> {
        let ty = self.builder.ty(a);
        let sign = 1i64 << (ty.bits() - 1);
        Some(match op {
            UnaryOp::FNeg | UnaryOp::FAbs if self.machine.is_x86 => {
                let bits = self.builder.bitcast(a, ty.as_int());
                let bits = if op == UnaryOp::FNeg {
                    self.with(Xor, bits, sign)
                } else {
                    self.with(And, bits, !sign)
                };
                self.builder.bitcast(bits, ty)
            }
            UnaryOp::Extend8 | UnaryOp::Extend16 => {
                let unused = if op == UnaryOp::Extend8 { 24 } else { 16 };
                let raised = self.with(Shl, a, unused);
                self.with(SShr, raised, unused)
            }
            UnaryOp::Popcount => self.popcount(a),
            UnaryOp::Ctz => {
                let (borrowed, others) = (self.with(Add, a, -1), self.unary(UnaryOp::Not, a));
                let below = self.binary(And, borrowed, others);
                self.popcount(below)
            }
            UnaryOp::Clz => {
                let smear = |smeared, step: u32| {
                    let shifted = self.with(UShr, smeared, 1 << step);
                    self.binary(Or, smeared, shifted)
                };
                let smeared = (0..ty.bits().ilog2()).fold(a, smear);
                let above = self.unary(UnaryOp::Not, smeared);
                self.popcount(above)
            }
            _ => return None,
        })
    }

    fn expand_conversion(&mut self, op: ConvertOp, a: Value, to: Type) -> Option<Value> {
        Some(match (op, self.builder.ty(a), to) {
            (UnsignedToFloat, I32, F32) => {
                let (high, low) = (self.with(UShr, a, 16), self.with(And, a, 0xffff));
                let [high, low] = [high, low].map(|part| self.convert(SignedToFloat, part, F32));
                let high = self.with_float(FMul, high, 65536.0);
                self.binary(FAdd, high, low)
            }
            (UnsignedToFloat, I32, F64) => {
                let lowered = self.with(Xor, a, 1 << 31);
                let lowered = self.convert(SignedToFloat, lowered, F64);
                self.with_float(FAdd, lowered, TWO_TO_31)
            }
            (SignedToFloat | UnsignedToFloat, I64, F64) => {
                let high = self.with(UShr, a, 32);
                let [high, low] = [high, a].map(|part| self.convert(Truncate, part, I32));
                let (high, low) =
                    (self.convert(op, high, F64), self.convert(UnsignedToFloat, low, F64));
                let high = self.with_float(FMul, high, TWO_TO_32);
                self.binary(FAdd, high, low)
            }
            (SignedToFloat | UnsignedToFloat, I64, F32) => {
                // Rounding to odd what a double cannot hold keeps the second rounding right.
                let low = self.with(And, a, 0x7ff);
                let carried = self.with(Add, low, 0x7ff);
                let sticky = self.binary(Or, a, carried);
                let odd = self.with(And, sticky, !0x7ff);
                let centred = self.with(Add, a, if op == SignedToFloat { 1 << 52 } else { 0 });
                let exact_range = self.int(I64, 1 << 53);
                let is_exact = self.compare(Condition::ULt, centred, exact_range);
                let fitting = self.builder.select(is_exact, a, odd);
                let double = self.convert(op, fitting, F64);
                self.convert(FloatResize, double, F32)
            }
            (FloatToSigned, from, I64) => {
                let double = if from == F32 { self.convert(FloatResize, a, F64) } else { a };
                let whole = self.unary(UnaryOp::Trunc, double);
                let scaled = self.with_float(FMul, whole, 1.0 / TWO_TO_32);
                let high = self.unary(UnaryOp::Floor, scaled);
                let above = self.with_float(FMul, high, TWO_TO_32);
                let low = self.binary(FSub, whole, above);
                let words = [self.convert(FloatToSigned, high, I32), self.whole_to_unsigned(low)];
                let [high, low] = words.map(|word| self.convert(ZeroExtend, word, I64));
                let high = self.with(Shl, high, 32);
                let (bits, size) = (self.binary(Or, high, low), self.unary(UnaryOp::FAbs, whole));
                let (limit, least) =
                    (self.builder.float(F64, TWO_TO_32 * TWO_TO_31), self.int(I64, i64::MIN));
                let fits = self.compare(Condition::FLt, size, limit);
                self.builder.select(fits, bits, least)
            }
            _ => return None,
        })
    }

    fn fused(&mut self, a: Value, b: Value, c: Value) -> Value {
        let [(a, negates_a), (b, negates_b), (c, negates_addend)] =
            [a, b, c].map(|v| self.without_sign(v));
        let op = PacketOp::Fused { negates_product: negates_a != negates_b, negates_addend };
        self.builder.push(Op::Packet(op, vec![a, b, c]), self.builder.ty(a))
    }

    /// What `value` negates, whether or not that has been expanded yet.
    fn without_sign(&self, value: Value) -> (Value, bool) {
        let function = &*self.builder.function;
        if let Op::Convert(Bitcast, bits) = *function.op(value)
            && let Op::Binary(Xor, bits, sign) = *function.op(bits)
            && function.as_constant(sign) == Some(1 << (function.ty(value).bits() - 1))
            && let Op::Convert(Bitcast, negated) = *function.op(bits)
            && function.ty(negated) == function.ty(value)
        {
            return (negated, true);
        }
        match *function.op(value) {
            Op::Unary(UnaryOp::FNeg, negated) => (negated, true),
            _ => (value, false),
        }
    }

    /// A double holds any 32-bit quotient closely enough to round it toward zero.
    fn divide(&mut self, op: &Op, a: Value, b: Value) -> Value {
        let is_signed = matches!(op, Op::Binary(SDiv | SRem, ..));
        let divisor = self.with(UMax, b, 1);
        let to_float = if is_signed { SignedToFloat } else { UnsignedToFloat };
        let [numerator, denominator] = [a, divisor].map(|part| self.convert(to_float, part, F64));
        let ratio = if self.builder.function.values[b].lanes == 1 {
            // A uniform divisor needs only one reciprocal. It is made slightly too large, so that
            // an exact quotient does not round down, and yet no other reaches the next integer.
            let more_than_one = self.builder.float(F64, 1.0 + 4.0 * f64::EPSILON);
            let reciprocal = self.binary(FDiv, more_than_one, denominator);
            self.binary(FMul, numerator, reciprocal)
        } else {
            self.binary(FDiv, numerator, denominator)
        };
        let quotient = if is_signed {
            self.convert(FloatToSigned, ratio, I32)
        } else {
            let whole = self.unary(UnaryOp::Floor, ratio);
            self.whole_to_unsigned(whole)
        };
        if matches!(op, Op::Binary(SDiv | UDiv, ..)) {
            return quotient;
        }
        let product = self.binary(Mul, quotient, divisor);
        self.binary(Sub, a, product)
    }

    /// A factor next to a power of two takes a shift and an addition, which are far quicker.
    fn multiply_by_shifting(&mut self, a: Value, factor: Value) -> Option<Value> {
        let factor =
            self.builder.function.as_constant(factor).filter(|n| (3..1 << 31).contains(n))?;
        let (op, power) = [(Add, factor - 1), (Sub, factor + 1)]
            .into_iter()
            .find(|(_, n)| n.is_power_of_two())?;
        let shifted = self.with(Shl, a, power.ilog2().into());
        Some(self.binary(op, shifted, a))
    }

    fn whole_to_unsigned(&mut self, whole: Value) -> Value {
        let lowered = self.with_float(FSub, whole, TWO_TO_31);
        let lowered = self.convert(FloatToSigned, lowered, I32);
        self.with(Xor, lowered, 1 << 31)
    }

    fn multiply_high(&mut self, is_signed: bool, a: Value, b: Value) -> Value {
        if self.builder.ty(a) == I32 {
            let [a, b] = [a, b]
                .map(|v| self.convert(if is_signed { SignExtend } else { ZeroExtend }, v, I64));
            let product = self.binary(Mul, a, b);
            let high = self.with(UShr, product, 32);
            return self.convert(Truncate, high, I32);
        }
        let halves = |this: &mut Self, v| (this.with(And, v, 0xffff_ffff), this.with(UShr, v, 32));
        let ((a_low, a_high), (b_low, b_high)) = (halves(self, a), halves(self, b));
        let mut multiply_add = |x, y, carry: Option<Value>| {
            let product = self.binary(Mul, x, y);
            let sum = carry.map_or(product, |carry| self.binary(Add, product, carry));
            (sum, halves(self, sum))
        };
        let (_, (_, carry)) = multiply_add(a_low, b_low, None);
        let (_, (middle, first_carry)) = multiply_add(a_high, b_low, Some(carry));
        let (_, (_, second_carry)) = multiply_add(a_low, b_high, Some(middle));
        let (top, _) = multiply_add(a_high, b_high, Some(first_carry));
        let mut high = self.binary(Add, top, second_carry);
        for (signed, other) in [(a, b), (b, a)].into_iter().filter(|_| is_signed) {
            let sign = self.with(SShr, signed, 63);
            let excess = self.binary(And, sign, other);
            high = self.binary(Sub, high, excess);
        }
        high
    }

    fn shift_bit_by_bit(&mut self, op: BinaryOp, a: Value, count: Value) -> Value {
        let ty = self.builder.ty(a);
        (0..ty.bits().ilog2()).fold(a, |value, bit| {
            let (shifted, flag) = (self.with(op, value, 1 << bit), self.with(And, count, 1 << bit));
            let zero = self.int(ty, 0);
            let stays = self.compare(Condition::Eq, flag, zero);
            self.builder.select(stays, value, shifted)
        })
    }

    fn popcount(&mut self, a: Value) -> Value {
        let mut counts = a;
        for (size, fields) in [(1, u64::MAX / 3), (2, u64::MAX / 5), (4, u64::MAX / 17)] {
            let upper = self.with(UShr, counts, size);
            let [upper, lower] = [upper, counts].map(|part| self.with(And, part, fields as i64));
            counts = self.binary(Add, upper, lower);
        }
        for step in 3..self.builder.ty(a).bits().ilog2() {
            let upper = self.with(UShr, counts, 1 << step);
            counts = self.binary(Add, counts, upper);
        }
        self.with(And, counts, 0x7f)
    }

    fn half_to_float(&mut self, half: Value) -> Value {
        let magnitude = self.with(And, half, 0x7fff);
        let aligned = self.with(Shl, magnitude, 13);
        let [normal, special, raised] =
            [112, 224, 113].map(|bias| self.with(Add, aligned, bias << 23));
        let raised = self.builder.bitcast(raised, F32);
        let subnormal = self.with_float(FSub, raised, 1.0 / 16384.0);
        let subnormal = self.builder.bitcast(subnormal, I32);
        let finite = self.below(magnitude, 0x400, subnormal, normal);
        let bits = self.below(magnitude, 0x7c00, finite, special);
        let sign = self.with(And, half, 0x8000);
        let sign = self.with(Shl, sign, 16);
        let bits = self.binary(Or, bits, sign);
        self.builder.bitcast(bits, F32)
    }

    fn float_to_half(&mut self, number: Value) -> Value {
        let bits = self.builder.bitcast(number, I32);
        let magnitude = self.with(And, bits, 0x7fff_ffff);
        // Adding a half leaves a subnormal's bits at the bottom, rounded by the adder.
        let size = self.builder.bitcast(magnitude, F32);
        let shifted = self.with_float(FAdd, size, 0.5);
        let shifted = self.builder.bitcast(shifted, I32);
        let subnormal = self.with(And, shifted, 0x7ff);
        let kept = self.with(UShr, magnitude, 13);
        let (is_odd, rebiased) =
            (self.with(And, kept, 1), self.with(Add, magnitude, 0xfff - (112 << 23)));
        let rounded = self.binary(Add, rebiased, is_odd);
        let normal = self.with(UShr, rounded, 13);
        let normal = self.with(UMin, normal, 0x7c00);
        let payload = self.with(And, kept, 0x3ff);
        let nan = self.with(Or, payload, 0x7e00);
        let number = self.below(magnitude, 113 << 23, subnormal, normal);
        let half = self.below(magnitude, 0x7f80_0001, number, nan);
        let sign = self.with(UShr, bits, 16);
        let sign = self.with(And, sign, 0x8000);
        self.binary(Or, half, sign)
    }

    fn below(&mut self, number: Value, limit: i64, if_below: Value, otherwise: Value) -> Value {
        let limit = self.int(I32, limit);
        let is_below = self.compare(Condition::SLt, number, limit);
        self.builder.select(is_below, if_below, otherwise)
    }

    fn reciprocal(&mut self, a: Value) -> Value {
        let one = self.builder.float(self.builder.ty(a), 1.0);
        self.binary(FDiv, one, a)
    }

    fn compares(&self, condition: Value, a: Value, b: Value) -> bool {
        matches!(*self.builder.function.op(condition), Op::Compare(Condition::FLt, x, y) if (x, y) == (a, b) || (x, y) == (b, a))
    }

    /// A rotation by whole bytes is one shuffle.
    fn is_whole_bytes(&self, count: Value) -> bool {
        self.builder.function.as_constant(count).is_some_and(|count| count % 8 == 0)
    }

    /// Appends an operation, which may need expanding in its turn.
    fn push(&mut self, op: Op, ty: Type) -> Value {
        self.expand(&op, ty).unwrap_or_else(|| self.builder.push(op, ty))
    }

    fn int(&mut self, ty: Type, number: i64) -> Value {
        self.builder.int(ty, number)
    }

    fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.push(Op::Unary(op, a), self.builder.ty(a))
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op, a, b), self.builder.ty(a))
    }

    fn with(&mut self, op: BinaryOp, a: Value, number: i64) -> Value {
        let ty = self.builder.ty(a);
        let b = self.int(ty, number);
        match self.builder.function.as_constant(a) {
            Some(a) => {
                self.int(ty, cranecl_ir::eval::binary(op, ty, a, number as u64 & ty.mask()) as i64)
            }
            None => self.binary(op, a, b),
        }
    }

    fn with_float(&mut self, op: BinaryOp, a: Value, number: f64) -> Value {
        let b = self.builder.float(self.builder.ty(a), number);
        self.binary(op, a, b)
    }

    fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.push(Op::Compare(condition, a, b), Bool)
    }

    fn convert(&mut self, op: ConvertOp, a: Value, to: Type) -> Value {
        self.push(Op::Convert(op, a), to)
    }
}
