//! Comparisons, classification and selection.

use cranecl_ir::Element;
use smallvec::smallvec;

use crate::Call;
use crate::table::{ALL_COUNTS, Builtin, Pattern, Types};
use crate::template::{Cond, Expr, Exprs};

const T: Pattern = Pattern::T;
const SIGNED: Types = Types(&[Element::Char, Element::Short, Element::Int, Element::Long]);

// A scalar condition is true when it is not zero, and a component when its top bit is set.
const SELECT: Builtin =
    Builtin::lanewise3("select", Types::ALL, |a, b, c| c.ne(0).select(b, a)).counts(&[1]);
const SELECT_EACH: Builtin =
    Builtin::lanewise3("select", Types::ALL, |a, b, c| c.sign_bit().select(b, a)).vectors_only();

pub(super) const TABLE: &[Builtin] = &[
    Builtin::test2("isequal", |x, y| x.eq(y)),
    Builtin::test2("isnotequal", |x, y| x.ne(y)),
    Builtin::test2("isgreater", |x, y| x.gt(y)),
    Builtin::test2("isgreaterequal", |x, y| x.ge(y)),
    Builtin::test2("isless", |x, y| x.lt(y)),
    Builtin::test2("islessequal", |x, y| x.le(y)),
    Builtin::test2("islessgreater", |x, y| x.lt(y) | x.gt(y)),
    Builtin::test2("isordered", |x, y| x.eq(x) & y.eq(y)),
    Builtin::test2("isunordered", |x, y| x.is_nan() | y.is_nan()),
    Builtin::test1("isfinite", |x| x.abs().lt(f64::INFINITY)),
    Builtin::test1("isinf", |x| x.abs().eq(f64::INFINITY)),
    Builtin::test1("isnan", |x| x.is_nan()),
    Builtin::test1("isnormal", is_normal),
    Builtin::test1("signbit", |x| x.sign_bit()),
    Builtin::whole("any", Pattern::INT, &[T], |call| top_bit(call, |x, y| x | y))
        .over(SIGNED, ALL_COUNTS),
    Builtin::whole("all", Pattern::INT, &[T], |call| top_bit(call, |x, y| x & y))
        .over(SIGNED, ALL_COUNTS),
    Builtin::lanewise3("bitselect", Types::ALL, bitselect),
    SELECT.params(&[T, T, Pattern::SIGNED]),
    SELECT.params(&[T, T, Pattern::UNSIGNED]),
    SELECT_EACH.params(&[T, T, Pattern::SIGNED]),
    SELECT_EACH.params(&[T, T, Pattern::UNSIGNED]),
];

pub(super) fn is_normal(x: Expr<'_>) -> Cond<'_> {
    let least = match x.element() {
        Element::Half => half::f16::MIN_POSITIVE.into(),
        Element::Float => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    let magnitude = x.abs();
    magnitude.ge(least) & magnitude.lt(f64::INFINITY)
}

/// The top bit of what `combine` makes of all the components.
fn top_bit<'b>(call: &Call<'b>, combine: fn(Expr<'b>, Expr<'b>) -> Expr<'b>) -> Exprs<'b> {
    let x = call.vector(0);
    smallvec![x[1..].iter().copied().fold(x[0], combine).sign_bit().to_number(Element::Int)]
}

fn bitselect<'b>(a: Expr<'b>, b: Expr<'b>, mask: Expr<'b>) -> Expr<'b> {
    let element = a.element();
    let [a, b, mask] = [a, b, mask].map(Expr::bits);
    (a ^ ((a ^ b) & mask)).bitcast(element)
}
