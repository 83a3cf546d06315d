//! The macros by which clang describes itself and its target to headers that are shared with C.
//! Left undefined, `#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__` would hold.

use super::predefined::limit;
use crate::options::Options;

/// The body of `__name`.
pub fn find(name: &str, options: &Options) -> Option<String> {
    let Some(name) = name.strip_suffix("__") else { return enumerator(name) };
    let body = match name {
        "clang" | "llvm" | "LITTLE_ENDIAN" | "LP64" | "STDC_HOSTED" | "STDC_UTF_16"
        | "STDC_UTF_32" => "1",
        "clang_major" => "18",
        "clang_minor" | "clang_patchlevel" => "0",
        "VERSION" | "clang_version" => concat!("\"cranecl ", env!("CARGO_PKG_VERSION"), "\""),
        "OPTIMIZE" if !options.opt_disable => "1",
        "FAST_MATH" if options.fast_relaxed_math => "1",
        "FINITE_MATH_ONLY" => {
            if options.finite_math_only {
                "1"
            } else {
                "0"
            }
        }
        "BYTE_ORDER" | "ORDER_LITTLE_ENDIAN" => "1234",
        "ORDER_BIG_ENDIAN" => "4321",
        "ORDER_PDP_ENDIAN" => "3412",
        "CHAR_BIT" | "BOOL_WIDTH" => "8",
        "SIZEOF_FLOAT" => "4",
        "SIZEOF_DOUBLE" => "8",
        "SIZEOF_INT128" | "BIGGEST_ALIGNMENT" => "16",
        "FLT_EVAL_METHOD" => "0",
        "FLT16_DENORM_MIN" => "0x1p-24h",
        "FLT_DENORM_MIN" => "0x1p-149f",
        "DBL_DENORM_MIN" => "0x1p-1074",
        "FLT16_DECIMAL_DIG" => "5",
        "FLT_DECIMAL_DIG" => "9",
        "DBL_DECIMAL_DIG" => "17",
        _ if let Some((stem @ ("FLT16" | "FLT" | "DBL"), fact)) = name.split_once('_') => {
            match fact {
                "HAS_DENORM" | "HAS_INFINITY" | "HAS_QUIET_NAN" => "1",
                _ => limit(&format!("{}_{fact}", stem.replace("FLT16", "HALF")))?,
            }
        }
        _ if let Some(ty) = name.strip_prefix("SIZEOF_") => {
            return integer(ty.trim_end_matches("_T")).map(|it| (it.0 / 8).to_string());
        }
        _ => return integer_fact(name),
    };
    Some(body.into())
}

/// The orders and scopes of clang's atomic builtins, which are OpenCL's.
fn enumerator(name: &str) -> Option<String> {
    let own = match name {
        "ATOMIC_CONSUME" => return Some("1".into()),
        _ if let Some(order) = name.strip_prefix("ATOMIC_") => format!("memory_order_{order}"),
        _ => name.strip_prefix("OPENCL_")?.to_owned(),
    };
    let found = cranecl_stdlib::ENUMERATORS.iter().find(|it| it.0.eq_ignore_ascii_case(&own));
    found.map(|it| it.1.to_string())
}

/// `TYPE_MAX`, `TYPE_TYPE` and the like.
fn integer_fact(name: &str) -> Option<String> {
    let (ty, fact) =
        name.strip_suffix("_C_SUFFIX").map(|it| (it, "SUFFIX")).or(name.rsplit_once('_'))?;
    let (bits, is_unsigned) = integer(ty)?;
    let sign = if is_unsigned && bits >= 32 { "U" } else { "" };
    let suffix = format!("{sign}{}", "L".repeat(bits as usize / 64));
    let stem = ["char", "short", "int", "long", "long long"][bits.ilog2() as usize - 3];
    Some(match fact {
        "TYPE" => format!("{} {stem}", if is_unsigned { "unsigned" } else { "signed" }),
        "WIDTH" => bits.to_string(),
        "MAX" => format!("{}{suffix}", u128::MAX >> (128 - bits + u32::from(!is_unsigned))),
        "SUFFIX" => suffix,
        _ => return None,
    })
}

/// The bits of an integer type, and whether it is unsigned.
fn integer(ty: &str) -> Option<(u32, bool)> {
    let signed = ty.strip_prefix('U').filter(|it| it.starts_with("INT"));
    let bits = match signed.unwrap_or(ty) {
        "SCHAR" => 8,
        "SHORT" | "SHRT" => 16,
        "INT" | "WCHAR" | "WINT" => 32,
        "LONG" | "INTPTR" | "INTMAX" | "PTRDIFF" | "SIZE" | "POINTER" => 64,
        "LONG_LONG" | "LLONG" => 128,
        other => {
            let digits = ["INT_LEAST", "INT_FAST", "INT"]
                .into_iter()
                .find_map(|it| other.strip_prefix(it))?;
            digits.parse().ok().filter(|it| matches!(it, 8 | 16 | 32 | 64))?
        }
    };
    Some((bits, signed.is_some() || ty == "SIZE"))
}
