//! Uses the range analysis to fold comparisons and clamps, and to choose cheaper operations:
//! unsigned division, signed comparison and conversion, and 32 bits instead of 64.
//!
//! A value that is not negative is sign-extended. A switched-off lane may hold a small negative
//! index, and that way the lanes' addresses stay evenly spaced.

use crate::BinaryOp::{self, *};
use crate::ConvertOp::{self, SignExtend, SignedToFloat, Truncate, UnsignedToFloat, ZeroExtend};
use crate::analysis::{Assumptions, Cfg, Dominators, Interval, Ranges};
use crate::edit::{Forwarding, rewrite_block};
use crate::{Builder, Condition, Effect, Function, Op, Terminator, Type, UnaryOp, Value};

pub(super) fn run(function: &mut Function, assumptions: &Assumptions) -> bool {
    let cfg = Cfg::new(function);
    let ranges = Ranges::new(function, &cfg, &Dominators::new(&cfg), assumptions);
    let mut forwarding = Forwarding::default();
    let mut has_folded_branch = false;
    for &block in cfg.order() {
        rewrite_block(function, block, |builder, value| {
            let mut folder = Folder { builder, ranges: &ranges };
            let Some(replacement) = folder.fold(value) else { return true };
            forwarding.replace(value, replacement);
            false
        });
        if let Terminator::Branch(condition, taken, other) = function.blocks[block].terminator
            && let Some(outcome) = ranges.refined_at(function, condition, block).as_constant()
        {
            let outcome = function.constant(Type::Bool, outcome as u64);
            function.blocks[block].terminator = Terminator::Branch(outcome, taken, other);
            has_folded_branch = true;
        }
    }
    forwarding.apply(function, cfg.order());
    has_folded_branch || forwarding.count() > 0
}

struct Folder<'a, 'f> {
    builder: &'a mut Builder<'f>,
    ranges: &'a Ranges,
}

impl Folder<'_, '_> {
    fn range(&self, value: Value) -> Interval {
        self.ranges.at(value, self.builder.block)
    }

    /// Whether these are all `I64`s that an `I32` can hold.
    fn are_narrow(&self, values: &[Value]) -> bool {
        values.iter().all(|&value| {
            self.builder.ty(value) == Type::I64
                && self.range(value).is_within(Interval::full(Type::I32))
        })
    }

    /// The `I64` that `value` was truncated from, if nothing was lost.
    fn unnarrowed(&self, value: Value) -> Option<Value> {
        match *self.builder.function.op(value) {
            Op::Convert(Truncate, wide) if self.are_narrow(&[wide]) => Some(wide),
            _ => None,
        }
    }

    fn truncate(&mut self, value: Value) -> Value {
        self.builder.convert(Truncate, value, Type::I32)
    }

    fn extend(&mut self, value: Value) -> Value {
        self.builder.convert(SignExtend, value, Type::I64)
    }

    fn fold(&mut self, value: Value) -> Option<Value> {
        let (op, ty) = (self.builder.function.op(value), self.builder.ty(value));
        if let Some(number) = self.ranges.of(value).as_constant()
            && matches!(op.effect(), Effect::Pure | Effect::Pinned)
        {
            return Some(self.builder.int(ty, number));
        }
        match *op {
            Op::Unary(UnaryOp::Extend8 | UnaryOp::Extend16, a) => {
                let is_byte = matches!(op, Op::Unary(UnaryOp::Extend8, _));
                let most: i64 = if is_byte { i8::MAX.into() } else { i16::MAX.into() };
                self.range(a).is_within(Interval::new(!most, most)).then_some(a)
            }
            Op::Binary(op, a, b) if ty.is_int() => self.fold_binary(value, op, a, b),
            Op::Compare(condition, a, b) if self.builder.ty(a).is_int() => {
                self.fold_compare(condition, a, b)
            }
            Op::Convert(op, a) if self.builder.ty(a).is_int() => self.fold_convert(op, a, ty),
            _ => None,
        }
    }

    fn fold_binary(&mut self, value: Value, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let (of_a, of_b) = (self.range(a), self.range(b));
        let are_non_negative = of_a.is_non_negative() && of_b.is_non_negative();
        let cheaper = match op {
            SDiv if are_non_negative => UDiv,
            SRem if are_non_negative => URem,
            SShr if of_a.is_non_negative() => UShr,
            UMin if are_non_negative => SMin,
            UMax if are_non_negative => SMax,
            _ => op,
        };
        let is_low_mask = |mask: i64| mask & mask.wrapping_add(1) == 0;
        match cheaper {
            SMin | SMax if of_a.max <= of_b.min => {
                return Some(if cheaper == SMin { a } else { b });
            }
            SMin | SMax if of_b.max <= of_a.min => {
                return Some(if cheaper == SMin { b } else { a });
            }
            URem if are_non_negative && of_a.max < of_b.min => return Some(a),
            And if of_b.as_constant().is_some_and(is_low_mask)
                && of_a.is_within(Interval::new(0, of_b.max)) =>
            {
                return Some(a);
            }
            _ => {}
        }
        // Sums and products stay wide: the vectorizer keeps them scalar if they are affine.
        let can_narrow = match cheaper {
            SDiv | SRem | SMin | SMax | And | Or | Xor => true,
            UDiv | URem => are_non_negative,
            UShr | SShr => {
                of_b.is_within(Interval::new(0, 31)) && (op == SShr || of_a.is_non_negative())
            }
            _ => false,
        };
        if can_narrow && self.are_narrow(&[value, a, b]) {
            let (a, b) = (self.truncate(a), self.truncate(b));
            let narrow = self.builder.binary(cheaper, a, b);
            return Some(self.extend(narrow));
        }
        (cheaper != op).then(|| self.builder.binary(cheaper, a, b))
    }

    fn fold_compare(&mut self, condition: Condition, a: Value, b: Value) -> Option<Value> {
        let are_non_negative = self.range(a).is_non_negative() && self.range(b).is_non_negative();
        let cheaper = if are_non_negative { condition.as_signed() } else { condition };
        if self.are_narrow(&[a, b]) {
            let (a, b) = (self.truncate(a), self.truncate(b));
            return Some(self.builder.compare(cheaper, a, b));
        }
        (cheaper != condition).then(|| self.builder.compare(cheaper, a, b))
    }

    fn fold_convert(&mut self, op: ConvertOp, a: Value, to: Type) -> Option<Value> {
        let is_non_negative = self.range(a).is_non_negative();
        let cheaper = match op {
            ZeroExtend if is_non_negative => SignExtend,
            UnsignedToFloat if is_non_negative => SignedToFloat,
            _ => op,
        };
        match (cheaper, self.builder.function.op(a)) {
            (SignExtend, _) if let Some(wide) = self.unnarrowed(a) => Some(wide),
            // The constant can then join the address's own.
            (SignExtend, &Op::Binary(Add, x, y))
                if self.builder.function.as_constant(y).is_some()
                    && Interval::without_wrap(Add, Type::I32, self.range(x), self.range(y))
                        .is_some() =>
            {
                let x = self.unnarrowed(x).unwrap_or_else(|| self.extend(x));
                let y = self.extend(y);
                Some(self.builder.binary(Add, x, y))
            }
            (SignedToFloat, _) if self.are_narrow(&[a]) => {
                let narrow = self.truncate(a);
                Some(self.builder.convert(SignedToFloat, narrow, to))
            }
            _ => (cheaper != op).then(|| self.builder.convert(cheaper, a, to)),
        }
    }
}
