//! Changes of type: C's casts, and reading the same bits another way.

use cranecl_ir::{BinaryOp, ConvertOp, Element, Op, UnaryOp};

use super::Expr;
use crate::ElementFacts;

impl<'b> Expr<'b> {
    /// A C cast: integers wrap, floats round to the nearest float and toward zero to an integer.
    pub fn cast(self, to: Element) -> Self {
        let from = self.element();
        match (from, to) {
            _ if from == to => self,
            (Element::Half, _) => self.convert(ConvertOp::HalfToFloat, Element::Float).cast(to),
            (Element::Double, Element::Half) => self.to_odd_float().cast(to),
            // An integer that a float cannot hold exactly is too large for a half.
            (_, Element::Half) => self.cast(Element::Float).convert(ConvertOp::FloatToHalf, to),
            _ => match (from.is_floating(), to.is_floating()) {
                (true, true) => self.convert(ConvertOp::FloatResize, to),
                (true, false) => self.float_to_integer(to),
                (false, true) if matches!(from, Element::Uint | Element::Ulong) => {
                    self.convert(ConvertOp::UnsignedToFloat, to)
                }
                (false, true) => self.convert(ConvertOp::SignedToFloat, to),
                (false, false) => self.resize_integer(to),
            },
        }
    }

    /// The same bits as another type of the same size.
    pub fn bitcast(self, to: Element) -> Self {
        debug_assert_eq!(self.element().width(), to.width());
        if self.ty() != to.cell().ty() {
            self.convert(ConvertOp::Bitcast, to)
        } else if self.element().cell() != to.cell() {
            self.assume(to).wrap()
        } else {
            self.assume(to)
        }
    }

    /// The bits as an unsigned integer.
    pub fn bits(self) -> Self {
        self.bitcast(self.element().to_unsigned())
    }

    /// The bits as a signed integer.
    pub fn signed_bits(self) -> Self {
        self.bitcast(self.element().to_signed())
    }

    /// The same register as another type, for a value that is known to fit it.
    pub fn assume(self, element: Element) -> Self {
        debug_assert_eq!(self.ty(), element.cell().ty());
        self.emitter().expr(element, self.value())
    }

    /// Extends the low bits of a `char` or `short` over its register again.
    pub(super) fn wrap(self) -> Self {
        let keep = |mask: u32| {
            let mask = self.emitter().constant(Element::Uint, mask);
            self.derive(Op::Binary(BinaryOp::And, self.value(), mask.value()))
        };
        match self.element() {
            Element::Char => self.unary(UnaryOp::Extend8),
            Element::Short => self.unary(UnaryOp::Extend16),
            Element::Uchar => keep(0xff),
            Element::Ushort | Element::Half => keep(0xffff),
            _ => self,
        }
    }

    fn convert(self, op: ConvertOp, to: Element) -> Self {
        self.emitter().expr(to, self.emitter().push(Op::Convert(op, self.value()), to.cell().ty()))
    }

    fn resize_integer(self, to: Element) -> Self {
        let from = self.element();
        let fits = to.range().0 <= from.range().0 && from.range().1 <= to.range().1;
        match (from.width() == 64, to.width() == 64) {
            (false, true) if from.is_signed_integer() => self.convert(ConvertOp::SignExtend, to),
            (false, true) => self.convert(ConvertOp::ZeroExtend, to),
            (true, false) => self.convert(ConvertOp::Truncate, to).wrap(),
            _ if fits => self.assume(to),
            _ => self.assume(to).wrap(),
        }
    }

    fn float_to_integer(self, to: Element) -> Self {
        if matches!(to, Element::Uint | Element::Ulong) {
            let b = self.emitter();
            b.expr(to, b.build(|builder| builder.float_to_unsigned(self.value(), to.cell().ty())))
        } else {
            self.convert(ConvertOp::FloatToSigned, to).wrap()
        }
    }

    /// Narrows a `double`, making an inexact result odd, so that rounding it again does no harm.
    fn to_odd_float(self) -> Self {
        let nearest = self.cast(Element::Float);
        let back = nearest.cast(Element::Double);
        let toward_zero = nearest.bits() + back.abs().gt(self.abs()).to_mask(Element::Uint);
        (toward_zero | back.ne(self).to_number(Element::Uint)).bitcast(Element::Float)
    }
}
