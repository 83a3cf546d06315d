//! Conditions, and the selects and branches on them.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use cranecl_ir::{BinaryOp, ConvertOp, Element, Op, Type, UnaryOp, Value};

use super::{Emitter, Expr, Operand};
use crate::ElementFacts;

/// A truth value.
#[derive(Clone, Copy)]
pub struct Cond<'b> {
    emitter: &'b Emitter,
    value: Value,
}

impl<'b> Cond<'b> {
    pub(crate) fn new(emitter: &'b Emitter, value: Value) -> Self {
        Self { emitter, value }
    }

    /// Where its instructions go.
    pub fn emitter(self) -> &'b Emitter {
        self.emitter
    }

    /// The IR value, a `Bool`.
    pub fn value(self) -> Value {
        self.value
    }

    /// The answer, if it is known already.
    pub fn as_constant(self) -> Option<bool> {
        self.emitter.constant_bits(self.value).map(|bits| bits != 0)
    }

    /// One of two values, with no branch. A literal takes the other's type, and two literals take
    /// the first one's Rust type.
    pub fn select(self, if_true: impl Operand<'b>, if_false: impl Operand<'b>) -> Expr<'b> {
        let second_leads = if_true.is_literal() && !if_false.is_literal();
        let element = if second_leads { if_false.element() } else { if_true.element() };
        let (a, b) =
            (if_true.to_expr(self.emitter, element), if_false.to_expr(self.emitter, element));
        a.derive(Op::Select(self.value, a.value(), b.value()))
    }

    /// 1 or 0 in an integer type.
    pub fn to_number(self, element: Element) -> Expr<'b> {
        self.extend(ConvertOp::ZeroExtend, element)
    }

    /// All bits set or none, in an integer type.
    pub fn to_mask(self, element: Element) -> Expr<'b> {
        self.extend(ConvertOp::SignExtend, element.to_signed()).cast(element)
    }

    fn extend(self, op: ConvertOp, element: Element) -> Expr<'b> {
        let value = self.emitter.push(Op::Convert(op, self.value), element.cell().ty());
        self.emitter.expr(element, value)
    }

    /// An `if` and its `else`, which each give an array or a list of values.
    pub fn branch<V: AsMut<[Expr<'b>]>>(
        self,
        if_true: impl FnOnce() -> V,
        if_false: impl FnOnce() -> V,
    ) -> V {
        self.diamond(false, if_true, if_false)
    }

    /// An `if` that gives no value.
    pub fn then(self, body: impl FnOnce()) {
        let run = || {
            body();
            []
        };
        self.branch(run, || []);
    }

    /// The `usual` values, or what a cold block makes of `rare` when the condition holds.
    pub fn rarely<V: AsMut<[Expr<'b>]>>(self, mut usual: V, rare: impl FnOnce() -> V) -> V {
        if let Some(is_true) = self.as_constant() {
            return if is_true { rare() } else { usual };
        }
        // With no block on the usual way, a packet blends the values only when it has a rare lane.
        let b = self.emitter;
        let (before, [cold, join]) = (b.block.get(), [true, false].map(|cold| b.add_block(cold)));
        b.build(|builder| builder.branch(self.value, cold, join));
        b.block.set(cold);
        let mut values = rare();
        b.build(|builder| builder.jump(join));
        let cold = b.block.replace(join);
        for (x, y) in values.as_mut().iter_mut().zip(usual.as_mut()) {
            *x = b.phi(x.element(), &[(cold, *x), (before, *y)]);
        }
        values
    }

    /// [`Self::branch`] where the condition rarely holds.
    pub fn branch_rarely<V: AsMut<[Expr<'b>]>>(
        self,
        rare: impl FnOnce() -> V,
        usual: impl FnOnce() -> V,
    ) -> V {
        self.diamond(true, rare, usual)
    }

    fn diamond<V: AsMut<[Expr<'b>]>>(
        self,
        is_rare: bool,
        if_true: impl FnOnce() -> V,
        if_false: impl FnOnce() -> V,
    ) -> V {
        if let Some(is_true) = self.as_constant() {
            return if is_true { if_true() } else { if_false() };
        }
        let b = self.emitter;
        let [taken, other, join] = [is_rare, false, false].map(|cold| b.add_block(cold));
        b.build(|builder| builder.branch(self.value, taken, other));
        let leave = |values| {
            b.build(|builder| builder.jump(join));
            (b.block.get(), values)
        };
        b.block.set(taken);
        let (taken, mut values) = leave(if_true());
        b.block.set(other);
        let (other, mut others) = leave(if_false());
        b.block.set(join);
        for (x, y) in values.as_mut().iter_mut().zip(others.as_mut()) {
            *x = b.phi(x.element(), &[(taken, *x), (other, *y)]);
        }
        values
    }

    fn combine(self, op: BinaryOp, other: Self) -> Self {
        // One known operand of `&` or `|` either settles the answer or drops out.
        for (known, rest) in [(self, other), (other, self)] {
            match (op, known.as_constant()) {
                (BinaryOp::And, Some(false)) | (BinaryOp::Or, Some(true)) => return known,
                (BinaryOp::And, Some(true)) | (_, Some(false)) => return rest,
                _ => {}
            }
        }
        let value = self.emitter.push(Op::Binary(op, self.value, other.value), Type::Bool);
        Self { value, ..self }
    }
}

impl Not for Cond<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Self { value: self.emitter.push(Op::Unary(UnaryOp::Not, self.value), Type::Bool), ..self }
    }
}

macro_rules! logic {
    ($($operator:ident $method:ident $op:ident),+) => {$(
        impl $operator for Cond<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.combine(BinaryOp::$op, other)
            }
        }
    )+};
}

logic!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
