//! Which bits of an integer can be set, from the few instructions that lead to it.

use super::Simplifier;
use crate::{BinaryOp, Cell, ConvertOp, Op, Type, UnaryOp, Value, eval};

const SEARCH_DEPTH: u32 = 4;

impl Simplifier<'_> {
    /// A mask with every bit that `value` may have.
    pub(super) fn possible_bits(&self, value: Value) -> u64 {
        self.possible_bits_within(value, SEARCH_DEPTH)
    }

    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        self.ty(value).signed(self.possible_bits(value)) >= 0
    }

    fn possible_bits_within(&self, value: Value, depth: u32) -> u64 {
        use BinaryOp::*;
        let ty = self.ty(value);
        let of = |operand| self.possible_bits_within(operand, depth - 1);
        let bits = match *self.op(value) {
            Op::Const(bits) => bits,
            Op::Load(access, _) if access.cell == Cell::U8 => 0xff,
            Op::Load(access, _) if access.cell == Cell::U16 => 0xffff,
            Op::Convert(ConvertOp::FloatToHalf, _) => 0xffff,
            Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount, _) => 0x7f,
            _ if depth == 0 => u64::MAX,
            Op::Binary(And, a, b) => of(a) & of(b),
            Op::Binary(Or | Xor | SMin | SMax | UMax, a, b) | Op::Select(_, a, b) => of(a) | of(b),
            Op::Binary(UMin, a, b) => up_to(of(a).min(of(b))),
            Op::Binary(Add, a, b) => {
                let (a, b) = (of(a), of(b));
                up_to(a.saturating_add(b)) & multiples((a | b).trailing_zeros())
            }
            Op::Binary(Sub, a, b) => multiples((of(a) | of(b)).trailing_zeros()),
            Op::Binary(Mul, a, b) => {
                let (a, b) = (of(a), of(b));
                up_to(a.saturating_mul(b)) & multiples(a.trailing_zeros() + b.trailing_zeros())
            }
            Op::Binary(op @ (Shl | UShr | SShr | RotateLeft), a, b) => match self.bits(b) {
                Some(count) => eval::binary(op, ty, of(a), count),
                None => u64::MAX,
            },
            Op::Binary(UDiv, a, _) => up_to(of(a)),
            Op::Binary(URem, _, b) => up_to(of(b)),
            Op::Convert(ConvertOp::ZeroExtend | ConvertOp::Truncate, a) => of(a),
            Op::Convert(ConvertOp::SignExtend, a) => self.ty(a).signed(of(a)) as u64,
            _ => u64::MAX,
        };
        bits & ty.mask()
    }

    /// Whether the `I32` `value` equals the sign extension of its low `width` bits.
    pub(super) fn fits_signed(&self, value: Value, width: u32) -> bool {
        match *self.op(value) {
            Op::Unary(UnaryOp::Extend8, _) => true,
            Op::Unary(UnaryOp::Extend16, _) if width == 16 => true,
            Op::Load(access, _) if matches!(access.cell, Cell::S8 | Cell::S16) => {
                access.cell.bytes() * 8 <= width
            }
            Op::Convert(ConvertOp::SignExtend, a) if self.ty(a) == Type::Bool => true,
            _ => self.possible_bits(value) >> (width - 1) == 0,
        }
    }
}

/// The bits of the numbers from 0 to `most`.
fn up_to(most: u64) -> u64 {
    u64::MAX.checked_shr(most.leading_zeros()).unwrap_or(0)
}

/// The bits of the multiples of 2 to the `power`.
fn multiples(power: u32) -> u64 {
    u64::MAX.checked_shl(power).unwrap_or(0)
}
