//! Identities of conversions. They move arithmetic to 32 bits, where a lane costs half as much.

use super::Simplifier;
use crate::BinaryOp::*;
use crate::ConvertOp::{self, *};
use crate::{Op, Type, Value};

impl Simplifier<'_> {
    pub(super) fn rewrite_convert(&mut self, op: ConvertOp, a: Value, to: Type) -> Option<Value> {
        Some(match (op, self.op(a)) {
            (Bitcast, &Op::Convert(Bitcast, x)) if self.ty(x) == to => x,
            (Truncate, &Op::Convert(SignExtend | ZeroExtend, x)) if self.ty(x) == to => x,
            (Truncate, _) => self.narrow(a)?,
            (ZeroExtend, &Op::Convert(Truncate, x)) if self.possible_bits(x) >> 32 == 0 => x,
            (SignExtend, &Op::Convert(Truncate, x)) if self.possible_bits(x) >> 31 == 0 => x,
            (SignedToFloat, &Op::Convert(SignExtend, x)) if self.ty(x) == Type::I32 => {
                self.convert(SignedToFloat, x, to)
            }
            (SignedToFloat | UnsignedToFloat, &Op::Convert(ZeroExtend, x))
                if self.ty(x) == Type::I32 =>
            {
                self.convert(UnsignedToFloat, x, to)
            }
            (UnsignedToFloat, _) if self.is_non_negative(a) => self.convert(SignedToFloat, a, to),
            (FloatResize, _) if to == Type::F32 => self.demote(a)?,
            (HalfToFloat, _) => {
                let source = self.source_of_bits(a, 0xffff)?;
                self.convert(HalfToFloat, source, to)
            }
            _ => return None,
        })
    }

    /// The low half of the `I64` `value`, computed from the low halves of its operands.
    fn narrow(&mut self, value: Value) -> Option<Value> {
        if let Some(source) = self.source_of_bits(value, Type::I32.mask()) {
            return Some(self.truncate(source));
        }
        // Otherwise a chain of real 64-bit arithmetic would be computed twice.
        if !self.starts_narrow(value, 4) {
            return None;
        }
        Some(match *self.op(value) {
            Op::Binary(Shl, _, count) if self.bits(count)? % 64 >= 32 => {
                self.constant(Type::I32, 0)
            }
            Op::Binary(op, a, b) => {
                let (a, b) = (self.truncate(a), self.truncate(b));
                self.binary(op, a, b)
            }
            Op::Select(condition, a, b) => {
                let (a, b) = (self.truncate(a), self.truncate(b));
                self.select(condition, a, b)
            }
            _ => return None,
        })
    }

    /// Whether truncation can be pushed from `value` down to an extension or a work-item query.
    fn starts_narrow(&self, value: Value, depth: u32) -> bool {
        match *self.op(value) {
            Op::Query(_) | Op::Convert(SignExtend | ZeroExtend, _) => true,
            _ if depth == 0 => false,
            Op::Binary(Add | Sub | Mul | And | Or | Xor, a, b) | Op::Select(_, a, b) => {
                self.starts_narrow(a, depth - 1) || self.starts_narrow(b, depth - 1)
            }
            Op::Binary(Shl, a, count) => {
                self.bits(count).is_some() && self.starts_narrow(a, depth - 1)
            }
            _ => false,
        }
    }

    fn truncate(&mut self, value: Value) -> Value {
        self.convert(Truncate, value, Type::I32)
    }
}
