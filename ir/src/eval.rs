//! The meaning of each arithmetic instruction, on bit patterns.
//!
//! Constant folding, the front end's constant expressions and the interpreter all use this, and
//! generated code must agree with it but for NaN payloads.

use half::f16;

use crate::{AtomicOp, BinaryOp, Condition, ConvertOp, Type, UnaryOp};

/// Evaluates `$body` with each named bit pattern read as a float of type `$ty`.
macro_rules! on_floats {
    ($ty:expr, |$($name:ident),+| $body:expr) => {
        if $ty == Type::F32 {
            $(let $name = f32::from_bits($name as u32);)+
            u64::from($body.to_bits())
        } else {
            $(let $name = f64::from_bits($name);)+
            $body.to_bits()
        }
    };
}

/// Evaluates [`Op::Unary`](crate::Op::Unary).
pub fn unary(op: UnaryOp, ty: Type, a: u64) -> u64 {
    let sign = 1 << (ty.bits() - 1);
    ty.mask()
        & match op {
            UnaryOp::Not => !a,
            UnaryOp::Unset => a,
            UnaryOp::Clz => (a.leading_zeros() - (64 - ty.bits())).into(),
            UnaryOp::Ctz => a.trailing_zeros().min(ty.bits()).into(),
            UnaryOp::Popcount => a.count_ones().into(),
            UnaryOp::Extend8 => a as i8 as u64,
            UnaryOp::Extend16 => a as i16 as u64,
            UnaryOp::FNeg => a ^ sign,
            UnaryOp::FAbs => a & !sign,
            UnaryOp::Sqrt => on_floats!(ty, |a| a.sqrt()),
            UnaryOp::Floor => on_floats!(ty, |a| a.floor()),
            UnaryOp::Ceil => on_floats!(ty, |a| a.ceil()),
            UnaryOp::Trunc => on_floats!(ty, |a| a.trunc()),
            UnaryOp::RoundEven => on_floats!(ty, |a| a.round_ties_even()),
            UnaryOp::ReciprocalEstimate => on_floats!(ty, |a| a.recip()),
            UnaryOp::RsqrtEstimate => on_floats!(ty, |a| a.sqrt().recip()),
        }
}

/// Evaluates [`Op::Binary`](crate::Op::Binary).
pub fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> u64 {
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let bits = ty.bits();
    let count = b as u32 % bits;
    let signed_divisor = if b == 0 { 1 } else { signed_b };
    ty.mask()
        & match op {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::SMulHigh => ((i128::from(signed_a) * i128::from(signed_b)) >> bits) as u64,
            BinaryOp::UMulHigh => ((u128::from(a) * u128::from(b)) >> bits) as u64,
            BinaryOp::SDiv => signed_a.wrapping_div(signed_divisor) as u64,
            BinaryOp::UDiv => a / b.max(1),
            BinaryOp::SRem => signed_a.wrapping_rem(signed_divisor) as u64,
            BinaryOp::URem => a % b.max(1),
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            BinaryOp::Shl => a << count,
            BinaryOp::UShr => a >> count,
            BinaryOp::SShr => (signed_a >> count) as u64,
            BinaryOp::RotateLeft => (a << count) | (a >> ((bits - count) % bits)),
            BinaryOp::SMin => signed_a.min(signed_b) as u64,
            BinaryOp::SMax => signed_a.max(signed_b) as u64,
            BinaryOp::UMin => a.min(b),
            BinaryOp::UMax => a.max(b),
            BinaryOp::FAdd => on_floats!(ty, |a, b| a + b),
            BinaryOp::FSub => on_floats!(ty, |a, b| a - b),
            BinaryOp::FMul => on_floats!(ty, |a, b| a * b),
            BinaryOp::FDiv => on_floats!(ty, |a, b| a / b),
            BinaryOp::FMin => on_floats!(ty, |a, b| if a < b { a } else { b }),
            BinaryOp::FMax => on_floats!(ty, |a, b| if a > b { a } else { b }),
        }
}

/// Evaluates [`Op::Compare`](crate::Op::Compare) on operands of type `ty`.
pub fn compare(condition: Condition, ty: Type, a: u64, b: u64) -> bool {
    match condition {
        Condition::Eq => a == b,
        Condition::Ne => a != b,
        Condition::ULt => a < b,
        Condition::ULe => a <= b,
        Condition::SLt => ty.signed(a) < ty.signed(b),
        Condition::SLe => ty.signed(a) <= ty.signed(b),
        Condition::FEq => float(ty, a) == float(ty, b),
        Condition::FNe => float(ty, a) != float(ty, b),
        Condition::FLt => float(ty, a) < float(ty, b),
        Condition::FLe => float(ty, a) <= float(ty, b),
    }
}

/// Evaluates [`Op::Convert`](crate::Op::Convert).
pub fn convert(op: ConvertOp, from: Type, to: Type, a: u64) -> u64 {
    macro_rules! to_float {
        ($number:expr) => {
            match to {
                Type::F32 => ($number as f32).to_bits().into(),
                _ => ($number as f64).to_bits(),
            }
        };
    }
    to.mask()
        & match op {
            ConvertOp::SignExtend => from.signed(a) as u64,
            ConvertOp::ZeroExtend | ConvertOp::Truncate | ConvertOp::Bitcast => a,
            ConvertOp::SignedToFloat => to_float!(from.signed(a)),
            ConvertOp::UnsignedToFloat => to_float!(a),
            ConvertOp::FloatToSigned => {
                let least = 1u64 << (to.bits() - 1);
                let whole = float(from, a).trunc();
                if whole.abs() < least as f64 { whole as i64 as u64 } else { least }
            }
            ConvertOp::FloatResize => to_float!(float(from, a)),
            ConvertOp::HalfToFloat => f16::from_bits(a as u16).to_f32().to_bits().into(),
            ConvertOp::FloatToHalf => f16::from_f32(f32::from_bits(a as u32)).to_bits().into(),
        }
}

/// Evaluates [`Op::Fma`](crate::Op::Fma).
pub fn fma(ty: Type, a: u64, b: u64, c: u64) -> u64 {
    // `mul_add` calls the C library, and that of MinGW rounds twice.
    if ty == Type::F32 {
        let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
        libm::fmaf(a, b, c).to_bits().into()
    } else {
        libm::fma(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c)).to_bits()
    }
}

/// What [`Op::Atomic`](crate::Op::Atomic) leaves in a cell that held `old`.
pub fn atomic(op: AtomicOp, ty: Type, old: u64, operand: u64) -> u64 {
    op.as_binary().map_or(operand, |op| binary(op, ty, old, operand))
}

/// The number that the bits of an `F32` or `F64` stand for.
pub fn float(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

impl AtomicOp {
    /// The arithmetic that this does; none for an exchange.
    pub fn as_binary(self) -> Option<BinaryOp> {
        Some(match self {
            Self::Exchange => return None,
            Self::Add => BinaryOp::Add,
            Self::Sub => BinaryOp::Sub,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
            Self::SMin => BinaryOp::SMin,
            Self::SMax => BinaryOp::SMax,
            Self::UMin => BinaryOp::UMin,
            Self::UMax => BinaryOp::UMax,
            Self::FAdd => BinaryOp::FAdd,
        })
    }
}
