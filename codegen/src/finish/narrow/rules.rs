//! The narrow form of each 32-bit operation, and of the idioms that the machine has in one instruction.

use cranecl_ir::BinaryOp::{self, *};
use cranecl_ir::analysis::Interval;
use cranecl_ir::{Condition, ConvertOp, NarrowOp, Op, Type, UnaryOp, Value};

use super::Narrower;

impl Narrower<'_> {
    pub(super) fn arithmetic(&mut self, value: Value) -> Option<Value> {
        if let Some(idiom) = self.saturated(value).or_else(|| self.idiom(value)) {
            return Some(idiom);
        }
        if let Some((a, b)) = self.as_distance(value) {
            let is_signed = self.signedness(&[a, b])?;
            let most = self.of(NarrowOp::Max { is_signed }, a, b)?;
            let least = self.of(NarrowOp::Min { is_signed }, a, b)?;
            return self.apply(NarrowOp::Sub, most, least);
        }
        match *self.function.op(value) {
            _ if self.untruncated(value) != value => self.low_bits(self.untruncated(value)),
            Op::Unary(UnaryOp::Not, a) => self.inverted(a),
            Op::Unary(UnaryOp::Extend8, a) => {
                let (a, byte) = (self.low_bits(a)?, self.int(8));
                let raised = self.apply(NarrowOp::ShiftLeft, a, byte)?;
                self.apply(NarrowOp::ShiftRight { is_signed: true }, raised, byte)
            }
            Op::Binary(op @ (And | Or | Xor), a, b) => self.logic(op, a, b),
            Op::Binary(Add, a, b) => self.of(NarrowOp::Add, a, b),
            Op::Binary(Sub, a, b) => self.of(NarrowOp::Sub, a, b),
            Op::Binary(Mul, a, b) => self.of(NarrowOp::Mul, a, b),
            Op::Binary(op @ (SMin | SMax | UMin | UMax), a, b) => {
                let is_signed = self.signedness(&[a, b])? && matches!(op, SMin | SMax);
                let is_min = matches!(op, SMin | UMin);
                self.of(
                    if is_min { NarrowOp::Min { is_signed } } else { NarrowOp::Max { is_signed } },
                    a,
                    b,
                )
            }
            Op::Binary(op @ (Shl | UShr | SShr), a, count) => {
                self.shift(op, a, (self.function.as_constant(count)? % 32) as u8)
            }
            Op::Select(condition, a, b) => {
                let (mask, difference) = (self.low_bits(condition)?, self.logic(Xor, a, b)?);
                let (change, b) = (self.on_words(And, mask, difference), self.low_bits(b)?);
                Some(self.on_words(Xor, change, b))
            }
            Op::Convert(op, truth) if self.function.ty(truth) == Type::Bool => {
                let kept = self.constant(if op == ConvertOp::SignExtend { -1 } else { 1 });
                self.low_bits(truth).map(|mask| self.on_words(And, mask, kept))
            }
            _ => None,
        }
    }

    /// Comparisons are made of arithmetic, as at 512 bits the machine's own fill a mask register.
    pub(super) fn mask(&mut self, truth: Value) -> Option<Value> {
        use Condition::*;
        let (condition, a, b) = match *self.function.op(truth) {
            Op::Unary(UnaryOp::Not, a) => return self.inverted(a),
            Op::Binary(op @ (And | Or | Xor), a, b) => return self.logic(op, a, b),
            Op::Compare(condition, a, b) if self.function.ty(a) == Type::I32 => (condition, a, b),
            _ => return None,
        };
        let is_signed = self.signedness(&[a, b])? && matches!(condition, SLt | SLe);
        let (a, b) = (self.low_bits(a)?, self.low_bits(b)?);
        // It is zero just where the condition fails, or with `<=` and `==` where it holds.
        let excess = match condition {
            Eq | Ne => self.on_words(Xor, a, b),
            _ => {
                let (least, other) = (
                    self.apply(NarrowOp::Min { is_signed }, a, b)?,
                    matches!(condition, SLt | ULt),
                );
                self.on_words(Xor, least, if other { b } else { a })
            }
        };
        let [zero, one] = [0, 1].map(|it| self.constant(it));
        let is_nonzero = self.apply(NarrowOp::Min { is_signed: false }, excess, one)?;
        match condition {
            Eq | SLe | ULe => self.apply(NarrowOp::Sub, is_nonzero, one),
            _ => self.apply(NarrowOp::Sub, zero, is_nonzero),
        }
    }

    /// A sum or difference that is clamped to what a lane holds, or to less.
    fn saturated(&mut self, value: Value) -> Option<Value> {
        let (mut inner, mut limits) = (value, Vec::new());
        while let Op::Binary(op @ (SMin | SMax | UMin), a, limit) = *self.function.op(inner)
            && let Some(limit) = self.function.as_signed(limit)
            && (op != UMin || limit >= 0 && self.ranges.of(a).is_non_negative())
            && limits.len() < 2
        {
            limits.push((op == SMax, limit));
            inner = a;
        }
        let Op::Binary(op @ (Add | Sub), a, b) = *self.function.op(inner) else { return None };
        let clamp = |number: i64| {
            limits.iter().rfold(
                number,
                |n, &(is_max, limit)| if is_max { n.max(limit) } else { n.min(limit) },
            )
        };
        let Interval { min, max } = self.ranges.of(inner);
        let result = Interval::new(clamp(min), clamp(max));
        let suits = |&it: &bool| self.fit(&[a, b], it) && result.is_within(self.range(it));
        let is_signed = [false, true].into_iter().find(suits).filter(|_| !limits.is_empty())?;
        let saturating = match op {
            Add => NarrowOp::AddSaturated { is_signed },
            _ => NarrowOp::SubSaturated { is_signed },
        };
        let (mut narrow, range) = (self.of(saturating, a, b)?, self.range(is_signed));
        if result.min > min.max(range.min) {
            let least = self.constant(result.min);
            narrow = self.apply(NarrowOp::Max { is_signed }, narrow, least)?;
        }
        if result.max < max.min(range.max) {
            let most = self.constant(result.max);
            narrow = self.apply(NarrowOp::Min { is_signed }, narrow, most)?;
        }
        Some(narrow)
    }

    /// The spellings of `add_sat`, `sub_sat` and `rhadd` for unsigned numbers, and `(a + b + 1) >> 1`.
    fn idiom(&mut self, value: Value) -> Option<Value> {
        let is_one = |it| self.function.as_constant(it) == Some(1);
        let halved =
            |it| self.as_binary(it, &[UShr, SShr]).filter(|it| is_one(it.1)).map(|it| it.0);
        let orders = |it, ops: &[BinaryOp]| {
            self.as_binary(it, ops).into_iter().flat_map(|(a, b)| [(a, b), (b, a)])
        };
        let is_complement = |room: Value, of: Value| {
            let is_all = |it| self.function.as_signed(it) == Some(self.unsigned().max);
            orders(room, &[Xor]).any(|(a, all)| a == of && is_all(all))
                || *self.function.op(self.untruncated(room)) == Op::Unary(UnaryOp::Not, of)
        };
        let add = orders(value, &[Add]).find_map(|(a, least)| {
            let (b, room) = orders(least, &[UMin, SMin]).find(|it| is_complement(it.1, a))?;
            self.fit(&[room], false).then_some((NarrowOp::AddSaturated { is_signed: false }, a, b))
        });
        let subtract = self.as_binary(value, &[Sub]).and_then(|(first, b)| {
            if let Some((a, _)) = orders(first, &[UMax, SMax]).find(|it| it.1 == b) {
                return Some((NarrowOp::SubSaturated { is_signed: false }, a, b));
            }
            let (x, y) = self.as_binary(halved(b)?, &[Xor])?;
            orders(first, &[Or]).any(|it| it == (x, y)).then_some((NarrowOp::Average, x, y))
        });
        let average = halved(value).into_iter().flat_map(|sum| orders(sum, &[Add])).find_map(
            |(pair, last)| {
                let (a, b) = self.as_binary(pair, &[Add])?;
                let (_, a, b) = [(last, a, b), (b, a, last)].into_iter().find(|it| is_one(it.0))?;
                Some((NarrowOp::Average, a, b))
            },
        );
        let (op, a, b) =
            add.or(subtract).or(average).filter(|it| self.fit(&[it.1, it.2], false))?;
        self.of(op, a, b)
    }

    fn shift(&mut self, op: BinaryOp, a: Value, count: u8) -> Option<Value> {
        if op == Shl {
            return self.low_bits(a).and_then(|it| self.shifted(NarrowOp::ShiftLeft, it, count));
        }
        // A product of two lanes has a low half and a high half.
        let factors = self.as_binary(a, &[Mul]).filter(|_| self.signedness(&[a]).is_none());
        let is_signed = self.signedness(&factors.map_or([a, a], <[Value; 2]>::from))?;
        // What comes in from above bit 31 has to be what the lane's own shift brings.
        let is_exact = match is_signed {
            true => op == SShr || count <= 32 - self.bits,
            false => op == UShr || count <= 32 - self.bits || self.ranges.of(a).is_non_negative(),
        };
        let (right, low) =
            (NarrowOp::ShiftRight { is_signed }, self.low_bits(a).filter(|_| is_exact)?);
        let Some((x, y)) = factors else { return self.shifted(right, low, count) };
        let high = self.of(NarrowOp::MulHigh { is_signed }, x, y)?;
        if count >= self.bits {
            return self.shifted(right, high, count - self.bits);
        }
        let high = self.shifted(NarrowOp::ShiftLeft, high, self.bits - count)?;
        let low = self.shifted(NarrowOp::ShiftRight { is_signed: false }, low, count)?;
        Some(self.on_words(Or, high, low))
    }

    /// Bytes are shifted as words, and lose what came from their neighbours.
    fn shifted(&mut self, op: NarrowOp, narrow: Value, count: u8) -> Option<Value> {
        let (by, all) = (self.int(count.into()), self.unsigned().max);
        let (op, kept) = match op {
            _ if count == 0 => return Some(narrow),
            NarrowOp::ShiftLeft if self.bits == 8 => (Shl, all << count),
            NarrowOp::ShiftRight { is_signed: false } if self.bits == 8 => (UShr, all >> count),
            _ => return self.apply(op, narrow, by),
        };
        let (shifted, kept) = (self.on_words(op, narrow, by), self.constant(kept));
        Some(self.on_words(And, shifted, kept))
    }

    pub(super) fn of(&mut self, op: NarrowOp, a: Value, b: Value) -> Option<Value> {
        let (a, b) = (self.low_bits(a)?, self.low_bits(b)?);
        self.apply(op, a, b)
    }

    fn logic(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let (a, b) = (self.low_bits(a)?, self.low_bits(b)?);
        Some(self.on_words(op, a, b))
    }

    fn inverted(&mut self, a: Value) -> Option<Value> {
        let (a, ones) = (self.low_bits(a)?, self.int(-1));
        Some(self.on_words(Xor, a, ones))
    }

    pub(super) fn as_binary(&self, value: Value, ops: &[BinaryOp]) -> Option<(Value, Value)> {
        let Op::Binary(op, a, b) = *self.function.op(value) else { return None };
        ops.contains(&op).then_some((a, b))
    }

    /// The operand of an instruction that changes none of the low bits; else `value` itself.
    pub(super) fn untruncated(&self, value: Value) -> Value {
        let all = self.unsigned().max as u64;
        match *self.function.op(value) {
            Op::Binary(And, a, mask)
                if self.function.as_constant(mask).is_some_and(|it| it & all == all) =>
            {
                a
            }
            Op::Unary(UnaryOp::Extend16, a) => a,
            Op::Unary(UnaryOp::Extend8, a) if self.bits == 8 => a,
            _ => value,
        }
    }
}
