//! Checks calls of the `__builtin_` functions of clang that kernels use.

use cranecl_ir::Element;

use super::Checker;
use crate::ast::Name;
use crate::options::Version;
use crate::program::{NodeId, NodeKind};
use crate::source::Span;
use crate::types::TypeId;

/// These take a `uint`, or with `l` or `ll` a `ulong`, and give an `int`.
const BIT_COUNTS: [&str; 3] = ["clz", "ctz", "popcount"];

/// These work on `double`, or with `f` on `float`.
const MATH: [&str; 23] = [
    "ceil", "copysign", "cos", "exp", "exp2", "fabs", "floor", "fma", "fmax", "fmin", "fmod",
    "hypot", "log", "log10", "log2", "pow", "rint", "round", "sin", "sqrt", "tan", "tanh", "trunc",
];

/// The library function that an intrinsic stands for, and the type of its parameters.
fn library_function(name: &str) -> Option<(&'static str, TypeId)> {
    let counts = BIT_COUNTS.into_iter().filter_map(|stem| match name.strip_prefix(stem)? {
        "" => Some((stem, TypeId::UINT)),
        "l" | "ll" => Some((stem, TypeId::ULONG)),
        _ => None,
    });
    let math = MATH.into_iter().filter_map(|stem| match name.strip_prefix(stem)? {
        "" => Some((stem, TypeId::DOUBLE)),
        "f" => Some((stem, TypeId::FLOAT)),
        _ => None,
    });
    counts.chain(math).next()
}

/// `__has_builtin`.
pub fn is_intrinsic(name: &str) -> bool {
    const OTHERS: [&str; 12] = [
        "assume",
        "astype",
        "constant_p",
        "expect",
        "huge_val",
        "huge_valf",
        "inf",
        "inff",
        "nan",
        "nanf",
        "offsetof",
        "unreachable",
    ];
    name.strip_prefix("__builtin_")
        .is_some_and(|name| OTHERS.contains(&name) || library_function(name).is_some())
}

impl Checker<'_, '_> {
    /// `None` if no intrinsic has this name and takes so many arguments.
    pub(super) fn call_intrinsic(
        &mut self,
        name: Name,
        arguments: &[NodeId],
        span: Span,
    ) -> Option<NodeId> {
        let spelling = self.context.symbols[name.symbol].strip_prefix("__builtin_")?;
        let float = |number: f32| (Element::Float, number.to_bits().into());
        let double = |number: f64| (Element::Double, number.to_bits());
        let (element, bits) = match (spelling, arguments) {
            ("expect", &[value, _]) => return Some(self.convert(value, TypeId::LONG)),
            ("unreachable", []) | ("assume", [_]) => {
                return Some(self.add(NodeKind::Zero, TypeId::VOID, span));
            }
            ("constant_p", &[value]) => (Element::Int, self.as_constant(value).is_some().into()),
            ("inff" | "huge_valf", []) => float(f32::INFINITY),
            ("inf" | "huge_val", []) => double(f64::INFINITY),
            ("nanf", [_]) => float(f32::NAN),
            ("nan", [_]) => double(f64::NAN),
            _ => {
                let (function, ty) = library_function(spelling)?;
                let family = cranecl_stdlib::lookup(function, Version::V3_0 as u16)?;
                let params = vec![self.program.types.to_library(ty); arguments.len()];
                let builtin = self.program.builtins.push(family.resolve(&params).ok()?);
                let call = self.call_overload(builtin, arguments, span);
                let result = if self.program.types.is_integer(ty) { TypeId::INT } else { ty };
                return Some(self.cast_to(call, result));
            }
        };
        Some(self.add(NodeKind::Constant(bits), TypeId::scalar(element), span))
    }
}
