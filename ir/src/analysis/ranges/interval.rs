//! Intervals of integers, and what each operation makes of them.

use crate::{BinaryOp, Cell, Condition, ConvertOp, Type, UnaryOp};

/// The numbers from `min` to `max`, reading a value as signed in its own type. A `Bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The least number.
    pub min: i64,
    /// The greatest number.
    pub max: i64,
}

impl Interval {
    /// The numbers from `min` to `max`.
    pub const fn new(min: i64, max: i64) -> Self {
        Self { min, max }
    }

    /// One number.
    pub const fn exactly(number: i64) -> Self {
        Self::new(number, number)
    }

    /// Every value of `ty`.
    pub fn full(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::new(0, 1),
            Type::I32 => Self::new(i32::MIN.into(), i32::MAX.into()),
            _ => Self::new(i64::MIN, i64::MAX),
        }
    }

    /// The only number, if there is just one.
    pub fn as_constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    /// Whether signed and unsigned readings agree.
    pub fn is_non_negative(self) -> bool {
        self.min >= 0
    }

    /// Whether every number is also in `other`.
    pub fn is_within(self, other: Self) -> bool {
        other.min <= self.min && self.max <= other.max
    }

    /// The smallest interval that holds both.
    pub fn union(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    /// The numbers in both, or `self` if there are none, as happens in code that cannot run.
    pub fn narrowed(self, other: Self) -> Self {
        let both = Self::new(self.min.max(other.min), self.max.min(other.max));
        if both.min <= both.max { both } else { self }
    }

    /// The part of the interval from its first to its last number of the form `start + k * step`.
    pub(super) fn on_grid(self, (start, step): (i64, i64)) -> Self {
        let past =
            |from: i64, to: i64| (i128::from(to) - i128::from(from)).rem_euclid(step.into()) as i64;
        let ends = self
            .min
            .checked_add(past(self.min, start))
            .zip(self.max.checked_sub(past(start, self.max)));
        ends.map_or(self, |(min, max)| self.narrowed(Self::new(min, max)))
    }

    /// The results of an `Add`, `Sub`, `Mul` or `Shl` in `ty`; none if one of them may wrap.
    pub fn without_wrap(op: BinaryOp, ty: Type, a: Self, b: Self) -> Option<Self> {
        match op {
            BinaryOp::Add => a.corners(b, ty, |a, b| a + b),
            BinaryOp::Sub => a.corners(b, ty, |a, b| a - b),
            BinaryOp::Mul => a.corners(b, ty, |a, b| a * b),
            BinaryOp::Shl => a.corners(b.as_count(ty), ty, |a, b| a << b),
            _ => None,
        }
    }

    /// The results of a function that is monotonic in each operand, if they fit `ty`.
    fn corners(self, other: Self, ty: Type, apply: impl Fn(i128, i128) -> i128) -> Option<Self> {
        let [a, b, c, d] = [self.min, self.max, other.min, other.max].map(i128::from);
        let [a, b, c, d] = [apply(a, c), apply(a, d), apply(b, c), apply(b, d)];
        let min = a.min(b).min(c).min(d).try_into().ok()?;
        let max = a.max(b).max(c).max(d).try_into().ok()?;
        Some(Self::new(min, max)).filter(|result| result.is_within(Self::full(ty)))
    }

    fn as_count(self, ty: Type) -> Self {
        let counts = Self::new(0, i64::from(ty.bits()) - 1);
        if self.is_within(counts) { self } else { counts }
    }

    pub(super) fn of_cell(cell: Cell) -> Self {
        match cell {
            Cell::U8 => Self::new(0, u8::MAX.into()),
            Cell::S8 => Self::new(i8::MIN.into(), i8::MAX.into()),
            Cell::U16 => Self::new(0, u16::MAX.into()),
            Cell::S16 => Self::new(i16::MIN.into(), i16::MAX.into()),
            _ => Self::full(cell.ty()),
        }
    }

    /// `self` if it lies in `bounds`, and otherwise all of `bounds`.
    fn wrapped_into(self, bounds: Self) -> Self {
        if self.is_within(bounds) { self } else { bounds }
    }

    /// The absolute values. None if the least number of `ty` is in the interval, as it has none.
    pub(super) fn magnitude(self, ty: Type) -> Option<Self> {
        (self.min > Self::full(ty).min)
            .then(|| Self::new(self.min.max(-self.max).max(0), self.max.max(-self.min)))
    }

    pub(super) fn unary(op: UnaryOp, ty: Type, a: Self) -> Self {
        match op {
            UnaryOp::Not if ty == Type::Bool => Self::new(1 - a.max, 1 - a.min),
            UnaryOp::Not => Self::new(!a.max, !a.min),
            UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount => Self::new(0, ty.bits().into()),
            UnaryOp::Extend8 => a.wrapped_into(Self::of_cell(Cell::S8)),
            UnaryOp::Extend16 => a.wrapped_into(Self::of_cell(Cell::S16)),
            _ => Self::full(ty),
        }
    }

    /// None if the result may be anything.
    pub(super) fn binary(op: BinaryOp, ty: Type, a: Self, b: Self) -> Option<Self> {
        use BinaryOp::*;
        let are_non_negative = a.is_non_negative() && b.is_non_negative();
        // Division by zero divides by one.
        let divisor = Self::new(b.min.max(1), b.max.max(1));
        // The least maximum among the operands that are small when read as unsigned.
        let small_max = [a, b].iter().filter(|it| it.is_non_negative()).map(|it| it.max).min();
        let all_bits = || i64::MAX >> (a.max | b.max).leading_zeros().saturating_sub(1);
        Some(match op {
            Add | Sub | Mul | Shl => Self::without_wrap(op, ty, a, b)?,
            And if ty == Type::Bool => Self::new(a.min & b.min, a.max & b.max),
            And => Self::new(0, small_max?),
            Or if are_non_negative => Self::new(a.min.max(b.min), all_bits()),
            Xor if are_non_negative => Self::new(0, all_bits()),
            SShr => a.corners(b.as_count(ty), ty, |a, b| a >> b)?,
            UShr if a.is_non_negative() => a.corners(b.as_count(ty), ty, |a, b| a >> b)?,
            UShr if b.as_count(ty).min > 0 => Self::new(0, (ty.mask() >> b.min) as i64),
            SDiv if b.is_non_negative() => a.corners(divisor, ty, |a, b| a / b)?,
            UDiv if are_non_negative => a.corners(divisor, ty, |a, b| a / b)?,
            UDiv if b.min > 1 => Self::new(0, (ty.mask() / b.min as u64) as i64),
            SRem | URem if are_non_negative => Self::new(0, a.max.min(divisor.max - 1)),
            URem if b.is_non_negative() => Self::new(0, divisor.max - 1),
            UDiv | URem if a.is_non_negative() => Self::new(0, a.max),
            SRem if b.is_non_negative() => Self::new(1 - divisor.max, divisor.max - 1),
            UMulHigh => Self::new(0, small_max?),
            UMin if !are_non_negative => Self::new(0, small_max?),
            SMin | UMin => Self::new(a.min.min(b.min), a.max.min(b.max)),
            UMax if !are_non_negative => return None,
            SMax | UMax => Self::new(a.min.max(b.min), a.max.max(b.max)),
            _ => return None,
        })
    }

    pub(super) fn convert(op: ConvertOp, from: Type, to: Type, a: Self) -> Self {
        match op {
            ConvertOp::SignExtend if from == Type::Bool => Self::new(-a.max, -a.min),
            ConvertOp::ZeroExtend => a.wrapped_into(Self::new(0, from.mask() as i64)),
            ConvertOp::SignExtend | ConvertOp::Truncate => a.wrapped_into(Self::full(to)),
            ConvertOp::FloatToHalf => Self::of_cell(Cell::U16),
            _ => Self::full(to),
        }
    }

    /// The outcome of an integer comparison, if it is the same for all the numbers.
    pub fn decide(condition: Condition, a: Self, b: Self) -> Option<bool> {
        let has_one_sign = |it: Self| (it.min < 0) == (it.max < 0);
        let (always, never) = match condition {
            Condition::Eq => (a == b && a.min == a.max, a.max < b.min || b.max < a.min),
            Condition::Ne => return Self::decide(Condition::Eq, a, b).map(|equal| !equal),
            Condition::SLt => (a.max < b.min, a.min >= b.max),
            Condition::SLe => (a.max <= b.min, a.min > b.max),
            Condition::ULt | Condition::ULe if has_one_sign(a) && has_one_sign(b) => {
                let flipped = |it: Self| Self::new(it.min ^ i64::MIN, it.max ^ i64::MIN);
                return Self::decide(condition.as_signed(), flipped(a), flipped(b));
            }
            _ => return None,
        };
        (always || never).then_some(always)
    }

    /// What is left of `a` and `b` when an integer comparison of them is true.
    pub(super) fn assume(condition: Condition, a: Self, b: Self) -> (Self, Self) {
        let without = |it: Self, other: Self| match other.as_constant() {
            Some(_) if it.min == it.max => it,
            Some(number) if number == it.min => Self::new(number + 1, it.max),
            Some(number) if number == it.max => Self::new(it.min, number - 1),
            _ => it,
        };
        match condition {
            Condition::Eq => (a.narrowed(b), b.narrowed(a)),
            Condition::Ne => (without(a, b), without(b, a)),
            Condition::SLt | Condition::SLe => {
                let gap = i64::from(condition == Condition::SLt);
                let below = Self::new(a.min, b.max.saturating_sub(gap));
                (a.narrowed(below), b.narrowed(Self::new(a.min.saturating_add(gap), b.max)))
            }
            Condition::ULt | Condition::ULe if b.is_non_negative() => {
                Self::assume(condition.as_signed(), a.narrowed(Self::new(0, a.max)), b)
            }
            _ => (a, b),
        }
    }
}

impl Condition {
    /// The signed form of an unsigned order; any other comparison as it is.
    pub fn as_signed(self) -> Self {
        match self {
            Self::ULt => Self::SLt,
            Self::ULe => Self::SLe,
            other => other,
        }
    }

    /// The comparison of `b` with `a` that is true when this one of `a` with `b` is false.
    pub fn inverse_of_swapped(self) -> Option<Self> {
        Some(match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::ULt => Self::ULe,
            Self::ULe => Self::ULt,
            Self::SLt => Self::SLe,
            Self::SLe => Self::SLt,
            Self::FEq => Self::FNe,
            Self::FNe => Self::FEq,
            Self::FLt | Self::FLe => return None,
        })
    }
}
