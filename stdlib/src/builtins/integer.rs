//! The integer functions.

use cranecl_ir::{BinaryOp, Element, Op, UnaryOp};

use super::convert::saturate;
use crate::ElementFacts;
use crate::table::{Builtin, ElementRule, Pattern, Types};
use crate::template::Expr;

const ANY: Types = Types::INTEGERS;
const NARROWER_THAN_LONG: Types = Types(ANY.0.split_at(6).0);
const T: Pattern = Pattern::T;
const SCALAR: Pattern = Pattern::SCALAR;

const CLAMP: Builtin = Builtin::lanewise3("clamp", ANY, |x, low, high| x.clamp(low, high));
const MAX: Builtin = Builtin::lanewise2("max", ANY, |x, y| x.max(y));
const MIN: Builtin = Builtin::lanewise2("min", ANY, |x, y| x.min(y));

pub(super) const TABLE: &[Builtin] = &[
    Builtin::lanewise1("abs", ANY, |x| x.abs().bits()).returns(Pattern::UNSIGNED),
    Builtin::lanewise2("abs_diff", ANY, |x, y| (x.max(y) - x.min(y)).bits())
        .returns(Pattern::UNSIGNED),
    Builtin::lanewise2("add_sat", ANY, add_sat),
    Builtin::lanewise2("sub_sat", ANY, sub_sat),
    // Shared bits count in full and differing bits by half; `>>` follows the type's sign.
    Builtin::lanewise2("hadd", ANY, |x, y| (x & y) + ((x ^ y) >> 1)),
    Builtin::lanewise2("rhadd", ANY, |x, y| (x | y) - ((x ^ y) >> 1)),
    CLAMP,
    CLAMP.params(&[T, SCALAR, SCALAR]).vectors_only(),
    MAX,
    MAX.params(&[T, SCALAR]).vectors_only(),
    MIN,
    MIN.params(&[T, SCALAR]).vectors_only(),
    Builtin::lanewise1("clz", ANY, clz),
    Builtin::lanewise1("ctz", ANY, ctz),
    Builtin::lanewise1("popcount", ANY, |x| x.bits().unary(UnaryOp::Popcount).assume(x.element())),
    Builtin::lanewise2("mul_hi", ANY, |x, y| x.mul_high(y)),
    Builtin::lanewise3("mad_hi", ANY, |x, y, z| x.mul_high(y) + z),
    Builtin::lanewise3("mad_sat", ANY, mad_sat),
    Builtin::lanewise2("rotate", ANY, rotate),
    Builtin::lanewise2("upsample", NARROWER_THAN_LONG, upsample)
        .params(&[T, Pattern::UNSIGNED])
        .returns(Pattern::Number(ElementRule::Wider, None)),
    // Operands beyond 24 bits may give any result, and a full product costs no more.
    Builtin::lanewise2("mul24", Types::INT_AND_UINT, |x, y| x * y),
    Builtin::lanewise3("mad24", Types::INT_AND_UINT, |x, y, z| x * y + z),
];

pub(super) fn add_sat<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let element = x.element();
    if !element.is_signed_integer() {
        // `!x` is the room that is left above `x`.
        x + y.min(!x)
    } else if element.width() < 32 {
        saturate(x.cast(Element::Int) + y.cast(Element::Int), element)
    } else {
        let sum = x + y;
        ((x ^ sum) & (y ^ sum)).lt(0).select(limit_with_sign_of(x), sum)
    }
}

fn sub_sat<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let element = x.element();
    if !element.is_signed_integer() {
        x.max(y) - y
    } else if element.width() < 32 {
        saturate(x.cast(Element::Int) - y.cast(Element::Int), element)
    } else {
        let difference = x - y;
        ((x ^ y) & (x ^ difference)).lt(0).select(limit_with_sign_of(x), difference)
    }
}

/// The least signed integer if `x` is negative, else the greatest.
fn limit_with_sign_of(x: Expr<'_>) -> Expr<'_> {
    (x >> (x.element().width() - 1)) ^ x.element().range().1
}

fn mad_sat<'b>(x: Expr<'b>, y: Expr<'b>, z: Expr<'b>) -> Expr<'b> {
    let element = x.element();
    if element.width() < 32 {
        let wide = element.to_wider();
        return saturate(x.cast(wide) * y.cast(wide) + z.cast(wide), element);
    }
    let (high, low) = (x.mul_high(y), x * y + z);
    let carry = low.bits().lt(z.bits());
    if !element.is_signed_integer() {
        return low | (carry | high.ne(0)).to_mask(element);
    }
    let sign_of = |x: Expr<'b>| x >> (element.width() - 1);
    let high = high + sign_of(z) + carry.to_number(element);
    high.eq(sign_of(low)).select(low, limit_with_sign_of(high))
}

pub(super) fn clz(x: Expr<'_>) -> Expr<'_> {
    let in_register = x.bits().unary(UnaryOp::Clz);
    match x.element().width() {
        width @ ..32 => in_register.assume(Element::Int) - (32 - width),
        _ => in_register,
    }
    .assume(x.element())
}

pub(super) fn ctz(x: Expr<'_>) -> Expr<'_> {
    match x.element().width() {
        width @ ..32 => x.cast(Element::Int) | (1 << width),
        _ => x,
    }
    .unary(UnaryOp::Ctz)
    .assume(x.element())
}

pub(super) fn rotate<'b>(x: Expr<'b>, count: Expr<'b>) -> Expr<'b> {
    let width = x.element().width();
    if width >= 32 {
        return x.derive(Op::Binary(BinaryOp::RotateLeft, x.value(), count.value()));
    }
    let (bits, count) = (x.bits().cast(Element::Uint), count & (width - 1));
    (((bits | (bits << width)) << count) >> width).cast(x.element())
}

fn upsample<'b>(high: Expr<'b>, low: Expr<'b>) -> Expr<'b> {
    let wide = high.element().to_wider();
    (high.cast(wide) << high.element().width()) | low.cast(wide)
}
