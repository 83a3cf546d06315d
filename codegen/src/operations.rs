//! The table of vector operations: how each is selected, how it is widened, and what it costs.
//!
//! Widening refuses any vector instruction that no row names.

use std::sync::LazyLock;

use cranecl_ir::BinaryOp::{self, Add, And, Mul, Or, Sub, Xor, *};
use cranecl_ir::Type::{self, *};
use cranecl_ir::UnaryOp::{self, Ceil, Floor, RoundEven, Sqrt, Trunc};
use cranecl_ir::{ConvertOp, NarrowOp, NarrowOp as N, Op};
use cranelift_codegen::ir::Opcode;
use iced_x86::Code::{self, *};
use iced_x86::Mnemonic::{self, *};
use rustc_hash::FxHashMap;

use self::Form::*;
use self::Operation::*;
use self::Origin::*;
use crate::target::Machine;

const NONE: Code = Code::INVALID;

/// The operations of the IR that are one instruction.
#[rustfmt::skip]
const ROWS: &[Row] = &[
    // The operation, its form, its x86 instruction, that at 512 bits, and its cost.
    row(Binary(Add), I32, Cranelift(Opcode::Iadd), Vpaddd, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32, 0.33, 1.5),
    row(Binary(Add), I64, Cranelift(Opcode::Iadd), Vpaddq, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64, 0.33, 1.5),
    row(Binary(Sub), I32, Cranelift(Opcode::Isub), Vpsubd, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32, 0.33, 1.5),
    row(Binary(Sub), I64, Cranelift(Opcode::Isub), Vpsubq, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64, 0.33, 1.5),
    row(Binary(Mul), I32, Cranelift(Opcode::Imul), Vpmulld, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32, 0.7, 5.0),
    row(Binary(Mul), I64, Evex(EVEX_Vpmullq_ymm_k1z_ymm_ymmm256b64), Vpmullq, EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64, 1.0, 6.0),
    row(Binary(And), I32, Cranelift(Opcode::Band), Vpand, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32, 0.3, 1.5),
    row(Binary(Or), I32, Cranelift(Opcode::Bor), Vpor, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32, 0.3, 1.5),
    row(Binary(Xor), I32, Cranelift(Opcode::Bxor), Vpxor, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, 0.3, 1.5),
    row(Binary(And), I64, Cranelift(Opcode::Band), Vpand, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32, 0.3, 1.5),
    row(Binary(Or), I64, Cranelift(Opcode::Bor), Vpor, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32, 0.3, 1.5),
    row(Binary(Xor), I64, Cranelift(Opcode::Bxor), Vpxor, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, 0.3, 1.5),
    row(Binary(SMin), I32, Cranelift(Opcode::Smin), Vpminsd, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32, 0.33, 1.5),
    row(Binary(SMin), I64, Evex(EVEX_Vpminsq_ymm_k1z_ymm_ymmm256b64), Vpminsq, EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64, 0.5, 2.0),
    row(Binary(SMax), I32, Cranelift(Opcode::Smax), Vpmaxsd, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32, 0.33, 1.5),
    row(Binary(SMax), I64, Evex(EVEX_Vpmaxsq_ymm_k1z_ymm_ymmm256b64), Vpmaxsq, EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64, 0.5, 2.0),
    row(Binary(UMin), I32, Cranelift(Opcode::Umin), Vpminud, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32, 0.33, 1.5),
    row(Binary(UMin), I64, Evex(EVEX_Vpminuq_ymm_k1z_ymm_ymmm256b64), Vpminuq, EVEX_Vpminuq_zmm_k1z_zmm_zmmm512b64, 0.5, 2.0),
    row(Binary(UMax), I32, Cranelift(Opcode::Umax), Vpmaxud, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32, 0.33, 1.5),
    row(Binary(UMax), I64, Evex(EVEX_Vpmaxuq_ymm_k1z_ymm_ymmm256b64), Vpmaxuq, EVEX_Vpmaxuq_zmm_k1z_zmm_zmmm512b64, 0.5, 2.0),
    row(Binary(FAdd), F32, Cranelift(Opcode::Fadd), Vaddps, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er, 0.4, 3.0),
    row(Binary(FAdd), F64, Cranelift(Opcode::Fadd), Vaddpd, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er, 0.4, 3.0),
    row(Binary(FSub), F32, Cranelift(Opcode::Fsub), Vsubps, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er, 0.4, 3.0),
    row(Binary(FSub), F64, Cranelift(Opcode::Fsub), Vsubpd, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er, 0.4, 3.0),
    row(Binary(FMul), F32, Cranelift(Opcode::Fmul), Vmulps, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er, 0.45, 3.5),
    row(Binary(FMul), F64, Cranelift(Opcode::Fmul), Vmulpd, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er, 0.45, 3.5),
    row(Binary(FDiv), F32, Cranelift(Opcode::Fdiv), Vdivps, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er, 4.0, 11.0),
    row(Binary(FDiv), F64, Cranelift(Opcode::Fdiv), Vdivpd, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er, 4.0, 11.0),
    row(Binary(FMin), F32, Avx2(VEX_Vminps_ymm_ymm_ymmm256), Vminps, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae, 0.45, 2.0),
    row(Binary(FMin), F64, Avx2(VEX_Vminpd_ymm_ymm_ymmm256), Vminpd, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae, 0.45, 2.0),
    row(Binary(FMax), F32, Avx2(VEX_Vmaxps_ymm_ymm_ymmm256), Vmaxps, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae, 0.45, 2.0),
    row(Binary(FMax), F64, Avx2(VEX_Vmaxpd_ymm_ymm_ymmm256), Vmaxpd, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae, 0.45, 2.0),
    row(Unary(Sqrt), F32, Cranelift(Opcode::Sqrt), Vsqrtps, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er, 5.0, 15.0),
    row(Unary(Sqrt), F64, Cranelift(Opcode::Sqrt), Vsqrtpd, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er, 5.0, 15.0),
    row(Unary(Floor), F32, Cranelift(Opcode::Floor), Vroundps, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae, 0.5, 4.0),
    row(Unary(Floor), F64, Cranelift(Opcode::Floor), Vroundpd, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae, 0.5, 4.0),
    row(Unary(Ceil), F32, Cranelift(Opcode::Ceil), Vroundps, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae, 0.5, 4.0),
    row(Unary(Ceil), F64, Cranelift(Opcode::Ceil), Vroundpd, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae, 0.5, 4.0),
    row(Unary(Trunc), F32, Cranelift(Opcode::Trunc), Vroundps, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae, 0.5, 4.0),
    row(Unary(Trunc), F64, Cranelift(Opcode::Trunc), Vroundpd, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae, 0.5, 4.0),
    row(Unary(RoundEven), F32, Cranelift(Opcode::Nearest), Vroundps, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae, 0.5, 4.0),
    row(Unary(RoundEven), F64, Cranelift(Opcode::Nearest), Vroundpd, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae, 0.5, 4.0),
    row(Narrow(N::Add, 8), I32, Avx2(VEX_Vpaddb_ymm_ymm_ymmm256), Vpaddb, EVEX_Vpaddb_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Sub, 8), I32, Avx2(VEX_Vpsubb_ymm_ymm_ymmm256), Vpsubb, EVEX_Vpsubb_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Average, 8), I32, Avx2(VEX_Vpavgb_ymm_ymm_ymmm256), Vpavgb, EVEX_Vpavgb_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::AddSaturated { is_signed: false }, 8), I32, Avx2(VEX_Vpaddusb_ymm_ymm_ymmm256), Vpaddusb, EVEX_Vpaddusb_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::SubSaturated { is_signed: false }, 8), I32, Avx2(VEX_Vpsubusb_ymm_ymm_ymmm256), Vpsubusb, EVEX_Vpsubusb_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Min { is_signed: false }, 8), I32, Avx2(VEX_Vpminub_ymm_ymm_ymmm256), Vpminub, EVEX_Vpminub_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Max { is_signed: false }, 8), I32, Avx2(VEX_Vpmaxub_ymm_ymm_ymmm256), Vpmaxub, EVEX_Vpmaxub_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::AddSaturated { is_signed: true }, 8), I32, Avx2(VEX_Vpaddsb_ymm_ymm_ymmm256), Vpaddsb, EVEX_Vpaddsb_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::SubSaturated { is_signed: true }, 8), I32, Avx2(VEX_Vpsubsb_ymm_ymm_ymmm256), Vpsubsb, EVEX_Vpsubsb_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Min { is_signed: true }, 8), I32, Avx2(VEX_Vpminsb_ymm_ymm_ymmm256), Vpminsb, EVEX_Vpminsb_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Max { is_signed: true }, 8), I32, Avx2(VEX_Vpmaxsb_ymm_ymm_ymmm256), Vpmaxsb, EVEX_Vpmaxsb_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::SumOfDistances, 8), I32, Avx2(VEX_Vpsadbw_ymm_ymm_ymmm256), Vpsadbw, EVEX_Vpsadbw_zmm_zmm_zmmm512, 0.5, 3.0),
    row(Narrow(N::DotProduct, 16), I32, Avx2(VEX_Vpmaddwd_ymm_ymm_ymmm256), Vpmaddwd, EVEX_Vpmaddwd_zmm_k1z_zmm_zmmm512, 0.5, 4.0),
    row(Narrow(N::Add, 16), I32, Avx2(VEX_Vpaddw_ymm_ymm_ymmm256), Vpaddw, EVEX_Vpaddw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Sub, 16), I32, Avx2(VEX_Vpsubw_ymm_ymm_ymmm256), Vpsubw, EVEX_Vpsubw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Average, 16), I32, Avx2(VEX_Vpavgw_ymm_ymm_ymmm256), Vpavgw, EVEX_Vpavgw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::AddSaturated { is_signed: false }, 16), I32, Avx2(VEX_Vpaddusw_ymm_ymm_ymmm256), Vpaddusw, EVEX_Vpaddusw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::SubSaturated { is_signed: false }, 16), I32, Avx2(VEX_Vpsubusw_ymm_ymm_ymmm256), Vpsubusw, EVEX_Vpsubusw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Min { is_signed: false }, 16), I32, Avx2(VEX_Vpminuw_ymm_ymm_ymmm256), Vpminuw, EVEX_Vpminuw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Max { is_signed: false }, 16), I32, Avx2(VEX_Vpmaxuw_ymm_ymm_ymmm256), Vpmaxuw, EVEX_Vpmaxuw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::AddSaturated { is_signed: true }, 16), I32, Avx2(VEX_Vpaddsw_ymm_ymm_ymmm256), Vpaddsw, EVEX_Vpaddsw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::SubSaturated { is_signed: true }, 16), I32, Avx2(VEX_Vpsubsw_ymm_ymm_ymmm256), Vpsubsw, EVEX_Vpsubsw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Min { is_signed: true }, 16), I32, Avx2(VEX_Vpminsw_ymm_ymm_ymmm256), Vpminsw, EVEX_Vpminsw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Max { is_signed: true }, 16), I32, Avx2(VEX_Vpmaxsw_ymm_ymm_ymmm256), Vpmaxsw, EVEX_Vpmaxsw_zmm_k1z_zmm_zmmm512, 0.33, 1.5),
    row(Narrow(N::Mul, 16), I32, Avx2(VEX_Vpmullw_ymm_ymm_ymmm256), Vpmullw, EVEX_Vpmullw_zmm_k1z_zmm_zmmm512, 0.5, 4.0),
    row(Narrow(N::MulHigh { is_signed: false }, 16), I32, Avx2(VEX_Vpmulhuw_ymm_ymm_ymmm256), Vpmulhuw, EVEX_Vpmulhuw_zmm_k1z_zmm_zmmm512, 0.5, 4.0),
    row(Narrow(N::MulHigh { is_signed: true }, 16), I32, Avx2(VEX_Vpmulhw_ymm_ymm_ymmm256), Vpmulhw, EVEX_Vpmulhw_zmm_k1z_zmm_zmmm512, 0.5, 4.0),
    row(Narrow(N::ShiftLeft, 16), I32, Avx2(VEX_Vpsllw_ymm_ymm_imm8), Vpsllw, EVEX_Vpsllw_zmm_k1z_zmmm512_imm8, 0.5, 2.0),
    row(Narrow(N::ShiftRight { is_signed: false }, 16), I32, Avx2(VEX_Vpsrlw_ymm_ymm_imm8), Vpsrlw, EVEX_Vpsrlw_zmm_k1z_zmmm512_imm8, 0.5, 2.0),
    row(Narrow(N::ShiftRight { is_signed: true }, 16), I32, Avx2(VEX_Vpsraw_ymm_ymm_imm8), Vpsraw, EVEX_Vpsraw_zmm_k1z_zmmm512_imm8, 0.5, 2.0),
];

/// The instructions of which the operations without a row are made, each with its form at 512 bits.
/// There a comparison writes a mask register, and `blendv` and `movmsk` are left to `widen::masks`.
/// Any other instruction with no such form is refused at that size.
#[rustfmt::skip]
const STEPS: &[(Mnemonic, Origin, Code)] = &[
    (Vandnpd, Lanewise, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32),
    (Vandnps, Lanewise, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32),
    (Vandpd, Lanewise, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32),
    (Vandps, Lanewise, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32),
    (Vblendvpd, Lanewise, NONE),
    (Vblendvps, Lanewise, NONE),
    (Vbroadcastsd, Replacement, EVEX_Vbroadcastsd_zmm_k1z_xmmm64),
    (Vbroadcastss, Replacement, EVEX_Vbroadcastss_zmm_k1z_xmmm32),
    (Vcmppd, Lanewise, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae),
    (Vcmpps, Lanewise, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae),
    (Vcvtdq2pd, Replacement, EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er),
    (Vcvtdq2ps, Lanewise, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er),
    (Vcvtpd2ps, Replacement, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er),
    (Vcvtph2ps, Replacement, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae),
    (Vcvtps2pd, Replacement, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae),
    (Vcvtps2ph, Replacement, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae),
    (Vcvttpd2dq, Replacement, EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae),
    (Vcvttps2dq, Lanewise, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae),
    (Vextractf128, Replacement, EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8),
    (Vextractf32x4, Replacement, EVEX_Vextractf32x4_xmmm128_k1z_zmm_imm8),
    (Vfmadd132pd, Lanewise, EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfmadd132ps, Lanewise, EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfmadd213pd, Lanewise, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfmadd213ps, Lanewise, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfmadd231pd, Replacement, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfmadd231ps, Replacement, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfmsub132pd, Lanewise, EVEX_Vfmsub132pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfmsub132ps, Lanewise, EVEX_Vfmsub132ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfmsub213pd, Lanewise, EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfmsub213ps, Lanewise, EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfmsub231pd, Replacement, EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfmsub231ps, Replacement, EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfnmadd132pd, Lanewise, EVEX_Vfnmadd132pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfnmadd132ps, Lanewise, EVEX_Vfnmadd132ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfnmadd213pd, Lanewise, EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfnmadd213ps, Lanewise, EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfnmadd231pd, Replacement, EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfnmadd231ps, Replacement, EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfnmsub132pd, Lanewise, EVEX_Vfnmsub132pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfnmsub132ps, Lanewise, EVEX_Vfnmsub132ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfnmsub213pd, Lanewise, EVEX_Vfnmsub213pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfnmsub213ps, Lanewise, EVEX_Vfnmsub213ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vfnmsub231pd, Replacement, EVEX_Vfnmsub231pd_zmm_k1z_zmm_zmmm512b64_er),
    (Vfnmsub231ps, Replacement, EVEX_Vfnmsub231ps_zmm_k1z_zmm_zmmm512b32_er),
    (Vinsertf128, Replacement, EVEX_Vinsertf64x4_zmm_k1z_zmm_ymmm256_imm8),
    (Vinsertf32x4, Replacement, EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8),
    (Vmovapd, Lanewise, EVEX_Vmovups_zmm_k1z_zmmm512),
    (Vmovaps, Lanewise, EVEX_Vmovups_zmm_k1z_zmmm512),
    (Vmovdqa, Lanewise, EVEX_Vmovups_zmm_k1z_zmmm512),
    (Vmovdqu, Lanewise, EVEX_Vmovups_zmm_k1z_zmmm512),
    (Vmovmskpd, Lanewise, NONE),
    (Vmovmskps, Lanewise, NONE),
    (Vmovupd, Lanewise, EVEX_Vmovups_zmm_k1z_zmmm512),
    (Vmovups, Lanewise, EVEX_Vmovups_zmm_k1z_zmmm512),
    (Vorpd, Lanewise, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32),
    (Vorps, Lanewise, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32),
    (Vpalignr, Lanewise, EVEX_Vpalignr_zmm_k1z_zmm_zmmm512_imm8),
    (Vpandn, Lanewise, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32),
    (Vpblendvb, Lanewise, NONE),
    (Vpblendw, Lanewise, NONE),
    (Vpbroadcastd, Replacement, EVEX_Vpbroadcastd_zmm_k1z_xmmm32),
    (Vpbroadcastq, Replacement, EVEX_Vpbroadcastq_zmm_k1z_xmmm64),
    (Vpcmpeqd, Lanewise, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32),
    (Vpcmpeqq, Lanewise, EVEX_Vpcmpeqq_kr_k1_zmm_zmmm512b64),
    (Vpcmpgtd, Lanewise, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32),
    (Vpcmpgtq, Lanewise, EVEX_Vpcmpgtq_kr_k1_zmm_zmmm512b64),
    (Vpermd, Replacement, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32),
    (Vpermi2d, Replacement, EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32),
    (Vphaddd, Lanewise, NONE),
    (Vpmovdb, Replacement, EVEX_Vpmovdb_xmmm128_k1z_zmm),
    (Vpmovdw, Replacement, EVEX_Vpmovdw_ymmm256_k1z_zmm),
    (Vpmovsxbd, Replacement, EVEX_Vpmovsxbd_zmm_k1z_xmmm128),
    (Vpmovsxbw, Replacement, EVEX_Vpmovsxbw_zmm_k1z_ymmm256),
    (Vpmovsxdq, Replacement, EVEX_Vpmovsxdq_zmm_k1z_ymmm256),
    (Vpmovsxwd, Replacement, EVEX_Vpmovsxwd_zmm_k1z_ymmm256),
    (Vpmovwb, Replacement, EVEX_Vpmovwb_ymmm256_k1z_zmm),
    (Vpmovzxbd, Replacement, EVEX_Vpmovzxbd_zmm_k1z_xmmm128),
    (Vpmovzxbw, Replacement, EVEX_Vpmovzxbw_zmm_k1z_ymmm256),
    (Vpmovzxdq, Replacement, EVEX_Vpmovzxdq_zmm_k1z_ymmm256),
    (Vpmovzxwd, Replacement, EVEX_Vpmovzxwd_zmm_k1z_ymmm256),
    (Vpmuldq, Replacement, EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64),
    (Vpmuludq, Lanewise, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64),
    (Vprold, Replacement, EVEX_Vprold_zmm_k1z_zmmm512b32_imm8),
    (Vprolq, Replacement, EVEX_Vprolq_zmm_k1z_zmmm512b64_imm8),
    (Vprolvd, Replacement, EVEX_Vprolvd_zmm_k1z_zmm_zmmm512b32),
    (Vprolvq, Replacement, EVEX_Vprolvq_zmm_k1z_zmm_zmmm512b64),
    (Vpshufb, Lanewise, EVEX_Vpshufb_zmm_k1z_zmm_zmmm512),
    (Vpshufd, Lanewise, EVEX_Vpshufd_zmm_k1z_zmmm512b32_imm8),
    (Vpslld, Shift, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8),
    (Vpsllq, Shift, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8),
    (Vpsllvd, Replacement, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32),
    (Vpsllvq, Replacement, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64),
    (Vpsrad, Shift, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8),
    (Vpsraq, Replacement, EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8),
    (Vpsravd, Replacement, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32),
    (Vpsravq, Replacement, EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64),
    (Vpsrld, Shift, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8),
    (Vpsrlq, Shift, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8),
    (Vpsrlvd, Replacement, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32),
    (Vpsrlvq, Replacement, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64),
    (Vpternlogd, Replacement, EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8),
    (Vpunpckhdq, Lanewise, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32),
    (Vpunpckhqdq, Lanewise, EVEX_Vpunpckhqdq_zmm_k1z_zmm_zmmm512b64),
    (Vpunpckldq, Lanewise, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32),
    (Vpunpcklqdq, Lanewise, EVEX_Vpunpcklqdq_zmm_k1z_zmm_zmmm512b64),
    (Vshufps, Lanewise, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8),
    (Vxorpd, Lanewise, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32),
    (Vxorps, Lanewise, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// On parts of so many bits.
    Narrow(NarrowOp, u8),
}

/// How an operation is given to Cranelift.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// As its own instruction, on any machine.
    Cranelift(Opcode),
    /// As a placeholder for this instruction, where code is widened.
    Avx2(Code),
    /// The same, where the processor has AVX-512.
    Evex(Code),
}

/// How an x86 instruction gets into the code.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// Cranelift selects it, and its longer forms do the same to each 128-bit part.
    Lanewise,
    /// The same, but only with an immediate count.
    Shift,
    /// It only ever replaces a placeholder.
    Replacement,
}

/// In cycles, for one register.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub issue: f64,
    pub latency: f64,
}

struct Row {
    operation: Operation,
    ty: Type,
    form: Form,
    mnemonic: Mnemonic,
    at_512_bits: Code,
    cost: Cost,
}

const fn row(
    operation: Operation,
    ty: Type,
    form: Form,
    mnemonic: Mnemonic,
    at_512_bits: Code,
    issue: f64,
    latency: f64,
) -> Row {
    Row { operation, ty, form, mnemonic, at_512_bits, cost: Cost { issue, latency } }
}

fn find(operation: Operation, ty: Type) -> Option<&'static Row> {
    ROWS.iter().find(|row| row.operation == operation && row.ty == ty)
}

/// The one instruction that `machine` has for an operation, if it has one.
pub(crate) fn form(operation: Operation, ty: Type, machine: Machine) -> Option<Form> {
    Some(find(operation, if ty == Ptr { I64 } else { ty })?.form).filter(|form| match form {
        Cranelift(_) => true,
        Avx2(_) => machine.is_wide,
        Evex(_) => machine.has_evex,
    })
}

/// Where an instruction comes from, and its form at 512 bits.
pub(crate) fn instruction(mnemonic: Mnemonic) -> Option<(Origin, Option<Code>)> {
    static INDEX: LazyLock<FxHashMap<Mnemonic, (Origin, Code)>> = LazyLock::new(|| {
        let origin = |row: &Row| match (row.operation, row.form) {
            (Narrow(..), _) | (_, Evex(_)) => Replacement,
            _ => Lanewise,
        };
        let rows = ROWS.iter().map(|row| (row.mnemonic, (origin(row), row.at_512_bits)));
        rows.chain(STEPS.iter().map(|&(mnemonic, origin, code)| (mnemonic, (origin, code))))
            .collect()
    });
    INDEX.get(&mnemonic).map(|&(origin, code)| (origin, Some(code).filter(|&code| code != NONE)))
}

/// The cost of arithmetic that gives `ty`. What has no row is made of several instructions.
pub(crate) fn cost(op: &Op, ty: Type) -> Cost {
    let (issue, latency) = match *op {
        Op::Binary(op, ..) if let Some(row) = find(Binary(op), ty) => return row.cost,
        Op::Unary(op, _) if let Some(row) = find(Unary(op), ty) => return row.cost,
        Op::Fma(..) => (0.5, 4.0),
        Op::Binary(SDiv | UDiv | SRem | URem, ..) => (if ty == I64 { 40.0 } else { 9.0 }, 25.0),
        Op::Binary(SMulHigh | UMulHigh, ..) => (if ty == I64 { 6.0 } else { 2.0 }, 8.0),
        Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount, _) => (2.0, 12.0),
        Op::Convert(ConvertOp::Bitcast, _) => (0.0, 0.0),
        Op::Convert(..) => (0.7, 4.0),
        _ => (0.4, 2.0),
    };
    Cost { issue, latency }
}
