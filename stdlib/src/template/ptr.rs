//! Pointers and memory accesses.

use cranecl_ir::{Access, AtomicOp, ConvertOp, Element, Op, Space, Type, Value};

use super::{Emitter, Expr, Operand};

/// A pointer to scalars of one type.
#[derive(Clone, Copy)]
pub struct Ptr<'b> {
    emitter: &'b Emitter,
    value: Value,
    space: Space,
    element: Element,
    volatile: bool,
}

impl<'b> Ptr<'b> {
    /// Gives a `Ptr` value a type.
    pub fn new(emitter: &'b Emitter, value: Value, space: Space, element: Element) -> Self {
        Self { emitter, value, space, element, volatile: false }
    }

    pub(super) fn with_value(self, value: Value) -> Self {
        Self { value, ..self }
    }

    /// The IR value.
    pub fn value(self) -> Value {
        self.value
    }

    /// The address as a `ulong`.
    pub fn address(self) -> Expr<'b> {
        let bits = self.emitter.push(Op::Convert(ConvertOp::Bitcast, self.value), Type::I64);
        self.emitter.expr(Element::Ulong, bits)
    }

    /// What it points to.
    pub fn element(self) -> Element {
        self.element
    }

    /// The same address, as a pointer to another type.
    pub fn cast(self, element: Element) -> Self {
        Self { element, ..self }
    }

    /// The same address, for accesses that other work-items may be watching.
    pub fn volatile(self) -> Self {
        Self { volatile: true, ..self }
    }

    /// The address of element `index`, which may be of any integer type.
    pub fn at(self, index: impl Operand<'b>) -> Self {
        let index = index.to_expr(self.emitter, index.element()).cast(Element::Long);
        match self.element.cell().bytes() {
            1 => self.offset(index),
            size => self.offset(index * size),
        }
    }

    /// The address `bytes` further on.
    pub fn offset(self, bytes: impl Operand<'b>) -> Self {
        let bytes = bytes.to_expr(self.emitter, bytes.element()).cast(Element::Long);
        self.with_value(self.emitter.push(Op::PtrAdd(self.value, bytes.value()), Type::Ptr))
    }

    /// Reads the element.
    pub fn load(self) -> Expr<'b> {
        self.read(Op::Load(self.access(), self.value))
    }

    /// Writes the element.
    pub fn store(self, value: impl Operand<'b>) {
        self.emitter.push(Op::Store(self.access(), self.value, self.operand(value)), Type::Void);
    }

    /// Combines `operand` into an integer of 32 or 64 bits, and gives its old value.
    pub fn atomic(self, op: AtomicOp, operand: impl Operand<'b>) -> Expr<'b> {
        self.read(Op::Atomic(op, self.access(), self.value, self.operand(operand)))
    }

    /// Replaces a `ushort` or an integer of 32 or 64 bits if it equals `expected`, and gives its
    /// old value.
    pub fn compare_exchange(self, expected: Expr<'b>, replacement: Expr<'b>) -> Expr<'b> {
        let (expected, replacement) = (self.operand(expected), self.operand(replacement));
        self.read(Op::CompareExchange(self.access(), self.value, expected, replacement))
    }

    fn operand(self, operand: impl Operand<'b>) -> Value {
        operand.to_expr(self.emitter, self.element).value()
    }

    fn read(self, op: Op) -> Expr<'b> {
        self.emitter.expr(self.element, self.emitter.push(op, self.element.cell().ty()))
    }

    fn access(self) -> Access {
        Access { cell: self.element.cell(), space: self.space, volatile: self.volatile }
    }
}
