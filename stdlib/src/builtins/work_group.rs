//! Barriers, fences and the copies that a work-group makes together.

use cranecl_ir::{Element, Op, Ordering, Space, Type};
use smallvec::smallvec;

use super::work_item::{local_linear_id, local_linear_size};
use crate::constants::{ACQUIRE, DEVICE_SCOPE, LOCAL_FENCE, RELAXED, RELEASE, SUB_GROUP_SCOPE};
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
    Builtin::whole("barrier", VOID, &[FLAGS], |call| wait_at(call, Op::Barrier)),
    Builtin::whole("work_group_barrier", VOID, &[FLAGS], |call| wait_at(call, Op::Barrier))
        .since(200),
    Builtin::whole("work_group_barrier", VOID, &[FLAGS, INT], |call| wait_at(call, Op::Barrier))
        .since(200),
    // Programs use these between work-groups, as nothing else could before OpenCL 2.0.
    Builtin::whole("mem_fence", VOID, &[FLAGS], |call| {
        fence(call, Ordering::BOTH_WAYS | Ordering::DEVICE)
    }),
    Builtin::whole("read_mem_fence", VOID, &[FLAGS], |call| {
        fence(call, Ordering::ACQUIRE | Ordering::DEVICE)
    }),
    Builtin::whole("write_mem_fence", VOID, &[FLAGS], |call| {
        fence(call, Ordering::RELEASE | Ordering::DEVICE)
    }),
    Builtin::whole("atomic_work_item_fence", VOID, &[FLAGS, INT, INT], |call| {
        fence(call, directions(call.scalar(1)) | reach(call.scalar(2)))
    })
    .since(200),
    group_copy("async_work_group_copy", &[TO_LOCAL, FROM_GLOBAL, SIZE, EVENT]),
    group_copy("async_work_group_copy", &[TO_GLOBAL, FROM_LOCAL, SIZE, EVENT]),
    group_copy("async_work_group_strided_copy", &[TO_LOCAL, FROM_GLOBAL, SIZE, SIZE, EVENT]),
    group_copy("async_work_group_strided_copy", &[TO_GLOBAL, FROM_LOCAL, SIZE, SIZE, EVENT]),
    // A copy is complete once every work-item has done its share.
    Builtin::whole("wait_group_events", VOID, &[INT, EVENTS], |call| {
        state(call.emitter, Op::Barrier, Ordering::ASYNC)
    }),
    // A hint, which the processor's own prefetcher has no use for.
    Builtin::whole("prefetch", VOID, &[FROM_GLOBAL, SIZE], |_| Exprs::new())
        .over(Types::ALL, ALL_COUNTS),
];

/// Appends a barrier or a fence.
pub(super) fn state<'b>(b: &'b Emitter, op: Op, ordering: Ordering) -> Exprs<'b> {
    b.ordered(|_| Some(ordering), || b.push(op, Type::Void));
    Exprs::new()
}

/// A barrier with the flags and perhaps the scope of a call.
pub(crate) fn wait_at<'b>(call: &Call<'b>, barrier: Op) -> Exprs<'b> {
    let reach =
        if call.overload.params.len() > 1 { reach(call.scalar(1)) } else { Ordering::empty() };
    // A group runs on one thread, so only a wider scope needs the processor's help.
    if !reach.is_empty() {
        state(call.emitter, Op::Fence, Ordering::empty());
    }
    state(call.emitter, barrier, spaces(call.scalar(0)) | reach)
}

fn fence<'b>(call: &Call<'b>, ordering: Ordering) -> Exprs<'b> {
    match ordering.intersects(Ordering::BOTH_WAYS) {
        true => state(call.emitter, Op::Fence, spaces(call.scalar(0)) | ordering),
        false => Exprs::new(),
    }
}

/// The spaces that fence flags name. Here and below, an argument that is not a constant counts as
/// the strongest that it could be.
fn spaces(flags: Expr<'_>) -> Ordering {
    let flags = flags.as_constant().unwrap_or(u64::MAX);
    let named = |space, bits: u64| if flags & bits != 0 { space } else { Ordering::empty() };
    named(Ordering::LOCAL, LOCAL_FENCE.into()) | named(Ordering::GLOBAL, !u64::from(LOCAL_FENCE))
}

/// What a `memory_order` does.
pub(super) fn directions(order: Expr<'_>) -> Ordering {
    match order.as_constant().map(|it| it as i32) {
        Some(RELAXED) => Ordering::empty(),
        Some(ACQUIRE) => Ordering::ACQUIRE,
        Some(RELEASE) => Ordering::RELEASE,
        _ => Ordering::BOTH_WAYS,
    }
}

/// Whether a `memory_scope` reaches beyond the work-group.
pub(super) fn reach(scope: Expr<'_>) -> Ordering {
    match scope.as_constant().map(|it| it as i32) {
        Some(..DEVICE_SCOPE | SUB_GROUP_SCOPE) => Ordering::empty(),
        _ => Ordering::DEVICE,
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
    let copy = || b.repeat([local_linear_id(b)], |[index]| index.lt(total), step);
    let ordering = if n == 3 { Ordering::ASYNC | Ordering::PADDED } else { Ordering::ASYNC };
    b.ordered(|op| op.access().map(|_| ordering), copy);
    // All events are alike, since waiting for one waits for all.
    smallvec![b.constant(Element::Ulong, 1)]
}
