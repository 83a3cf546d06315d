//! Reductions, of a sub-group or of clusters in it, and scans.

use cranecl_ir::Element::{Char, Float, Half, Int, Short};
use cranecl_ir::{BinaryOp, Op, SubGroupOp, sub_group};
use smallvec::smallvec;

use super::SHORTS;
use crate::table::{Builtin, Pattern, Types, WholeTemplate};
use crate::template::{Expr, Exprs};
use crate::{Call, ElementFacts};

const T: Pattern = Pattern::SCALAR;
const INT: Types = Types(&[Int]);

/// A reduction and both scans for each prefix and operation, and then the clustered reductions.
macro_rules! table {
    (
        $($prefix:literal $types:expr, [$($name:literal $operation:ident)+];)+
        clustered: $($cluster_types:expr, [$($cluster_name:literal $cluster_operation:ident)+];)+
    ) => {&[
        $($(
            entry(concat!($prefix, "reduce_", $name), $types, |call| {
                combine(call, Operation::$operation, |op, x| across(SubGroupOp::reduce(op), x))
            }),
            entry(concat!($prefix, "scan_inclusive_", $name), $types, |call| {
                combine(call, Operation::$operation, inclusive_scan)
            }),
            entry(concat!($prefix, "scan_exclusive_", $name), $types, |call| {
                combine(call, Operation::$operation, exclusive_scan)
            }),
        )+)+
        $($(
            entry(concat!("sub_group_clustered_reduce_", $cluster_name), $cluster_types, |call| {
                combine(call, Operation::$cluster_operation, |op, x| clustered(op, x, call.scalar(1)))
            })
            .params(&[T, Pattern::UINT]),
        )+)+
    ]};
}

pub(super) const TABLE: &[Builtin] = table! {
    "sub_group_" Types::ALL, ["add" Add "min" Min "max" Max];
    "intel_sub_group_" SHORTS, ["add" Add "min" Min "max" Max];
    "sub_group_non_uniform_" Types::ALL, ["add" Add "mul" Mul "min" Min "max" Max];
    "sub_group_non_uniform_" Types::INTEGERS, ["and" And "or" Or "xor" Xor];
    "sub_group_non_uniform_" INT, ["logical_and" All "logical_or" Any "logical_xor" Odd];
    clustered:
    Types::ALL, ["add" Add "mul" Mul "min" Min "max" Max];
    Types::INTEGERS, ["and" And "or" Or "xor" Xor];
    INT, ["logical_and" All "logical_or" Any "logical_xor" Odd];
};

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
    All,
    Any,
    Odd,
}

impl Operation {
    /// The signed, unsigned and float forms.
    fn forms(self) -> [BinaryOp; 3] {
        use BinaryOp::*;
        match self {
            Self::Add => [Add, Add, FAdd],
            Self::Mul => [Mul, Mul, FMul],
            Self::Min => [SMin, UMin, FMin],
            Self::Max => [SMax, UMax, FMax],
            Self::And | Self::All => [And; 3],
            Self::Or | Self::Any => [Or; 3],
            Self::Xor | Self::Odd => [Xor; 3],
        }
    }
}

const fn entry(name: &'static str, types: Types, body: WholeTemplate) -> Builtin {
    Builtin::whole(name, T, &[T], body).over(types, &[1])
}

/// Runs `gather` on whole registers, and brings its result back to the argument's type.
fn combine<'b>(
    call: &Call<'b>,
    operation: Operation,
    gather: impl FnOnce(BinaryOp, Expr<'b>) -> Expr<'b>,
) -> Exprs<'b> {
    let x = call.scalar(0);
    let (element, op) = (x.element(), x.form(operation.forms()));
    let wide = match element {
        Half => x.cast(Float),
        _ if element.width() < 32 => x.cast(Int),
        _ => x,
    };
    let result = match (operation, op) {
        (Operation::All | Operation::Any | Operation::Odd, _) => {
            gather(op, wide.ne(0).to_number(Int)) & 1
        }
        // A NaN becomes the identity, and so is skipped.
        (_, BinaryOp::FMin) => gather(op, wide.min(f64::INFINITY)),
        (_, BinaryOp::FMax) => gather(op, wide.max(f64::NEG_INFINITY)),
        // The register's identity is out of a narrow type's range.
        (_, BinaryOp::SMin | BinaryOp::SMax) if matches!(element, Char | Short) => {
            gather(op, wide).clamp(element.range().0, element.range().1)
        }
        _ => gather(op, wide),
    };
    smallvec![result.cast(element)]
}

fn across(op: SubGroupOp, x: Expr<'_>) -> Expr<'_> {
    x.derive(Op::SubGroup(op, vec![x.value()]))
}

fn inclusive_scan(op: BinaryOp, x: Expr<'_>) -> Expr<'_> {
    across(SubGroupOp::Scan { op, is_exclusive: false }, x)
}

fn exclusive_scan(op: BinaryOp, x: Expr<'_>) -> Expr<'_> {
    let before = across(SubGroupOp::Scan { op, is_exclusive: true }, x);
    // The IR's sum of nothing is -0.
    if op == BinaryOp::FAdd { before + 0.0 } else { before }
}

/// A `size` that is no power of two, or too large, stands for the whole sub-group.
fn clustered<'b>(op: BinaryOp, x: Expr<'b>, size: Expr<'b>) -> Expr<'b> {
    let largest = sub_group::MAX_SUB_GROUP_SIZE as u8;
    let mut smaller = (0..largest.ilog2()).map(|power| 1u8 << power);
    let reduce = |cluster| across(SubGroupOp::Reduce { op, cluster }, x);
    match size.as_constant() {
        Some(size) => reduce(smaller.find(|&it| u64::from(it) == size).unwrap_or(largest)),
        None => smaller.fold(reduce(largest), |other, cluster| {
            size.eq(u32::from(cluster)).select(reduce(cluster), other)
        }),
    }
}
