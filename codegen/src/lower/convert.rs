//! Conversions of values with lanes. Between the two lane sizes, one register pairs with two.

use cranecl_ir::{ConvertOp, Type, Value};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use iced_x86::Code;

use super::{Lowerer, Registers, register_type};
use crate::widen::Operand::*;

impl Lowerer<'_> {
    pub(super) fn vector_conversion(
        &mut self,
        op: ConvertOp,
        a: Value,
        to: Type,
        lanes: u8,
    ) -> Registers {
        let from = self.source.ty(a);
        if from == Type::Bool {
            let mask = self.mask(a, lanes);
            let ones = self.mask_registers(mask, to == Type::I64);
            let bit = |&ones| self.lanewise().ushr_imm_u(ones, i64::from(to.bits()) - 1);
            return if op == ConvertOp::SignExtend { ones } else { ones.iter().map(bit).collect() };
        }
        let registers = self.untyped_registers(a, lanes);
        match (op, from.bits(), to.bits()) {
            (ConvertOp::Bitcast, ..) => registers,
            (ConvertOp::Truncate, ..) => self.truncate(&registers),
            (_, 32, 64) => self.extend(op, &registers),
            (_, 64, 32) => registers
                .chunks(2)
                .map(|pair| self.shorten_doubles(op, [pair[0], pair[1]]))
                .collect(),
            _ => {
                let registers = self.cast_all(registers, register_type(from));
                registers.into_iter().map(|register| self.convert_in_place(op, register)).collect()
            }
        }
    }

    fn convert_in_place(&mut self, op: ConvertOp, a: clif::Value) -> clif::Value {
        match op {
            ConvertOp::SignedToFloat => self.lanewise().fcvt_from_sint(types::F32X4, a),
            ConvertOp::FloatToSigned => self.float_to_int(a),
            ConvertOp::HalfToFloat => {
                let halves = self.pack_low_parts(a, 2, 4);
                self.special_unary(Code::VEX_Vcvtph2ps_ymm_xmmm128, &[Result, FirstHalf], halves)
            }
            ConvertOp::FloatToHalf => {
                let operands = [ResultHalf, First, Immediate(0)];
                let halves = self.special(Code::VEX_Vcvtps2ph_xmmm128_ymm_imm8, &operands, a, a);
                self.special_unary(Code::VEX_Vpmovzxwd_ymm_xmmm128, &[Result, FirstHalf], halves)
            }
            other => unreachable!("{other:?} is expanded"),
        }
    }

    /// Converts to integer lanes of the same size that hold an `I32`, the least if it does not fit.
    fn float_to_int(&mut self, a: clif::Value) -> clif::Value {
        let ty = self.type_of(a);
        if self.machine.is_x86 && ty == types::F32X4 {
            return self.lanewise().x86_cvtt2dq(types::I32X4, a);
        }
        let bound = |sign: f64| match ty {
            types::F32X4 => u64::from((sign as f32 * 2f32.powi(31)).to_bits()),
            _ => (sign * 2f64.powi(31)).to_bits(),
        };
        let [least, limit] = [-1.0, 1.0].map(|sign| self.constant(ty, |_| bound(sign)));
        let tests =
            [(least, a), (a, limit)].map(|(x, y)| self.lanewise().fcmp(FloatCC::LessThan, x, y));
        let fits = self.lanewise().band(tests[0], tests[1]);
        let fits = self.cast(fits, ty);
        let fitting = self.lanewise().bitselect(fits, a, least);
        self.lanewise().fcvt_to_sint_sat(ty.as_int(), fitting)
    }

    /// Converts 32-bit lanes to 64-bit ones.
    pub(super) fn extend(&mut self, op: ConvertOp, registers: &[clif::Value]) -> Registers {
        let mut extended = Registers::new();
        for &register in registers {
            if self.machine.is_wide {
                let code = match op {
                    ConvertOp::SignExtend => Code::VEX_Vpmovsxdq_ymm_xmmm128,
                    ConvertOp::ZeroExtend => Code::VEX_Vpmovzxdq_ymm_xmmm128,
                    ConvertOp::SignedToFloat => Code::VEX_Vcvtdq2pd_ymm_xmmm128,
                    _ => Code::VEX_Vcvtps2pd_ymm_xmmm128,
                };
                let halves = self.halves(register);
                extended.extend(
                    halves
                        .into_iter()
                        .map(|half| self.special_unary(code, &[Result, FirstHalf], half)),
                );
                continue;
            }
            for half in [register, self.shuffle_words(register, register, [2, 3, 2, 3])] {
                let half = self.cast(
                    half,
                    if op == ConvertOp::FloatResize { types::F32X4 } else { types::I32X4 },
                );
                extended.push(match op {
                    ConvertOp::SignExtend => self.lanewise().swiden_low(half),
                    ConvertOp::ZeroExtend => self.lanewise().uwiden_low(half),
                    ConvertOp::SignedToFloat => {
                        let long = self.lanewise().swiden_low(half);
                        self.lanewise().fcvt_from_sint(types::F64X2, long)
                    }
                    _ => self.lanewise().fvpromote_low(half),
                });
            }
        }
        extended
    }

    /// Keeps the low half of each 64-bit lane.
    pub(super) fn truncate(&mut self, registers: &[clif::Value]) -> Registers {
        let pack = |pair: &[clif::Value]| {
            let packed = self.shuffle_words(pair[0], pair[1], [0, 2, 4, 6]);
            self.uncross(packed)
        };
        registers.chunks(2).map(pack).collect()
    }

    /// Puts the first 64 bits of every 128-bit part before the second 64 bits of every part.
    fn uncross(&mut self, register: clif::Value) -> clif::Value {
        if !self.machine.is_wide {
            return register;
        }
        if self.machine.is_widest {
            let words = self
                .constant(types::I32X4, |word| (word % 8 / 2 * 4 + word / 8 * 2 + word % 2) as u64);
            return self.special_binary(Code::VEX_Vpermd_ymm_ymm_ymmm256, words, register);
        }
        self.special_unary(
            Code::VEX_Vpermq_ymm_ymmm256_imm8,
            &[Result, First, Immediate(0b11_01_10_00)],
            register,
        )
    }

    /// Puts the low 1 or 2 `bytes` of each lane of 2 or 4 side by side at the start of the register.
    pub(super) fn pack_low_parts(
        &mut self,
        register: clif::Value,
        bytes: u8,
        of: u8,
    ) -> clif::Value {
        if self.machine.is_widest {
            let (code, result) = match (bytes, of) {
                (1, 2) => (Code::EVEX_Vpmovwb_xmmm128_k1z_ymm, ResultHalf),
                (1, _) => (Code::EVEX_Vpmovdb_xmmm64_k1z_ymm, ResultLow),
                _ => (Code::EVEX_Vpmovdw_xmmm128_k1z_ymm, ResultHalf),
            };
            return self.special(code, &[result, First], register, register);
        }
        let packed = self.permute_bytes(register, |byte| byte / bytes * of % 16 + byte % bytes);
        if 2 * bytes == of || !self.machine.is_wide {
            return self.uncross(packed);
        }
        let words = self.constant(types::I32X4, |word| 4 * (word as u64 % 2));
        self.special_binary(Code::VEX_Vpermd_ymm_ymm_ymmm256, words, packed)
    }

    /// Converts two registers of doubles to one of floats or integers.
    fn shorten_doubles(&mut self, op: ConvertOp, pair: [clif::Value; 2]) -> clif::Value {
        if self.machine.is_wide {
            let code = match op {
                ConvertOp::FloatResize => Code::VEX_Vcvtpd2ps_xmm_ymmm256,
                _ => Code::VEX_Vcvttpd2dq_xmm_ymmm256,
            };
            let halves =
                pair.map(|doubles| self.special_unary(code, &[ResultHalf, First], doubles));
            return self.join_halves(&halves);
        }
        let pair = pair.map(|register| self.cast(register, types::F64X2));
        if op == ConvertOp::FloatToSigned && !self.machine.is_x86 {
            let longs = pair.map(|doubles| self.float_to_int(doubles));
            return self.truncate(&longs)[0];
        }
        let [low, high] = pair.map(|doubles| {
            if op == ConvertOp::FloatResize {
                return self.lanewise().fvdemote(doubles);
            }
            // Cranelift selects `cvttpd2dq` for just this pair.
            let (longs, zero) = (
                self.lanewise().x86_cvtt2dq(types::I64X2, doubles),
                self.constant(types::I64X2, |_| 0),
            );
            self.lanewise().snarrow(longs, zero)
        });
        self.shuffle_words(low, high, [0, 1, 4, 5])
    }
}
