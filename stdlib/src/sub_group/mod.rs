//! The sub-group functions of the Khronos and Intel extensions.
//!
//! The IR's operations take only the active work-items into account, so a function that all must
//! reach shares its template with its non-uniform form.

mod arithmetic;
mod ballot;
mod block;
mod shuffle;

use cranecl_ir::Element::{Short, Uint, Ushort};
use cranecl_ir::{Op, Query, SubGroupOp, Type};
use smallvec::smallvec;

pub(crate) use self::ballot::{first_active, is_elected};
use crate::Call;
use crate::builtins::{local_linear_size, wait_at};
use crate::table::{Builtin, Pattern, Types, WholeTemplate};
use crate::template::{Emitter, Expr, Exprs};

/// The entries of the signature table, under their headings in the manual.
pub(crate) const SECTIONS: &[(&str, &[Builtin])] = &[
    ("Sub-groups", TABLE),
    ("Sub-group votes and ballots", ballot::TABLE),
    ("Sub-group reductions and scans", arithmetic::TABLE),
    ("Sub-group broadcasts, shuffles and rotations", shuffle::TABLE),
    ("Sub-group block reads and writes", block::TABLE),
];

const SHORTS: Types = Types(&[Short, Ushort]);

const TABLE: &[Builtin] = &[
    query("get_sub_group_local_id", |call| smallvec![own_lane(call.emitter)]),
    query("get_max_sub_group_size", |call| smallvec![max_size(call.emitter)]),
    query("get_sub_group_id", |call| smallvec![own_sub_group(call.emitter)]),
    query("get_sub_group_size", |call| {
        let b = call.emitter;
        let rest = local_linear_size(b).cast(Uint) - own_sub_group(b) * max_size(b);
        smallvec![rest.min(max_size(b))]
    }),
    query("get_num_sub_groups", |call| smallvec![count_for(local_linear_size(call.emitter))]),
    query("get_enqueued_num_sub_groups", |call| {
        let size = |axis| call.emitter.query(Query::EnqueuedLocalSize(axis));
        smallvec![count_for(size(0) * size(1) * size(2))]
    }),
    Builtin::whole("sub_group_barrier", Pattern::VOID, &[Pattern::UINT], wait),
    Builtin::whole("sub_group_barrier", Pattern::VOID, &[Pattern::UINT, Pattern::INT], wait),
];

const fn query(name: &'static str, body: WholeTemplate) -> Builtin {
    Builtin::whole(name, Pattern::UINT, &[], body)
}

fn wait<'b>(call: &Call<'b>) -> Exprs<'b> {
    wait_at(call, Op::SubGroup(SubGroupOp::Barrier, Vec::new()))
}

pub(crate) fn barrier(b: &Emitter) {
    b.push(Op::SubGroup(SubGroupOp::Barrier, Vec::new()), Type::Void);
}

/// The `x` of the work-item in `lane`, which counts modulo the size.
pub(crate) fn from_lane<'b>(x: Expr<'b>, lane: Expr<'b>) -> Expr<'b> {
    x.derive(Op::SubGroup(SubGroupOp::Shuffle, vec![x.value(), lane.value()]))
}

fn own_lane(b: &Emitter) -> Expr<'_> {
    b.query(Query::SubGroupLocalId).cast(Uint)
}

fn own_sub_group(b: &Emitter) -> Expr<'_> {
    b.query(Query::SubGroupId).cast(Uint)
}

fn max_size(b: &Emitter) -> Expr<'_> {
    b.query(Query::MaxSubGroupSize).cast(Uint)
}

/// How many sub-groups so many work-items make.
fn count_for(items: Expr<'_>) -> Expr<'_> {
    let size = max_size(items.emitter());
    (items.cast(Uint) + size - 1) / size
}
