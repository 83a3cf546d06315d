//! Converts one IR word between widths, signs and truth values.

use cranecl_ir::{self as ir, BinaryOp, Condition, ConvertOp, Element, UnaryOp, Value};
use cranecl_stdlib::ElementFacts;
use smallvec::smallvec;

use super::{Lowerer, Words};
use crate::binary::Instruction;
use crate::error::Result;

impl Lowerer<'_, '_> {
    pub(super) fn cast(&mut self, word: Value, from: Element, to: Element) -> Value {
        if from.cell() == to.cell() && from.is_floating() == to.is_floating() {
            return word;
        }
        self.template(|b| b.expr(from, word).cast(to).value())
    }

    /// Converts an unsigned word of 32 or 64 bits.
    pub(super) fn resize(&mut self, word: Value, to: Element) -> Value {
        let from =
            if self.builder.ty(word) == ir::Type::I64 { Element::Ulong } else { Element::Uint };
        self.cast(word, from, to)
    }

    /// The same, to the type of the result of `it`.
    pub(super) fn as_integer_result(&mut self, it: &Instruction<'_>, word: Value) -> Result<Words> {
        let (element, _) = self.unit.ty(it.ty)?.number()?;
        Ok(smallvec![self.resize(word, element)])
    }

    /// Sign-extends a zero-extended word if `element` is a narrow signed integer.
    pub(super) fn extend(&mut self, word: Value, element: Element) -> Value {
        let op = match element {
            Element::Char => UnaryOp::Extend8,
            Element::Short => UnaryOp::Extend16,
            _ => return word,
        };
        match self.builder.function.as_constant(word) {
            Some(bits) => self
                .builder
                .function
                .constant(ir::Type::I32, ir::eval::unary(op, ir::Type::I32, bits)),
            None => self.builder.unary(op, word),
        }
    }

    /// Zero-extends a word if `element` is narrower than 32 bits.
    pub(super) fn clear_above(&mut self, word: Value, element: Element) -> Value {
        match element.width() {
            width @ ..32 => self.builder.binary_constant(BinaryOp::And, word, (1 << width) - 1),
            _ => word,
        }
    }

    /// Whether a number is not zero. A `Bool` stays as it is.
    pub(super) fn truth(&mut self, word: Value) -> Value {
        match (self.builder.ty(word), self.builder.function.op(word)) {
            (ir::Type::Bool, _) => word,
            (_, &ir::Op::Convert(ConvertOp::ZeroExtend | ConvertOp::SignExtend, from)) => {
                self.truth(from)
            }
            (ty, _) => {
                let zero = self.builder.int(ty, 0);
                self.builder.compare(Condition::Ne, word, zero)
            }
        }
    }

    /// 1 or 0 for a `Bool`. Any other word stays as it is.
    pub(super) fn without_bool(&mut self, word: Value) -> Value {
        match self.builder.ty(word) {
            ir::Type::Bool => self.builder.convert(ConvertOp::ZeroExtend, word, ir::Type::I32),
            _ => word,
        }
    }

    pub(super) fn truths(&mut self, words: Words) -> Words {
        words.into_iter().map(|word| self.truth(word)).collect()
    }
}
