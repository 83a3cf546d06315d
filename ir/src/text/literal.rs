//! Constants in IR text. One takes the type that its place implies, or says its own: `1:i64`.

use super::keywords::Keyword;
use crate::verifier::operand_type;
use crate::{Function, Module, Op, Type};

/// The type of a bare number as operand `index` of `op`, which gives a `ty`.
pub(super) fn implied_type(
    module: &Module,
    function: &Function,
    op: &Op,
    ty: Type,
    index: usize,
) -> Option<Type> {
    match *op {
        Op::Compare(_, a, b) => {
            let other = function.values.get(if index == 0 { b } else { a })?;
            (!matches!(other.op, Op::Const(_))).then_some(other.ty)
        }
        _ => operand_type(module, op, ty, index),
    }
}

pub(super) fn print_literal(ty: Type, bits: u64, implied: Option<Type>) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    let number = match ty {
        _ if bits > ty.mask() => format!("{bits:#x}"),
        Type::Bool => return (bits == 1).to_string(),
        Type::Ptr if bits == 0 => return "null".into(),
        Type::F32 if !single.is_nan() => format!("{single:?}"),
        Type::F64 if !double.is_nan() => format!("{double:?}"),
        // Large round numbers are mostly masks.
        Type::I32 | Type::I64 if ty.signed(bits).unsigned_abs() < 1 << 22 => {
            ty.signed(bits).to_string()
        }
        _ => format!("{bits:#x}"),
    };
    if implied == Some(ty) { number } else { format!("{number}:{}", ty.keyword()) }
}

/// The bits of a constant. A hexadecimal number is a bit pattern, whatever the type.
pub(super) fn parse_literal(word: &str, ty: Type) -> Option<u64> {
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= ty.mask());
    }
    match ty {
        Type::Void => None,
        Type::Bool => word.parse::<bool>().ok().map(u64::from),
        Type::F32 => word.parse::<f32>().ok().map(|number| number.to_bits().into()),
        Type::F64 => word.parse::<f64>().ok().map(f64::to_bits),
        Type::Ptr if word == "null" => Some(0),
        Type::I32 | Type::I64 | Type::Ptr => {
            let range = -(1 << (ty.bits() - 1))..=i128::from(ty.mask());
            let number = word.parse().ok().filter(|number| range.contains(number))?;
            Some(number as u64 & ty.mask())
        }
    }
}
