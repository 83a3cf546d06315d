//! The functions that combine a value from each work-item of a group.
//!
//! Values meet in local memory, and the group's size alone fixes the order in which they are
//! combined. A barrier costs a pass over the group, so a few long steps beat a tree.
//!
//! Invariant: before its first barrier and after its last, a work-item touches only its own slot,
//! or reads the result. So one call can follow another with no barrier between them.

use cranecl_ir::{Element, Op, Ordering, Query};
use smallvec::smallvec;

use super::work_item::{local_linear_id, local_linear_size};
use crate::math::{fmax, fmin};
use crate::table::{Builtin, Pattern, Types, WholeTemplate};
use crate::template::{Cond, Emitter, Expr, Exprs, Ptr};
use crate::{Call, ElementFacts};

/// The most work-items in a group, for each of which these functions have a slot.
pub const MAX_GROUP_SIZE: u32 = 4096;

/// How many work-items share the first step of a reduction: the widest packet.
const COLUMNS: u32 = 64;

/// How many chains the second step keeps going at once.
const CHAINS: usize = 8;

const T: Pattern = Pattern::SCALAR;
const SIZE: Pattern = Pattern::SIZE;
const NUMBERS: Types = {
    use Element::*;
    Types(&[Int, Uint, Long, Ulong, Half, Float, Double])
};

const INTEGERS: Types = Types(NUMBERS.0.split_at(4).0);
const INT: Types = Types(&[Element::Int]);

macro_rules! table {
    ($($types:ident [$($name:literal $operation:ident)+];)+) => {&[
        vote("work_group_all", |call| smallvec![reduce(truth(call), Operation::Min)]),
        vote("work_group_any", |call| smallvec![reduce(truth(call), Operation::Max)]),
        entry("work_group_broadcast", &[T, SIZE], broadcast),
        entry("work_group_broadcast", &[T, SIZE, SIZE], broadcast),
        entry("work_group_broadcast", &[T, SIZE, SIZE, SIZE], broadcast),
        $($(
            entry(concat!("work_group_reduce_", $name), &[T], |call| {
                widened(call, |x| reduce(x, Operation::$operation))
            }).over($types, &[1]),
            entry(concat!("work_group_scan_inclusive_", $name), &[T], |call| {
                widened(call, |x| scan(x, Operation::$operation, true))
            }).over($types, &[1]),
            entry(concat!("work_group_scan_exclusive_", $name), &[T], |call| {
                widened(call, |x| scan(x, Operation::$operation, false))
            }).over($types, &[1]),
        )+)+
    ]};
}

pub(super) const TABLE: &[Builtin] = table! {
    NUMBERS ["add" Add "min" Min "max" Max "mul" Mul];
    INTEGERS ["and" And "or" Or "xor" Xor];
    INT ["logical_and" Mul "logical_or" Or "logical_xor" Xor];
};

#[derive(Clone, Copy)]
enum Operation {
    Mul,
    And,
    Or,
    Xor,
    Add,
    Min,
    Max,
}

impl Operation {
    fn apply<'b>(self, a: Expr<'b>, b: Expr<'b>) -> Expr<'b> {
        match (self, a.element().is_floating()) {
            (Self::Add, _) => a + b,
            (Self::Mul, _) => a * b,
            (Self::And, _) => a & b,
            (Self::Or, _) => a | b,
            (Self::Xor, _) => a ^ b,
            (Self::Min, false) => a.min(b),
            (Self::Max, false) => a.max(b),
            (Self::Min, true) => fmin(a, b),
            (Self::Max, true) => fmax(a, b),
        }
    }

    /// The result for no values of the type of `like`.
    fn identity(self, like: Expr<'_>) -> Expr<'_> {
        let (b, element) = (like.emitter(), like.element());
        match (self, element.is_floating()) {
            (Self::Add | Self::Or | Self::Xor, _) => like.constant(0),
            (Self::Mul, _) => like.constant(1),
            (Self::And, _) => like.constant(-1),
            (Self::Min, false) => b.from_bits(element, element.range().1 as u64),
            (Self::Max, false) => b.from_bits(element, element.range().0 as u64),
            (Self::Min, true) => like.constant(f64::INFINITY),
            (Self::Max, true) => like.constant(f64::NEG_INFINITY),
        }
    }
}

const fn entry(name: &'static str, params: &'static [Pattern], body: WholeTemplate) -> Builtin {
    Builtin::whole(name, T, params, body).over(NUMBERS, &[1]).since(200)
}

const fn vote(name: &'static str, body: WholeTemplate) -> Builtin {
    Builtin::whole(name, Pattern::INT, &[Pattern::INT], body).since(200)
}

fn truth<'b>(call: &Call<'b>) -> Expr<'b> {
    call.scalar(0).ne(0).to_number(Element::Int)
}

/// Combines `half`s as `float`s, and rounds once. The logical functions combine ones and zeros.
fn widened<'b>(call: &Call<'b>, combine: impl FnOnce(Expr<'b>) -> Expr<'b>) -> Exprs<'b> {
    let x = call.scalar(0);
    smallvec![match x.element() {
        Element::Half => combine(x.cast(Element::Float)).cast(Element::Half),
        _ if call.overload.entry.name.contains("logical") => combine(truth(call)),
        _ => combine(x),
    }]
}

fn broadcast<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (b, x) = (call.emitter, call.scalar(0));
    let ids = (1..call.overload.params.len()).rev();
    let source = ids.fold(b.constant(Element::Ulong, 0), |outer, index| {
        outer * b.query(Query::LocalSize(index as u8 - 1)) + call.scalar(index)
    });
    barrier(b);
    smallvec![share(source, x.element(), || x)]
}

fn reduce<'b>(x: Expr<'b>, operation: Operation) -> Expr<'b> {
    let b = x.emitter();
    let (slots, id, size) = (gather(x), local_linear_id(b), local_linear_size(b));
    // Every column takes as many steps, so a row is one wide load. The last may overhang the group.
    narrow(id).lt(COLUMNS).then(|| {
        let column = slots.at(id);
        let step = |[row, total]: [Expr<'b>; 2]| {
            let combined = operation.apply(total, column.at(row).load());
            [row + COLUMNS, narrow(id).lt(narrow(size - row)).select(combined, total)]
        };
        column.store(
            b.repeat([id.constant(COLUMNS), column.load()], |[row, _]| row.lt(size), step)[1],
        );
    });
    barrier(b);
    share(id.constant(0), x.element(), || {
        let columns = size.min(COLUMNS);
        let add_column = |total: Expr<'b>, index: Expr<'b>, more: Expr<'b>| {
            index.lt(columns).select(operation.apply(total, more), total)
        };
        // The state is a total for each chain, then the column that the first chain takes next.
        let first: [_; CHAINS + 1] = std::array::from_fn(|chain| match id.constant(chain as u32) {
            column if chain < CHAINS => slots.at(column).load(),
            next => next,
        });
        let step = |state: [Expr<'b>; CHAINS + 1]| {
            std::array::from_fn(|chain| match state[CHAINS] + chain as u32 {
                column if chain < CHAINS => {
                    add_column(state[chain], column, slots.at(column).load())
                }
                next => next,
            })
        };
        let totals = b.repeat(first, |state| state[CHAINS].lt(columns), step);
        let join =
            |total, chain: usize| add_column(total, id.constant(chain as u32), totals[chain]);
        (1..CHAINS).fold(totals[0], join)
    })
}

fn scan<'b>(x: Expr<'b>, operation: Operation, is_inclusive: bool) -> Expr<'b> {
    let b = x.emitter();
    let (slots, id, size) = (gather(x), local_linear_id(b), local_linear_size(b));
    is_leader(b).then(|| {
        let first = slots.load();
        if !is_inclusive {
            slots.store(operation.identity(x));
        }
        let step = |[index, before]: [Expr<'b>; 2]| {
            let after = operation.apply(before, slots.at(index).load());
            slots.at(index).store(if is_inclusive { after } else { before });
            [index + 1, after]
        };
        b.repeat([id.constant(1), first], |[index, _]| index.lt(size), step);
    });
    barrier(b);
    slots.at(id).load()
}

/// An array of every work-item's `x`.
fn gather(x: Expr<'_>) -> Ptr<'_> {
    let b = x.emitter();
    let name = if x.element().width() == 64 { "group_slots64" } else { "group_slots32" };
    let slots = b.local_array(name, x.element(), MAX_GROUP_SIZE);
    slots.at(local_linear_id(b)).store(x);
    barrier(b);
    slots
}

/// Gives every work-item the `value` of the one whose linear id is `source`.
pub(crate) fn share<'b>(
    source: Expr<'b>,
    element: Element,
    value: impl FnOnce() -> Expr<'b>,
) -> Expr<'b> {
    let b = source.emitter();
    let result = b.local_array("group_result", Element::Ulong, 1).cast(element);
    narrow(local_linear_id(b)).eq(narrow(source)).then(|| result.store(value()));
    barrier(b);
    result.load()
}

/// Whether this is the first work-item of its group.
pub(crate) fn is_leader(b: &Emitter) -> Cond<'_> {
    narrow(local_linear_id(b)).eq(0)
}

/// An id or a count in 32 bits, of which a register compares twice as many.
fn narrow(number: Expr<'_>) -> Expr<'_> {
    number.cast(Element::Uint)
}

pub(crate) fn barrier(b: &Emitter) {
    super::work_group::state(b, Op::Barrier, Ordering::empty());
}
