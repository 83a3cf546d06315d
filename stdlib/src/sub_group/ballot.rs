//! Votes, and masks with a bit for each work-item. Every such bit lies in a mask's first component.

use cranecl_ir::Element::{Int, Uint};
use cranecl_ir::{Op, SubGroupOp, Type, UnaryOp};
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
        answer(ballot(x.ne(from_lane(x, first_active(call.emitter)))).eq(0))
    })
    .over(Types::ALL, &[1]),
    Builtin::whole("sub_group_elect", INT, &[], |call| answer(is_elected(call.emitter))),
    Builtin::whole("sub_group_ballot", MASK, &[INT], |call| padded(ballot(call.scalar(0).ne(0)))),
    Builtin::whole("sub_group_inverse_ballot", INT, &[MASK], |call| {
        answer((call.scalar(0) & own_bit(call.emitter)).ne(0))
    }),
    Builtin::whole("sub_group_ballot_bit_extract", INT, &[MASK, UINT], |call| {
        answer(((call.scalar(0) >> call.scalar(1)) & 1).ne(0))
    }),
    measure("sub_group_ballot_bit_count", |call| count(call, every_bit(call.emitter))),
    measure("sub_group_ballot_inclusive_scan", |call| count(call, up_to_own(call.emitter))),
    measure("sub_group_ballot_exclusive_scan", |call| count(call, below_own(call.emitter))),
    measure("sub_group_ballot_find_lsb", |call| {
        smallvec![(call.scalar(0) & every_bit(call.emitter)).unary(UnaryOp::Ctz)]
    }),
    measure("sub_group_ballot_find_msb", |call| {
        smallvec![31 - (call.scalar(0) & every_bit(call.emitter)).unary(UnaryOp::Clz)]
    }),
    mask("get_sub_group_eq_mask", |call| padded(own_bit(call.emitter))),
    mask("get_sub_group_le_mask", |call| padded(up_to_own(call.emitter))),
    mask("get_sub_group_lt_mask", |call| padded(below_own(call.emitter))),
    mask("get_sub_group_ge_mask", |call| padded(every_bit(call.emitter) ^ below_own(call.emitter))),
    mask("get_sub_group_gt_mask", |call| padded(every_bit(call.emitter) ^ up_to_own(call.emitter))),
];

const fn measure(name: &'static str, body: WholeTemplate) -> Builtin {
    Builtin::whole(name, UINT, &[MASK], body)
}

const fn mask(name: &'static str, body: WholeTemplate) -> Builtin {
    Builtin::whole(name, MASK, &[], body)
}

/// The lane of the first active work-item.
pub(crate) fn first_active(b: &Emitter) -> Expr<'_> {
    ballot(b.truth(true)).unary(UnaryOp::Ctz)
}

/// Whether this is the first active work-item.
pub(crate) fn is_elected(b: &Emitter) -> Cond<'_> {
    own_lane(b).eq(first_active(b))
}

fn ballot(vote: Cond<'_>) -> Expr<'_> {
    let b = vote.emitter();
    b.expr(Uint, b.push(Op::SubGroup(SubGroupOp::Ballot, vec![vote.value()]), Type::I32))
}

fn all<'b>(call: &Call<'b>) -> Exprs<'b> {
    answer(ballot(call.scalar(0).eq(0)).eq(0))
}

fn any<'b>(call: &Call<'b>) -> Exprs<'b> {
    answer(ballot(call.scalar(0).ne(0)).ne(0))
}

fn count<'b>(call: &Call<'b>, counted: Expr<'b>) -> Exprs<'b> {
    smallvec![(call.scalar(0) & counted).unary(UnaryOp::Popcount)]
}

fn answer(holds: Cond<'_>) -> Exprs<'_> {
    smallvec![holds.to_number(Int)]
}

fn padded(bits: Expr<'_>) -> Exprs<'_> {
    let zero = bits.constant(0);
    smallvec![bits, zero, zero, zero]
}

fn own_bit(b: &Emitter) -> Expr<'_> {
    b.constant(Uint, 1) << own_lane(b)
}

fn below_own(b: &Emitter) -> Expr<'_> {
    own_bit(b) - 1
}

fn up_to_own(b: &Emitter) -> Expr<'_> {
    (own_bit(b) << 1) - 1
}

fn every_bit(b: &Emitter) -> Expr<'_> {
    (b.constant(Uint, 1) << max_size(b)) - 1
}
