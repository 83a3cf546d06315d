//! Typed scalars and their arithmetic.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use cranecl_ir::{BinaryOp, Condition, Element, Op, Type, UnaryOp, Value};
use half::f16;

use super::{Cond, Emitter};
use crate::ElementFacts;

/// A scalar of an OpenCL C type.
///
/// Unlike in C, nothing is promoted or contracted: both operands have one type, integers wrap at
/// that type's size, and each float operation rounds to it. A literal takes the other operand's type.
#[derive(Clone, Copy)]
pub struct Expr<'b> {
    emitter: &'b Emitter,
    element: Element,
    value: Value,
}

/// An [`Expr`] or a Rust number.
pub trait Operand<'b>: Copy {
    /// The type that it has on its own.
    fn element(self) -> Element;

    /// Whether it can take any type.
    fn is_literal(self) -> bool {
        true
    }

    /// Its value as an `element`, which an `Expr` must be already.
    fn to_expr(self, emitter: &'b Emitter, element: Element) -> Expr<'b>;
}

impl<'b> Expr<'b> {
    pub(super) fn new(emitter: &'b Emitter, element: Element, value: Value) -> Self {
        Self { emitter, element, value }
    }

    /// Where its instructions go.
    pub fn emitter(self) -> &'b Emitter {
        self.emitter
    }

    /// Its type.
    pub fn element(self) -> Element {
        self.element
    }

    /// The IR value.
    pub fn value(self) -> Value {
        self.value
    }

    /// The bits of its register, if it is a constant.
    pub fn as_constant(self) -> Option<u64> {
        self.emitter.constant_bits(self.value)
    }

    /// A constant of the same type.
    pub fn constant(self, number: impl Operand<'b>) -> Self {
        number.to_expr(self.emitter, self.element)
    }

    /// `self == other`.
    pub fn eq(self, other: impl Operand<'b>) -> Cond<'b> {
        self.compare([Condition::Eq, Condition::Eq, Condition::FEq], self.constant(other))
    }

    /// `self != other`, which holds for NaN.
    pub fn ne(self, other: impl Operand<'b>) -> Cond<'b> {
        self.compare([Condition::Ne, Condition::Ne, Condition::FNe], self.constant(other))
    }

    /// `self < other`.
    pub fn lt(self, other: impl Operand<'b>) -> Cond<'b> {
        self.compare([Condition::SLt, Condition::ULt, Condition::FLt], self.constant(other))
    }

    /// `self <= other`.
    pub fn le(self, other: impl Operand<'b>) -> Cond<'b> {
        self.compare([Condition::SLe, Condition::ULe, Condition::FLe], self.constant(other))
    }

    /// `self > other`.
    pub fn gt(self, other: impl Operand<'b>) -> Cond<'b> {
        self.constant(other).lt(self)
    }

    /// `self >= other`.
    pub fn ge(self, other: impl Operand<'b>) -> Cond<'b> {
        self.constant(other).le(self)
    }

    /// Whether a float is NaN.
    pub fn is_nan(self) -> Cond<'b> {
        self.ne(self)
    }

    /// Whether the top bit is set, for any type.
    pub fn sign_bit(self) -> Cond<'b> {
        self.signed_bits().lt(0)
    }

    /// `self < other ? self : other`, so `other` when either is NaN.
    pub fn min(self, other: impl Operand<'b>) -> Self {
        self.binary([BinaryOp::SMin, BinaryOp::UMin, BinaryOp::FMin], other)
    }

    /// `self > other ? self : other`, so `other` when either is NaN.
    pub fn max(self, other: impl Operand<'b>) -> Self {
        self.binary([BinaryOp::SMax, BinaryOp::UMax, BinaryOp::FMax], other)
    }

    /// The nearest value from `low` to `high`; `low` for NaN.
    pub fn clamp(self, low: impl Operand<'b>, high: impl Operand<'b>) -> Self {
        self.max(low).min(high)
    }

    /// The magnitude, in the same type. The least integer stays as it is.
    pub fn abs(self) -> Self {
        match self.element {
            Element::Half => (self.bits() & 0x7fff).bitcast(Element::Half),
            Element::Float | Element::Double => self.unary(UnaryOp::FAbs),
            element if element.is_signed_integer() => self.max(-self),
            _ => self,
        }
    }

    /// A float's magnitude with the sign of `sign`.
    pub fn copysign(self, sign: Self) -> Self {
        let sign_bit = sign.bits() & (1u64 << (self.element.width() - 1));
        (self.abs().bits() | sign_bit).bitcast(self.element)
    }

    /// `self * factor + addend` of a `float` or `double`, rounded once.
    pub fn fma(self, factor: impl Operand<'b>, addend: impl Operand<'b>) -> Self {
        debug_assert!(matches!(self.element, Element::Float | Element::Double));
        self.derive(Op::Fma(self.value, self.constant(factor).value, self.constant(addend).value))
    }

    /// `self * factor + addend`, fused where that is faster.
    pub fn mad(self, factor: impl Operand<'b>, addend: impl Operand<'b>) -> Self {
        if self.emitter.options().has_fma && self.ty().is_float() {
            self.fma(factor, addend)
        } else {
            self * factor + addend
        }
    }

    /// The correctly rounded square root.
    pub fn sqrt(self) -> Self {
        self.unary(UnaryOp::Sqrt)
    }

    /// Rounds down.
    pub fn floor(self) -> Self {
        self.unary(UnaryOp::Floor)
    }

    /// Rounds up.
    pub fn ceil(self) -> Self {
        self.unary(UnaryOp::Ceil)
    }

    /// Rounds toward zero.
    pub fn trunc(self) -> Self {
        self.unary(UnaryOp::Trunc)
    }

    /// Rounds to the nearest whole number, ties to even.
    pub fn round_even(self) -> Self {
        self.unary(UnaryOp::RoundEven)
    }

    /// The upper half of the full product of two integers.
    pub fn mul_high(self, other: impl Operand<'b>) -> Self {
        let (width, other) = (self.element.width(), self.constant(other));
        if width < 32 {
            let wide = self.element.to_wider();
            return ((self.cast(wide) * other.cast(wide)) >> width).cast(self.element);
        }
        self.binary([BinaryOp::SMulHigh, BinaryOp::UMulHigh, BinaryOp::UMulHigh], other)
    }

    /// Any IR operation on one value. It sees the whole register of a `char` or `short`.
    pub fn unary(self, op: UnaryOp) -> Self {
        if self.element == Element::Half {
            return self.cast(Element::Float).unary(op).cast(Element::Half);
        }
        self.derive(Op::Unary(op, self.value))
    }

    /// The result of an operation that gives the same type.
    pub fn derive(self, op: Op) -> Self {
        Self { value: self.emitter.push(op, self.ty()), ..self }
    }

    pub(super) fn ty(self) -> Type {
        self.element.cell().ty()
    }

    /// Picks from the signed, unsigned and float forms of an operation.
    pub(crate) fn form<T>(self, [signed, unsigned, float]: [T; 3]) -> T {
        match self.element {
            element if element.is_floating() => float,
            element if element.is_signed_integer() => signed,
            _ => unsigned,
        }
    }

    fn compare(self, forms: [Condition; 3], other: Self) -> Cond<'b> {
        if self.element == Element::Half {
            return self.cast(Element::Float).compare(forms, other.cast(Element::Float));
        }
        let op = Op::Compare(self.form(forms), self.value, other.value);
        Cond::new(self.emitter, self.emitter.push(op, Type::Bool))
    }

    fn binary(self, forms: [BinaryOp; 3], other: impl Operand<'b>) -> Self {
        let other = self.constant(other);
        if self.element == Element::Half {
            let wide = self.cast(Element::Float).binary(forms, other.cast(Element::Float));
            return wide.cast(Element::Half);
        }
        let op = self.form(forms);
        let result = self.derive(Op::Binary(op, self.value, other.value));
        let may_carry = matches!(
            op,
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::SDiv | BinaryOp::Shl
        );
        if may_carry { result.wrap() } else { result }
    }

    /// A shift count, of any integer type, in this one.
    fn count(self, count: impl Operand<'b>) -> Self {
        count.to_expr(self.emitter, count.element()).cast(self.element)
    }
}

impl<'b> Operand<'b> for Expr<'b> {
    fn element(self) -> Element {
        self.element
    }

    fn is_literal(self) -> bool {
        false
    }

    #[track_caller]
    fn to_expr(self, _: &'b Emitter, element: Element) -> Expr<'b> {
        debug_assert_eq!(self.element, element, "a template mixes two types");
        self
    }
}

macro_rules! literals {
    ($($rust:ty: $element:ident),+) => {$(
        impl<'b> Operand<'b> for $rust {
            fn element(self) -> Element {
                Element::$element
            }

            fn to_expr(self, emitter: &'b Emitter, element: Element) -> Expr<'b> {
                let bits = match element {
                    Element::Half => f16::from_f64(self as f64).to_bits().into(),
                    Element::Float => (self as f32).to_bits().into(),
                    Element::Double => (self as f64).to_bits(),
                    _ => self as i128 as u64,
                };
                emitter.from_bits(element, bits)
            }
        }
    )+};
}

literals!(i32: Int, u32: Uint, i64: Long, u64: Ulong, i128: Long, usize: Ulong, f32: Float, f64: Double);

/// Implements an operator by its signed, unsigned and float forms, with a literal on either side.
macro_rules! arithmetic {
    ($($operator:ident $method:ident [$($form:ident),+] $($left:ty),+;)+) => {$(
        impl<'b, T: Operand<'b>> $operator<T> for Expr<'b> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary([$(BinaryOp::$form),+], other)
            }
        }

        $(impl<'b> $operator<Expr<'b>> for $left {
            type Output = Expr<'b>;

            fn $method(self, other: Expr<'b>) -> Expr<'b> {
                other.constant(self).$method(other)
            }
        })+
    )+};
}

arithmetic! {
    Add add [Add, Add, FAdd] i32, f64;
    Sub sub [Sub, Sub, FSub] i32, f64;
    Mul mul [Mul, Mul, FMul] i32, f64;
    Div div [SDiv, UDiv, FDiv] i32, f64;
    Rem rem [SRem, URem, URem] i32;
    BitAnd bitand [And, And, And] i32;
    BitOr bitor [Or, Or, Or] i32;
    BitXor bitxor [Xor, Xor, Xor] i32;
}

/// The count is taken modulo the size of the register, which is at least 32 bits.
impl<'b, T: Operand<'b>> Shl<T> for Expr<'b> {
    type Output = Self;

    fn shl(self, count: T) -> Self {
        self.binary([BinaryOp::Shl; 3], self.count(count))
    }
}

/// The shift follows the type's sign.
impl<'b, T: Operand<'b>> Shr<T> for Expr<'b> {
    type Output = Self;

    fn shr(self, count: T) -> Self {
        self.binary([BinaryOp::SShr, BinaryOp::UShr, BinaryOp::UShr], self.count(count))
    }
}

impl Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        match self.element {
            Element::Half => (self.bits() ^ 0x8000).bitcast(Element::Half),
            Element::Float | Element::Double => self.unary(UnaryOp::FNeg),
            _ => 0 - self,
        }
    }
}

impl Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        match self.element {
            Element::Uchar | Element::Ushort => self ^ -1,
            _ => self.unary(UnaryOp::Not),
        }
    }
}
