//! Barriers, fences and the copies that a work-group makes together.

use cranecl_ir::{Element, Op, Space, Type};
use smallvec::smallvec;

use super::work_item::{local_linear_id, local_linear_size};
use crate::constants::{DEVICE_SCOPE, RELAXED, SUB_GROUP_SCOPE};
use crate::table::{ALL_COUNTS, Builtin, Pattern, Target, Types, WRITABLE};
use crate::template::{Emitter, Expr, Exprs};
use crate::types::stride;
use crate::{Call, Pointee, Ty};

const VOID: Pattern = Pattern::VOID;
const INT: Pattern = Pattern::INT;
const SIZE: Pattern = Pattern::SIZE;
const FLAGS: Pattern = Pattern::UINT;
const EVENT: Pattern = Pattern::Exactly(Ty::Event);
const EVENTS: Pattern = Pattern::Pointer {
    target: Target::Exactly(Pointee::Event),
    spaces: WRITABLE,
    is_const: false,
    is_volatile: false,
};
const TO_LOCAL: Pattern = Pattern::T.pointer(&[Space::Local], false);
const TO_GLOBAL: Pattern = Pattern::T.pointer(&[Space::Global], false);
const FROM_LOCAL: Pattern = Pattern::T.pointer(&[Space::Local], true);
const FROM_GLOBAL: Pattern = Pattern::T.pointer(&[Space::Global], true);

pub(super) const TABLE: &[Builtin] = &[
    Builtin::whole("barrier", VOID, &[FLAGS], barrier),
    Builtin::whole("work_group_barrier", VOID, &[FLAGS], barrier).since(200),
    Builtin::whole("work_group_barrier", VOID, &[FLAGS, INT], |call| {
        fence_for_scope(call.scalar(1));
        barrier(call)
    })
    .since(200),
    Builtin::whole("mem_fence", VOID, &[FLAGS], fence),
    Builtin::whole("read_mem_fence", VOID, &[FLAGS], fence),
    Builtin::whole("write_mem_fence", VOID, &[FLAGS], fence),
    Builtin::whole("atomic_work_item_fence", VOID, &[FLAGS, INT, INT], |call| {
        fence_unless_relaxed(call.emitter, Some(call.scalar(1)));
        Exprs::new()
    })
    .since(200),
    group_copy("async_work_group_copy", &[TO_LOCAL, FROM_GLOBAL, SIZE, EVENT]),
    group_copy("async_work_group_copy", &[TO_GLOBAL, FROM_LOCAL, SIZE, EVENT]),
    group_copy("async_work_group_strided_copy", &[TO_LOCAL, FROM_GLOBAL, SIZE, SIZE, EVENT]),
    group_copy("async_work_group_strided_copy", &[TO_GLOBAL, FROM_LOCAL, SIZE, SIZE, EVENT]),
    // A copy is complete once every work-item has done its share.
    Builtin::whole("wait_group_events", VOID, &[INT, EVENTS], barrier),
    // A hint, which the processor's own prefetcher has no use for.
    Builtin::whole("prefetch", VOID, &[FROM_GLOBAL, SIZE], |_| Exprs::new())
        .over(Types::ALL, ALL_COUNTS),
];

fn barrier<'b>(call: &Call<'b>) -> Exprs<'b> {
    call.emitter.push(Op::Barrier, Type::Void);
    Exprs::new()
}

fn fence<'b>(call: &Call<'b>) -> Exprs<'b> {
    fence_unless_relaxed(call.emitter, None);
    Exprs::new()
}

/// A group runs on one thread, so only a wider `memory_scope` needs the processor's help.
pub(crate) fn fence_for_scope(scope: Expr<'_>) {
    if (scope.ge(DEVICE_SCOPE) & scope.ne(SUB_GROUP_SCOPE)).as_constant() != Some(false) {
        scope.emitter().push(Op::Fence, Type::Void);
    }
}

/// Whether a `memory_order` is given, and known to be relaxed.
pub(super) fn is_relaxed(order: Option<Expr<'_>>) -> bool {
    order.and_then(|order| order.eq(RELAXED).as_constant()) == Some(true)
}

pub(super) fn fence_unless_relaxed(b: &Emitter, order: Option<Expr<'_>>) {
    if !is_relaxed(order) {
        b.push(Op::Fence, Type::Void);
    }
}

const fn group_copy(name: &'static str, params: &'static [Pattern]) -> Builtin {
    Builtin::whole(name, EVENT, params, copy).over(Types::ALL, ALL_COUNTS)
}

/// Shares out a copy in pieces of up to four bytes, neighbouring pieces to neighbouring work-items.
fn copy<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (b, params) = (call.emitter, &call.overload.params);
    let Ty::Pointer(destination) = params[0] else { unreachable!("a copy has a destination") };
    let Pointee::Number(element, n) = destination.pointee else { unreachable!("of numbers") };
    let (piece, pieces) = match stride(element, n) {
        1 => (Element::Uchar, 1),
        2 => (Element::Ushort, 1),
        bytes => (Element::Uint, bytes / 4),
    };
    let (to, from) = (call.pointer(0).cast(piece), call.pointer(1).cast(piece));
    let skipped = (params.len() == 5).then(|| (call.scalar(3) - 1) * pieces);
    let total = call.scalar(2) * pieces;
    let group_size = local_linear_size(b);

    let step = |[dense]: [Expr<'b>; 1]| {
        // Only the global side has a stride.
        let sparse = skipped.map_or(dense, |gap| dense + (dense >> pieces.ilog2()) * gap);
        match destination.space {
            Space::Local => to.at(dense).store(from.at(sparse).load()),
            _ => to.at(sparse).store(from.at(dense).load()),
        }
        [dense + group_size]
    };
    b.repeat([local_linear_id(b)], |[index]| index.lt(total), step);
    // All events are alike, since waiting for one waits for all.
    smallvec![b.constant(Element::Ulong, 1)]
}
