//! Where a work-item lies in the NDRange.

use cranecl_ir::{Element, Query};
use smallvec::smallvec;

use crate::Call;
use crate::table::{Builtin, Pattern, WholeTemplate};
use crate::template::{Emitter, Expr, Exprs};

pub(super) const TABLE: &[Builtin] = &[
    Builtin::whole("get_work_dim", Pattern::UINT, &[], |call| {
        smallvec![call.emitter.query(Query::WorkDim).cast(Element::Uint)]
    }),
    by_dimension("get_global_id", |call| ask(call, Query::GlobalId, 0)),
    by_dimension("get_local_id", |call| ask(call, Query::LocalId, 0)),
    by_dimension("get_group_id", |call| ask(call, Query::GroupId, 0)),
    by_dimension("get_global_offset", |call| ask(call, Query::GlobalOffset, 0)),
    by_dimension("get_global_size", |call| ask(call, Query::GlobalSize, 1)),
    by_dimension("get_local_size", |call| ask(call, Query::LocalSize, 1)),
    by_dimension("get_num_groups", |call| ask(call, Query::NumGroups, 1)),
    by_dimension("get_enqueued_local_size", |call| ask(call, Query::EnqueuedLocalSize, 1))
        .since(200),
    Builtin::whole("get_global_linear_id", Pattern::SIZE, &[], |call| {
        let b = call.emitter;
        let id = |axis| b.query(Query::GlobalId(axis)) - b.query(Query::GlobalOffset(axis));
        smallvec![linear(id, |axis| b.query(Query::GlobalSize(axis)))]
    })
    .since(200),
    Builtin::whole("get_local_linear_id", Pattern::SIZE, &[], |call| {
        smallvec![local_linear_id(call.emitter)]
    })
    .since(200),
];

const fn by_dimension(name: &'static str, template: WholeTemplate) -> Builtin {
    Builtin::whole(name, Pattern::SIZE, &[Pattern::UINT], template)
}

/// The answer for the dimension in the first argument, which is `beyond` past the third.
fn ask<'b>(call: &Call<'b>, query: fn(u8) -> Query, beyond: u64) -> Exprs<'b> {
    let (b, dimension) = (call.emitter, call.scalar(0));
    smallvec![match dimension.as_constant() {
        Some(axis @ 0..3) => b.query(query(axis as u8)),
        _ => (0..3).fold(b.constant(Element::Ulong, beyond), |other, axis| {
            dimension.eq(u32::from(axis)).select(b.query(query(axis)), other)
        }),
    }]
}

/// The work-item's number in its group.
pub(super) fn local_linear_id(b: &Emitter) -> Expr<'_> {
    linear(|axis| b.query(Query::LocalId(axis)), |axis| b.query(Query::LocalSize(axis)))
}

/// The number of work-items in the group.
pub(crate) fn local_linear_size(b: &Emitter) -> Expr<'_> {
    let size = |axis| b.query(Query::LocalSize(axis));
    size(0) * size(1) * size(2)
}

fn linear<'b>(id: impl Fn(u8) -> Expr<'b>, size: impl Fn(u8) -> Expr<'b>) -> Expr<'b> {
    (id(2) * size(1) + id(1)) * size(0) + id(0)
}
