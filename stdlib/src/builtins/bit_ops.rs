//! `cl_khr_extended_bit_ops` and `cl_khr_integer_dot_product`.

use cranecl_ir::Element::{self, Char, Int, Uchar, Uint};
use smallvec::smallvec;

use super::integer::add_sat;
use crate::table::{Builtin, Pattern, Types};
use crate::template::{Expr, Exprs};
use crate::{Call, ElementFacts};

const T: Pattern = Pattern::T;
const INT: Pattern = Pattern::INT;
const UINT: Pattern = Pattern::UINT;
const CHAR4: Pattern = Pattern::fixed(Char, 4);
const UCHAR4: Pattern = Pattern::fixed(Uchar, 4);

macro_rules! table {
    ($($suffix:literal $result:ident $x:ident $y:ident $elements:tt;)+) => {&[
        Builtin::lanewise1("bit_reverse", Types::INTEGERS, reverse),
        Builtin::lanewise4("bitfield_insert", Types::INTEGERS, insert).params(&[T, T, UINT, UINT]),
        Builtin::lanewise3("bitfield_extract_signed", Types::INTEGERS, |x, offset, count| {
            extract(x.signed_bits(), offset, count)
        })
        .params(&[T, UINT, UINT])
        .returns(Pattern::SIGNED),
        Builtin::lanewise3("bitfield_extract_unsigned", Types::INTEGERS, |x, offset, count| {
            extract(x.bits(), offset, count)
        })
        .params(&[T, UINT, UINT])
        .returns(Pattern::UNSIGNED),
        $(
            Builtin::whole("dot", $result, &[$x, $y], dot),
            Builtin::whole("dot_acc_sat", $result, &[$x, $y, $result], dot),
            Builtin::whole(concat!("dot_4x8packed_", $suffix), $result, &[UINT, UINT], |call| {
                packed_dot(call, $elements)
            }),
            Builtin::whole(
                concat!("dot_acc_sat_4x8packed_", $suffix),
                $result,
                &[UINT, UINT, $result],
                |call| packed_dot(call, $elements),
            ),
        )+
    ]};
}

pub(super) const TABLE: &[Builtin] = table! {
    "uu_uint" UINT UCHAR4 UCHAR4 [Uchar, Uchar];
    "ss_int" INT CHAR4 CHAR4 [Char, Char];
    "us_int" INT UCHAR4 CHAR4 [Uchar, Char];
    "su_int" INT CHAR4 UCHAR4 [Char, Uchar];
};

/// Swaps neighbouring bits, then pairs, and so on up to halves.
pub(super) fn reverse(x: Expr<'_>) -> Expr<'_> {
    let spans = (0..x.element().width().ilog2()).map(|level| 1u32 << level);
    spans.fold(x.bits(), swap_spans).bitcast(x.element())
}

pub(super) fn swap_spans(bits: Expr<'_>, span: u32) -> Expr<'_> {
    let lower_spans = u64::MAX / ((1 << span) + 1);
    ((bits >> span) & lower_spans) | ((bits & lower_spans) << span)
}

fn insert<'b>(base: Expr<'b>, field: Expr<'b>, offset: Expr<'b>, count: Expr<'b>) -> Expr<'b> {
    let ones = base.bits().constant(-1);
    let mask = (ones >> (base.element().width() as i32 - count)) << offset;
    let mask = count.eq(0).select(0, mask).bitcast(base.element());
    base ^ ((base ^ (field << offset)) & mask)
}

/// Moves the field to the top, so that the way down extends it by `x`'s own sign.
fn extract<'b>(x: Expr<'b>, offset: Expr<'b>, count: Expr<'b>) -> Expr<'b> {
    let unused = x.element().width() as i32 - count;
    count.eq(0).select(0, (x << (unused - offset)) >> unused)
}

fn dot<'b>(call: &Call<'b>) -> Exprs<'b> {
    accumulate(call, [call.vector(0), call.vector(1)])
}

fn packed_dot<'b>(call: &Call<'b>, elements: [Element; 2]) -> Exprs<'b> {
    let byte = |side: usize, index: u32| (call.scalar(side) >> (8 * index)).cast(elements[side]);
    accumulate(call, [0, 1].map(|side| (0..4).map(|index| byte(side, index)).collect()))
}

/// Sums the products, which cannot overflow, and adds the third argument if there is one.
fn accumulate<'b>(call: &Call<'b>, [x, y]: [Exprs<'b>; 2]) -> Exprs<'b> {
    let product = |index: usize| x[index].cast(Int) * y[index].cast(Int);
    let sum = (1..4).fold(product(0), |sum, index| sum + product(index));
    let sum = if call.result().0 == Uint { sum.bits() } else { sum };
    smallvec![if call.overload.params.len() == 3 { add_sat(sum, call.scalar(2)) } else { sum }]
}
