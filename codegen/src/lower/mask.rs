//! Masks: a `Bool` in each lane, as all ones or all zeros.

use cranecl_ir::{BinaryOp, Condition, ConvertOp, Type, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};

use iced_x86::Code;

use super::scalar::{condition_code, plain_binary};
use super::{Lowered, Lowerer, Registers};
use crate::widen::Operand::{First, Immediate, Result};

/// A mask stays as its comparison made it until something needs another form.
#[derive(Clone)]
pub(super) struct Mask {
    registers: Registers,
    /// Whether lanes have 64 bits, not 32.
    is_long: bool,
    /// Whether the registers hold the opposite. Most users can take that for free.
    is_inverted: bool,
}

impl Mask {
    pub fn plain(registers: Registers) -> Self {
        Self { registers, is_long: false, is_inverted: false }
    }

    pub fn inverted(self) -> Self {
        Self { is_inverted: !self.is_inverted, ..self }
    }

    fn ty(&self) -> clif::Type {
        if self.is_long { types::I64X2 } else { types::I32X4 }
    }
}

impl Lowerer<'_> {
    pub(super) fn mask(&mut self, value: Value, lanes: u8) -> Mask {
        if let Lowered::Mask(mask) = &self.values[value] {
            return mask.clone();
        }
        let register = match self.source.as_constant(value) {
            Some(bit) => self.constant(types::I32X4, |_| bit.wrapping_neg()),
            None => {
                let truth = self.scalar(value);
                let lane =
                    self.scalar_conversion(ConvertOp::SignExtend, Type::Bool, Type::I32, truth);
                self.splat(lane)
            }
        };
        Mask::plain(Registers::from_elem(register, self.register_count(Type::Bool, lanes)))
    }

    /// The mask itself, in lanes of one size.
    pub(super) fn mask_registers(&mut self, mask: Mask, is_long: bool) -> Registers {
        let mask = self.resize_mask(mask, is_long);
        if !mask.is_inverted {
            return mask.registers;
        }
        let ones = self.constant(mask.ty(), |_| u64::MAX);
        mask.registers.iter().map(|&register| self.lanewise().bxor(register, ones)).collect()
    }

    fn resize_mask(&mut self, mut mask: Mask, is_long: bool) -> Mask {
        if mask.is_long != is_long {
            mask.registers = match is_long {
                _ if self.machine.is_widest => self.resize_bits(&mask.registers, is_long),
                true => self.extend(ConvertOp::SignExtend, &mask.registers),
                false => self.truncate(&mask.registers),
            };
            mask.is_long = is_long;
        }
        Mask { registers: self.cast_all(mask.registers.clone(), mask.ty()), ..mask }
    }

    /// Splits each register's bits over two, or joins those of two, in the mask registers.
    fn resize_bits(&mut self, registers: &[clif::Value], is_long: bool) -> Registers {
        if !is_long {
            let join =
                |pair: &[_]| self.special_binary(Code::VEX_Kunpckbw_kr_kr_kr, pair[1], pair[0]);
            return registers.chunks(2).map(join).collect();
        }
        let halves = registers.iter().flat_map(|&register| [(register, 0), (register, 8)]);
        let take = |(register, first)| {
            let operands = [Result, First, Immediate(first)];
            self.special(Code::VEX_Kshiftrw_kr_kr_imm8, &operands, register, register)
        };
        halves.map(take).collect()
    }

    pub(super) fn compare(&mut self, condition: Condition, a: Value, b: Value, lanes: u8) -> Mask {
        let (condition, a, b, is_inverted) = match condition {
            Condition::Ne => (Condition::Eq, a, b, true),
            Condition::SLe => (Condition::SLt, b, a, true),
            _ => (condition, a, b, false),
        };
        let registers = self.zip([a, b], lanes, |this, [a, b]| match condition_code(condition) {
            Ok(code) => this.lanewise().icmp(code, a, b),
            Err(code) => this.lanewise().fcmp(code, a, b),
        });
        Mask { registers, is_long: self.source.ty(a).bits() == 64, is_inverted }
    }

    pub(super) fn combine_masks(&mut self, op: BinaryOp, a: Mask, b: Mask) -> Mask {
        if op == BinaryOp::Or {
            return self.combine_masks(BinaryOp::And, a.inverted(), b.inverted()).inverted();
        }
        let is_long = a.is_long && b.is_long;
        let [a, b] = [a, b].map(|mask| self.resize_mask(mask, is_long));
        let combine = |(&x, &y)| match (op, a.is_inverted, b.is_inverted) {
            (BinaryOp::And, true, true) => self.lanewise().bor(x, y),
            (BinaryOp::And, false, true) => self.lanewise().band_not(x, y),
            (BinaryOp::And, true, false) => self.lanewise().band_not(y, x),
            _ => plain_binary(self.lanewise(), op, x, y),
        };
        let registers = a.registers.iter().zip(&b.registers).map(combine).collect();
        let is_inverted = if op == BinaryOp::And {
            a.is_inverted && b.is_inverted
        } else {
            a.is_inverted != b.is_inverted
        };
        Mask { registers, is_long, is_inverted }
    }

    pub(super) fn select(
        &mut self,
        condition: Value,
        mut a: Value,
        mut b: Value,
        lanes: u8,
    ) -> Lowered {
        let (mask, ty) = (self.mask(condition, lanes), self.source.ty(a));
        if ty == Type::Bool {
            let [a, b] = [a, b].map(|value| self.mask(value, lanes));
            let chosen = self.combine_masks(BinaryOp::And, mask.clone(), a);
            let other = self.combine_masks(BinaryOp::And, mask.inverted(), b);
            return Lowered::Mask(self.combine_masks(BinaryOp::Or, chosen, other));
        }
        let mask = self.resize_mask(mask, ty.bits() == 64);
        if mask.is_inverted {
            (a, b) = (b, a);
        }
        let [a_is_zero, b_is_zero] = [a, b].map(|value| self.source.as_constant(value) == Some(0));
        let [a, b] = [a, b].map(|value| {
            let registers = self.untyped_registers(value, lanes);
            self.cast_all(registers, mask.ty())
        });
        let choose = |index: usize| {
            let (mask, a, b) = (mask.registers[index], a[index], b[index]);
            match () {
                () if b_is_zero => self.lanewise().band(a, mask),
                () if a_is_zero => self.lanewise().band_not(b, mask),
                () if self.machine.is_x86 => self.lanewise().blendv(mask, a, b),
                () => self.lanewise().bitselect(mask, a, b),
            }
        };
        Lowered::Lanes((0..mask.registers.len()).map(choose).collect())
    }

    /// Whether the mask holds in every lane, or in any.
    pub(super) fn test_mask(&mut self, value: Value, in_every_lane: bool) -> clif::Value {
        let mask = self.mask(value, self.source.values[value].lanes);
        let tests_every = in_every_lane != mask.is_inverted;
        let op = if tests_every { BinaryOp::And } else { BinaryOp::Or };
        let mut parts = self.cast_all(mask.registers.clone(), mask.ty());
        while parts.len() > 1 {
            parts = parts
                .chunks(2)
                .map(|pair| plain_binary(self.lanewise(), op, pair[0], pair[1]))
                .collect();
        }
        if !self.machine.is_x86 {
            let holds = if tests_every {
                self.lanewise().vall_true(parts[0])
            } else {
                self.lanewise().vany_true(parts[0])
            };
            let code = if mask.is_inverted { IntCC::Equal } else { IntCC::NotEqual };
            return self.scalar_ins().icmp_imm_u(code, holds, 0);
        }
        let bits = self.lanewise().vhigh_bits(types::I32, parts[0]);
        let full = (1 << (self.machine.lanes() >> usize::from(mask.is_long))) - 1;
        let code = if in_every_lane { IntCC::Equal } else { IntCC::NotEqual };
        self.scalar_ins().icmp_imm_u(code, bits, if tests_every { full } else { 0i64 })
    }

    pub(super) fn mask_bits(&mut self, value: Value, lanes: u8) -> clif::Value {
        let all = u64::MAX >> (64 - lanes);
        if self.source.values[value].lanes == 1 {
            let truth = self.scalar(value);
            let [all, none] = [all, 0].map(|bits| self.scalar_constant(Type::I64, bits));
            return self.scalar_ins().select(truth, all, none);
        }
        let mask = self.mask(value, lanes);
        let per_register = (self.machine.lanes() >> usize::from(mask.is_long)) as i64;
        let mut bits = None;
        for (index, register) in (0..).zip(self.cast_all(mask.registers.clone(), mask.ty())) {
            let part = self.lanewise().vhigh_bits(types::I32, register);
            let part = self.scalar_ins().uextend(types::I64, part);
            bits = Some(bits.map_or(part, |bits| {
                let part = self.scalar_ins().ishl_imm_u(part, index * per_register);
                self.scalar_ins().bor(bits, part)
            }));
        }
        let bits = bits.expect("a mask has a register");
        if mask.is_inverted { self.scalar_ins().bxor_imm_s(bits, all as i64) } else { bits }
    }
}
