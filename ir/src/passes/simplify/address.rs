//! Brings addresses to the form `(base + variable offset) + constant`, so that neighbouring
//! accesses share all but the constant.
//!
//! A constant leaves a 32-bit index only if it cannot carry. Otherwise it becomes the index's last
//! term, where the range analysis may yet prove that the sum does not wrap.

use super::Simplifier;
use crate::BinaryOp::*;
use crate::{Access, Cell, Condition, ConvertOp, Linkage, Op, Space, Type, Value, eval};

/// How far into an offset constant terms are looked for.
const SEARCH_DEPTH: u32 = 7;
/// Loads from a global with more pointers than this are left alone, as each load searches them.
const MAX_RELOCATIONS: usize = 256;

impl Simplifier<'_> {
    pub(super) fn rewrite_address(&mut self, pointer: Value, offset: Value) -> Option<Value> {
        let (base, base_constant) = self.function.split_address(pointer);
        if let Some(bits) = self.bits(offset) {
            let total = base_constant.wrapping_add(bits as i64);
            return (base != pointer || total == 0).then(|| self.offset_by(base, total));
        }
        let (rest, constant) = self.split_sum(offset, SEARCH_DEPTH);
        let variable = match *self.op(base) {
            Op::PtrAdd(object, first) => {
                let sum = self.binary(Add, first, rest);
                self.emit(Op::PtrAdd(object, sum), Type::Ptr)
            }
            _ if (base, rest) == (pointer, offset) => return None,
            _ => self.emit(Op::PtrAdd(base, rest), Type::Ptr),
        };
        Some(self.offset_by(variable, base_constant.wrapping_add(constant as i64)))
    }

    fn offset_by(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(Type::I64, bytes as u64);
        self.emit(Op::PtrAdd(pointer, bytes), Type::Ptr)
    }

    /// A value and a constant whose sum is `value`.
    fn split_sum(&mut self, value: Value, depth: u32) -> (Value, u64) {
        let ty = self.ty(value);
        match *self.op(value) {
            _ if depth == 0 => {}
            Op::Binary(op @ (Add | Or), a, b)
                if let Some(bits) = self.bits(b)
                    && (op == Add || self.possible_bits(a) & bits == 0) =>
            {
                let (rest, constant) = self.split_sum(a, depth - 1);
                return (rest, eval::binary(Add, ty, constant, bits));
            }
            Op::Binary(op @ (Add | Sub), a, b) => {
                let (x, first) = self.split_sum(a, depth - 1);
                let (y, second) = self.split_sum(b, depth - 1);
                if (x, y) != (a, b) {
                    return (self.binary(op, x, y), eval::binary(op, ty, first, second));
                }
            }
            Op::Binary(op @ (Mul | Shl), a, b) if let Some(bits) = self.bits(b) => {
                let (rest, constant) = self.split_sum(a, depth - 1);
                if rest != a {
                    return (self.binary(op, rest, b), eval::binary(op, ty, constant, bits));
                }
            }
            Op::Convert(extend @ (ConvertOp::SignExtend | ConvertOp::ZeroExtend), index)
                if self.ty(index) == Type::I32 =>
            {
                let (rest, constant) = self.split_sum(index, depth - 1);
                if rest != index {
                    let free_bits = self.possible_bits(rest).trailing_zeros().min(31);
                    let low = constant & ((1 << free_bits) - 1);
                    let index = self.binary_constant(Add, rest, constant - low);
                    return (self.convert(extend, index, ty), low);
                }
            }
            _ => {}
        }
        (value, 0)
    }

    /// `p - q` in bytes, if `p` is an offset from `q` or both are offsets from one pointer.
    pub(super) fn distance(&mut self, p: Value, q: Value) -> Option<Value> {
        let (p, p_constant) = self.function.split_address(p);
        let (q, q_constant) = self.function.split_address(q);
        let variable = match (self.op(p), self.op(q)) {
            _ if p == q => self.constant(Type::I64, 0),
            (&Op::PtrAdd(base, x), _) if base == q => x,
            (&Op::PtrAdd(base, x), &Op::PtrAdd(other, y)) if base == other => {
                self.binary(Sub, x, y)
            }
            _ => return None,
        };
        Some(self.binary_constant(Add, variable, p_constant.wrapping_sub(q_constant) as u64))
    }

    pub(super) fn compare_addresses(
        &self,
        condition: Condition,
        p: Value,
        q: Value,
    ) -> Option<bool> {
        let (p, p_offset) = self.function.split_address(p);
        let (q, q_offset) = self.function.split_address(q);
        let is_equality = matches!(condition, Condition::Eq | Condition::Ne);
        // No object lies at the very end of the address space, so these sums do not wrap.
        let is_in_object = matches!(self.op(p), Op::Slot(_) | Op::Global(_))
            && (p_offset | q_offset) as u64 <= u32::MAX.into();
        if p == q && (is_equality || is_in_object) {
            return Some(eval::compare(condition, Type::I64, p_offset as u64, q_offset as u64));
        }
        let is_null = self.bits(q) == Some(0) && q_offset == 0;
        (is_equality && is_in_object && is_null).then_some(condition == Condition::Ne)
    }

    /// What a load gives, if it reads a known place in a constant global.
    pub(super) fn load_constant(&mut self, access: Access, address: Value) -> Option<Value> {
        let (base, offset) = self.function.split_address(address);
        let Op::Global(global) = *self.op(base) else { return None };
        let global = &self.module?.globals[global];
        let start = u64::try_from(offset).ok()?;
        let end = start + u64::from(access.cell.bytes());
        if access.volatile
            || global.space != Space::Constant
            || matches!(global.linkage, Linkage::Imported | Linkage::Weak)
            || global.relocations.len() > MAX_RELOCATIONS
            || end > global.size
        {
            return None;
        }
        // A later pointer is written over an earlier one.
        let mut pointers = global.relocations.iter().rev();
        if let Some(pointer) = pointers.find(|it| it.offset < end && start < it.offset + 8) {
            return (pointer.offset == start && access.cell.ty() == Type::Ptr).then(|| {
                let target = self.function.leaf(Op::Global(pointer.target), Type::Ptr);
                self.offset_by(target, pointer.addend)
            });
        }
        let byte = |index| global.initial.get(index as usize).copied().unwrap_or(0);
        let bits = (start..end).rev().fold(0, |bits, index| bits << 8 | u64::from(byte(index)));
        let bits = match access.cell {
            Cell::S8 => bits as i8 as u64,
            Cell::S16 => bits as i16 as u64,
            _ => bits,
        };
        Some(self.constant(access.cell.ty(), bits))
    }
}
