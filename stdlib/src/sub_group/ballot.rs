//! Votes, and masks with a bit for each work-item. Those lie in a mask's first two components.

use cranecl_ir::Element::{Int, Uint};
use cranecl_ir::{BinaryOp, Op, SubGroupOp, Type, UnaryOp};
use smallvec::smallvec;

use super::{from_lane, max_size, own_lane};
use crate::Call;
use crate::table::{Builtin, Pattern, Types, WholeTemplate};
use crate::template::{Cond, Emitter, Expr, Exprs};

const INT: Pattern = Pattern::INT;
const UINT: Pattern = Pattern::UINT;
const MASK: Pattern = Pattern::fixed(Uint, 4);

pub(super) const TABLE: &[Builtin] = &[
    Builtin::whole("sub_group_all", INT, &[INT], all),
    Builtin::whole("sub_group_any", INT, &[INT], any),
    Builtin::whole("sub_group_non_uniform_all", INT, &[INT], all),
    Builtin::whole("sub_group_non_uniform_any", INT, &[INT], any),
    Builtin::whole("sub_group_non_uniform_all_equal", INT, &[Pattern::SCALAR], |call| {
        let x = call.scalar(0);
        answer(!is_any(ballot(x.ne(from_lane(x, first_active(call.emitter))))))
    })
    .over(Types::ALL, &[1]),
    Builtin::whole("sub_group_elect", INT, &[], |call| answer(is_elected(call.emitter))),
    Builtin::whole("sub_group_ballot", MASK, &[INT], |call| padded(ballot(call.scalar(0).ne(0)))),
    Builtin::whole("sub_group_inverse_ballot", INT, &[MASK], |call| {
        extract(call, own_lane(call.emitter))
    }),
    Builtin::whole("sub_group_ballot_bit_extract", INT, &[MASK, UINT], |call| {
        extract(call, call.scalar(1))
    }),
    measure("sub_group_ballot_bit_count", |call| count(call, max_size(call.emitter))),
    measure("sub_group_ballot_inclusive_scan", |call| count(call, own_lane(call.emitter) + 1)),
    measure("sub_group_ballot_exclusive_scan", |call| count(call, own_lane(call.emitter))),
    measure("sub_group_ballot_find_lsb", |call| {
        smallvec![lowest(given(call, max_size(call.emitter)))]
    }),
    measure("sub_group_ballot_find_msb", |call| {
        let [low, high] = given(call, max_size(call.emitter));
        smallvec![high.eq(0).select(31 - low.unary(UnaryOp::Clz), 63 - high.unary(UnaryOp::Clz))]
    }),
    mask("get_sub_group_eq_mask", |call| {
        between(own_lane(call.emitter), own_lane(call.emitter) + 1)
    }),
    mask("get_sub_group_le_mask", |call| padded(below(own_lane(call.emitter) + 1))),
    mask("get_sub_group_lt_mask", |call| padded(below(own_lane(call.emitter)))),
    mask("get_sub_group_ge_mask", |call| between(own_lane(call.emitter), max_size(call.emitter))),
    mask("get_sub_group_gt_mask", |call| {
        between(own_lane(call.emitter) + 1, max_size(call.emitter))
    }),
];

/// The bits of lanes 0 to 31, and of the rest. The second folds to zero for a small sub-group.
type Mask<'b> = [Expr<'b>; 2];

const fn measure(name: &'static str, body: WholeTemplate) -> Builtin {
    Builtin::whole(name, UINT, &[MASK], body)
}

const fn mask(name: &'static str, body: WholeTemplate) -> Builtin {
    Builtin::whole(name, MASK, &[], body)
}

/// The lane of the first active work-item.
pub(crate) fn first_active(b: &Emitter) -> Expr<'_> {
    lowest(ballot(b.truth(true)))
}

/// Whether this is the first active work-item.
pub(crate) fn is_elected(b: &Emitter) -> Cond<'_> {
    own_lane(b).eq(first_active(b))
}

fn ballot(vote: Cond<'_>) -> Mask<'_> {
    let b = vote.emitter();
    let low = b.expr(Uint, b.push(Op::SubGroup(SubGroupOp::Ballot, vec![vote.value()]), Type::I32));
    let bit = (vote & own_lane(b).ge(32)).select(b.constant(Uint, 1) << own_lane(b), 0);
    [
        low,
        max_size(b).gt(32).select(
            bit.derive(Op::SubGroup(SubGroupOp::reduce(BinaryOp::Or), vec![bit.value()])),
            0,
        ),
    ]
}

fn all<'b>(call: &Call<'b>) -> Exprs<'b> {
    answer(!is_any(ballot(call.scalar(0).eq(0))))
}

fn any<'b>(call: &Call<'b>) -> Exprs<'b> {
    answer(is_any(ballot(call.scalar(0).ne(0))))
}

fn is_any([low, high]: Mask<'_>) -> Cond<'_> {
    (low | high).ne(0)
}

fn lowest([low, high]: Mask<'_>) -> Expr<'_> {
    (low.eq(0) & high.ne(0)).select(high.unary(UnaryOp::Ctz) + 32, low.unary(UnaryOp::Ctz))
}

fn extract<'b>(call: &Call<'b>, lane: Expr<'b>) -> Exprs<'b> {
    let words = call.vector(0);
    answer(((lane.lt(32).select(words[0], words[1]) >> lane) & 1).ne(0))
}

/// The bits of the first argument for the lanes below `end`.
fn given<'b>(call: &Call<'b>, end: Expr<'b>) -> Mask<'b> {
    let (words, kept) = (call.vector(0), below(end));
    [0, 1].map(|half| words[half] & kept[half])
}

fn count<'b>(call: &Call<'b>, end: Expr<'b>) -> Exprs<'b> {
    let [low, high] = given(call, end).map(|it| it.unary(UnaryOp::Popcount));
    smallvec![low + high]
}

fn answer(holds: Cond<'_>) -> Exprs<'_> {
    smallvec![holds.to_number(Int)]
}

fn padded([low, high]: Mask<'_>) -> Exprs<'_> {
    let zero = low.constant(0);
    smallvec![low, high, zero, zero]
}

fn between<'b>(start: Expr<'b>, end: Expr<'b>) -> Exprs<'b> {
    let (start, end) = (below(start), below(end));
    padded([0, 1].map(|half| start[half] ^ end[half]))
}

/// The lanes below `end`.
fn below(end: Expr<'_>) -> Mask<'_> {
    let partial = (end.constant(1) << end) - 1;
    [
        end.lt(32).select(partial, u32::MAX),
        end.le(32).select(0, end.lt(64).select(partial, u32::MAX)),
    ]
}
