//! Arithmetic on values with lanes, one register after another.

use cranecl_ir::{BinaryOp, ConvertOp, NarrowOp, Op, PacketOp, Type, UnaryOp, Value};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_frontend::FuncInstBuilder;
use iced_x86::Code;

use super::scalar::{float_unary, plain_binary};
use super::{Lowered, Lowerer, Registers, register_type};
use crate::operations::{self, Form, Operation};
use crate::widen::{Operand::*, Placeholder};

impl<'a> Lowerer<'a> {
    pub(super) fn vector_instruction(&mut self, value: Value) -> Lowered {
        let (ty, lanes) = (self.source.ty(value), self.source.values[value].lanes);
        Lowered::Lanes(match *self.source.op(value) {
            Op::Compare(condition, a, b) => {
                return Lowered::Mask(self.compare(condition, a, b, lanes));
            }
            Op::Select(condition, a, b) => return self.select(condition, a, b, lanes),
            Op::Unary(_, a) if ty == Type::Bool => {
                return Lowered::Mask(self.mask(a, lanes).inverted());
            }
            Op::Binary(op, a, b) if ty == Type::Bool => {
                let [a, b] = [a, b].map(|operand| self.mask(operand, lanes));
                return Lowered::Mask(self.combine_masks(op, a, b));
            }
            Op::Packet(PacketOp::Splat, ref operands) if ty == Type::Bool => {
                return Lowered::Mask(self.mask(operands[0], lanes));
            }
            Op::Packet(PacketOp::Splat, ref operands) => self.registers(operands[0], lanes),
            Op::Unary(op, a) => self.vector_unary(op, a, lanes),
            Op::Binary(op, a, b) => self.vector_binary(op, a, b, lanes),
            Op::PtrAdd(a, b) => self.vector_binary(BinaryOp::Add, a, b, lanes),
            Op::Convert(op, a) => self.vector_conversion(op, a, ty, lanes),
            Op::Packet(PacketOp::Fused { negates_product, negates_addend }, ref operands) => self
                .fused(
                    [operands[0], operands[1], operands[2]],
                    negates_product,
                    negates_addend,
                    lanes,
                ),
            Op::Packet(PacketOp::Logic(table), ref operands) => {
                let (code, places) = (
                    Code::EVEX_Vpternlogd_ymm_k1z_ymm_ymmm256b32_imm8,
                    [Result, First, Second, Immediate(table)],
                );
                self.zip([operands[0], operands[1], operands[2]], lanes, |this, registers| {
                    let [a, b, c] = registers.map(|register| this.cast(register, types::F32X4));
                    this.placeholder(Placeholder::Fma, code, &places).fma(a, b, c)
                })
            }
            Op::Packet(PacketOp::Pick(pattern), ref operands) => {
                self.pick(operands[0], lanes, |lane| {
                    (lane & !15) + (pattern >> (4 * (lane & 15)) & 15) as usize
                })
            }
            Op::Packet(PacketOp::Reverse, ref operands) => {
                self.pick(operands[0], lanes, |lane| usize::from(lanes) - 1 - lane)
            }
            Op::Packet(PacketOp::Interleave(skipped), ref operands) => {
                self.interleave(operands, skipped.into(), lanes)
            }
            Op::Packet(PacketOp::Narrow(op, bits), ref operands) => {
                self.narrow(op, bits, [operands[0], operands[1]], lanes)
            }
            Op::Packet(PacketOp::Accumulate, ref operands) => {
                let mut sums = self.registers(operands[0], lanes);
                let terms =
                    self.untyped_registers(operands[1], self.source.values[operands[1]].lanes);
                for (sum, term) in sums.iter_mut().zip(self.cast_all(terms, register_type(ty))) {
                    *sum = self.lanewise().iadd(*sum, term);
                }
                sums
            }
            Op::Packet(PacketOp::Build, ref operands) => self.build(operands),
            Op::Packet(PacketOp::Permute, ref operands) => {
                self.permute(operands[0], operands[1], lanes)
            }
            Op::Packet(op, ref operands) => return self.vector_access(op, operands, ty, lanes),
            Op::Result(quad, index) => match &self.values[quad] {
                Lowered::Quad(words) => words[index as usize].clone(),
                _ => unreachable!("only a quad load has results"),
            },
            ref other => unreachable!("{other:?} has no lanes"),
        })
    }

    /// Applies `apply`, which uses each operand once, to the operands' corresponding registers.
    pub(super) fn zip<const N: usize>(
        &mut self,
        operands: [Value; N],
        lanes: u8,
        mut apply: impl FnMut(&mut Self, [clif::Value; N]) -> clif::Value,
    ) -> Registers {
        let ready = operands.map(|operand| {
            (!self.is_fresh(operand, lanes)).then(|| self.registers(operand, lanes))
        });
        let count = self.register_count(self.source.ty(operands[0]), lanes);
        let apply = |index: usize| {
            let registers = std::array::from_fn(|i| match &ready[i] {
                Some(registers) => registers[index],
                None => self.fresh_register(operands[i], index, true),
            });
            apply(self, registers)
        };
        (0..count).map(apply).collect()
    }

    /// Like [`Self::zip`] for an `apply` of several instructions.
    pub(super) fn zip_freely<const N: usize>(
        &mut self,
        operands: [Value; N],
        lanes: u8,
        mut apply: impl FnMut(&mut Self, [clif::Value; N]) -> clif::Value,
    ) -> Registers {
        let ready = operands.map(|operand| self.registers(operand, lanes));
        (0..ready[0].len())
            .map(|index| apply(self, std::array::from_fn(|i| ready[i][index])))
            .collect()
    }

    fn vector_unary(&mut self, op: UnaryOp, a: Value, lanes: u8) -> Registers {
        let form = operations::form(Operation::Unary(op), self.source.ty(a), self.machine);
        if let Some(Form::Cranelift(opcode)) = form {
            return self.zip_freely([a], lanes, |this, [a]| {
                let ty = this.type_of(a);
                let (instruction, dfg) = this.lanewise().Unary(opcode, ty, a);
                dfg.first_result(instruction)
            });
        } else if op != UnaryOp::Not {
            return self.zip_freely([a], lanes, |this, [a]| float_unary(this.lanewise(), op, a));
        }
        let ones = self.constant(register_type(self.source.ty(a)), |_| u64::MAX);
        self.zip([a], lanes, |this, [a]| this.lanewise().bxor(ones, a))
    }

    fn vector_binary(&mut self, op: BinaryOp, mut a: Value, mut b: Value, lanes: u8) -> Registers {
        use BinaryOp::*;
        let is_long = self.source.ty(a).bits() == 64;
        if matches!(op, Add | Mul | And | Or | Xor | FAdd | FMul) && self.is_fresh(a, lanes) {
            (a, b) = (b, a);
        }
        let is_short_product = op == Mul && is_long && self.fits_32_bits(a) && self.fits_32_bits(b);
        let form = match is_short_product && self.machine.is_wide {
            true => Some(Form::Avx2(Code::VEX_Vpmuludq_ymm_ymm_ymmm256)),
            false => operations::form(Operation::Binary(op), self.source.ty(a), self.machine),
        };
        match (form, op) {
            (Some(Form::Avx2(code) | Form::Evex(code)), _) => {
                self.zip([a, b], lanes, |this, [a, b]| this.special_binary(code, a, b))
            }
            (Some(Form::Cranelift(opcode)), _) => self.zip([a, b], lanes, |this, [a, b]| {
                let ty = this.type_of(a);
                let (instruction, dfg) = this.lanewise().Binary(opcode, ty, a, b);
                dfg.first_result(instruction)
            }),
            (None, Shl | UShr | SShr | RotateLeft) => self.shift(op, a, b, lanes),
            (None, SMulHigh | UMulHigh) => self
                .zip_freely([a, b], lanes, |this, [a, b]| this.multiply_high(op == SMulHigh, a, b)),
            (None, FMin | FMax) => self.zip_freely([a, b], lanes, |this, [a, b]| {
                this.float_extreme(op, a, b, Self::lanewise)
            }),
            (None, Mul) => {
                self.zip_freely([a, b], lanes, |this, [a, b]| this.lanewise().imul(a, b))
            }
            (None, _) => unreachable!("{op:?} is expanded"),
        }
    }

    fn narrow(&mut self, op: NarrowOp, bits: u8, [a, b]: [Value; 2], lanes: u8) -> Registers {
        let form = operations::form(Operation::Narrow(op, bits), Type::I32, self.machine);
        let Some(Form::Avx2(code)) = form else { unreachable!("{op:?} has a row") };
        match (op, self.source.as_constant(b)) {
            (NarrowOp::ShiftLeft | NarrowOp::ShiftRight { .. }, Some(count)) => {
                let operands = [Result, First, Immediate(count as u8)];
                self.zip_freely([a], lanes, |this, [a]| this.special(code, &operands, a, a))
            }
            _ => self.zip([a, b], lanes, |this, [a, b]| this.special_binary(code, a, b)),
        }
    }

    fn fits_32_bits(&self, value: Value) -> bool {
        let constant = |value| self.source.as_constant(value);
        match *self.source.op(value) {
            Op::Const(number) => number >> 32 == 0,
            Op::Convert(ConvertOp::ZeroExtend, _) => true,
            Op::Binary(BinaryOp::And, _, mask) => {
                constant(mask).is_some_and(|mask| mask >> 32 == 0)
            }
            Op::Binary(BinaryOp::UShr, _, count) => {
                constant(count).is_some_and(|count| count & 32 != 0)
            }
            Op::Packet(PacketOp::Splat, ref operands) => self.fits_32_bits(operands[0]),
            _ => false,
        }
    }

    /// Cranelift's own `fmin` takes seven instructions for its rules on NaN. This takes one.
    pub(super) fn float_extreme(
        &mut self,
        op: BinaryOp,
        a: clif::Value,
        b: clif::Value,
        ins: for<'s> fn(&'s mut Self) -> FuncInstBuilder<'s, 'a>,
    ) -> clif::Value {
        let (lesser, greater) = if op == BinaryOp::FMin { (a, b) } else { (b, a) };
        let takes_a = ins(self).fcmp(FloatCC::LessThan, lesser, greater);
        let takes_a = self.cast(takes_a, self.type_of(a));
        ins(self).bitselect(takes_a, a, b)
    }

    fn shift(&mut self, op: BinaryOp, a: Value, count: Value, lanes: u8) -> Registers {
        let ty = self.source.ty(a);
        let constant =
            self.source.as_constant(count).map(|count| (count % u64::from(ty.bits())) as u8);
        let (by_constant, by_lane) = match (op, ty == Type::I64) {
            (BinaryOp::Shl, false) => (None, Code::VEX_Vpsllvd_ymm_ymm_ymmm256),
            (BinaryOp::Shl, true) => (None, Code::VEX_Vpsllvq_ymm_ymm_ymmm256),
            (BinaryOp::UShr, false) => (None, Code::VEX_Vpsrlvd_ymm_ymm_ymmm256),
            (BinaryOp::UShr, true) => (None, Code::VEX_Vpsrlvq_ymm_ymm_ymmm256),
            (BinaryOp::SShr, false) => (None, Code::VEX_Vpsravd_ymm_ymm_ymmm256),
            (BinaryOp::SShr, true) => (
                Some(Code::EVEX_Vpsraq_ymm_k1z_ymmm256b64_imm8),
                Code::EVEX_Vpsravq_ymm_k1z_ymm_ymmm256b64,
            ),
            (_, false) => (
                Some(Code::EVEX_Vprold_ymm_k1z_ymmm256b32_imm8),
                Code::EVEX_Vprolvd_ymm_k1z_ymm_ymmm256b32,
            ),
            (_, true) => (
                Some(Code::EVEX_Vprolq_ymm_k1z_ymmm256b64_imm8),
                Code::EVEX_Vprolvq_ymm_k1z_ymm_ymmm256b64,
            ),
        };
        match (constant, by_constant.filter(|_| self.machine.has_evex)) {
            (Some(count), Some(code)) => self.zip_freely([a], lanes, |this, [a]| {
                this.special_unary(code, &[Result, First, Immediate(count)], a)
            }),
            (Some(count), None) if op == BinaryOp::RotateLeft => {
                let last = ty.bits() as u8 / 8 - 1;
                let pick = |byte: u8| (byte & !last) | (byte.wrapping_sub(count / 8) & last);
                self.zip_freely([a], lanes, |this, [a]| this.permute_bytes(a, pick))
            }
            (None, _) if self.machine.is_wide => {
                let modulus = self.constant(register_type(ty), |_| u64::from(ty.bits()) - 1);
                self.zip_freely([a, count], lanes, |this, [a, count]| {
                    let count = this.lanewise().band(count, modulus);
                    this.special_binary(by_lane, a, count)
                })
            }
            _ => {
                let count = self.scalar(count);
                self.zip_freely([a], lanes, |this, [a]| plain_binary(this.lanewise(), op, a, count))
            }
        }
    }

    /// The even lanes' products, then the odd ones', and the upper half of each.
    fn multiply_high(&mut self, is_signed: bool, a: clif::Value, b: clif::Value) -> clif::Value {
        let code = if is_signed {
            Code::VEX_Vpmuldq_ymm_ymm_ymmm256
        } else {
            Code::VEX_Vpmuludq_ymm_ymm_ymmm256
        };
        let even = self.special_binary(code, a, b);
        let [a, b] = [a, b].map(|register| self.shuffle_words(register, register, [1, 1, 3, 3]));
        let odd = self.special_binary(code, a, b);
        if self.machine.is_widest {
            let highs = self.shuffle_words(even, odd, [1, 3, 5, 7]);
            return self.shuffle_words(highs, highs, [0, 2, 1, 3]);
        }
        let even = self.shuffle_words(even, even, [1, 1, 3, 3]);
        let operands = [Result, First, Second, Immediate(0b1010_1010)];
        self.special(Code::VEX_Vpblendd_ymm_ymm_ymmm256_imm8, &operands, even, odd)
    }

    fn fused(
        &mut self,
        [mut a, mut b, c]: [Value; 3],
        negates_product: bool,
        negates_addend: bool,
        lanes: u8,
    ) -> Registers {
        // The instruction overwrites one operand, which should be one that has no later use.
        let ends_here = |value: Value| match self.source.op(value) {
            Op::Phi(_) => self.uses[value] <= 2,
            Op::Binary(..) | Op::Packet(PacketOp::Fused { .. }, _) => self.uses[value] == 1,
            _ => false,
        };
        let overwrites_addend = ends_here(c)
            && (matches!(self.source.op(c), Op::Phi(_)) || !(ends_here(a) || ends_here(b)));
        if (ends_here(b) && !ends_here(a)) || self.is_fresh(a, lanes) {
            (a, b) = (b, a);
        }
        if !(self.machine.is_wide && overwrites_addend) {
            return self.zip([a, b, c], lanes, |this, [mut a, b, mut c]| {
                if negates_product {
                    a = this.lanewise().fneg(a);
                }
                if negates_addend {
                    c = this.lanewise().fneg(c);
                }
                this.lanewise().fma(a, b, c)
            });
        }
        let is_double = register_type(self.source.ty(c)) == types::F64X2;
        let code = match (negates_product, negates_addend, is_double) {
            (false, false, false) => Code::VEX_Vfmadd231ps_ymm_ymm_ymmm256,
            (false, false, true) => Code::VEX_Vfmadd231pd_ymm_ymm_ymmm256,
            (false, true, false) => Code::VEX_Vfmsub231ps_ymm_ymm_ymmm256,
            (false, true, true) => Code::VEX_Vfmsub231pd_ymm_ymm_ymmm256,
            (true, false, false) => Code::VEX_Vfnmadd231ps_ymm_ymm_ymmm256,
            (true, false, true) => Code::VEX_Vfnmadd231pd_ymm_ymm_ymmm256,
            (true, true, false) => Code::VEX_Vfnmsub231ps_ymm_ymm_ymmm256,
            (true, true, true) => Code::VEX_Vfnmsub231pd_ymm_ymm_ymmm256,
        };
        self.zip([c, a, b], lanes, |this, [c, a, b]| {
            this.placeholder(Placeholder::Fma, code, &[Result, First, Second]).fma(c, a, b)
        })
    }
}
