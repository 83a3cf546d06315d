//! `convert_*`: conversions with saturation and rounding modes.

use cranecl_ir::Element;

use crate::table::{ALL_COUNTS, Builtin, ErrorBound, Pattern, Types};
use crate::template::{Cond, Expr, Exprs};
use crate::{Call, ElementFacts};

/// A rounding mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Nearest,
    TowardZero,
    Up,
    Down,
}

/// The conversions to one element type.
pub(super) fn entry(to: Element) -> Builtin {
    Builtin::whole("convert", Pattern::vector(to), &[Pattern::T], convert)
        .over(Types::ALL, ALL_COUNTS)
        .bound(ErrorBound::CorrectlyRounded)
}

fn convert<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (suffixes, (to, _)) = (call.overload.suffixes, call.result());
    let component = |x: Expr<'b>| {
        if to.is_floating() {
            return to_float(x, to, suffixes.rounding);
        }
        let whole = match (x.element(), suffixes.rounding) {
            (Element::Half, rounding) => round(x.cast(Element::Float), rounding),
            (Element::Float | Element::Double, rounding) => round(x, rounding),
            _ => x,
        };
        if suffixes.saturates { saturate(whole, to) } else { whole.cast(to) }
    };
    call.vector(0).into_iter().map(component).collect()
}

/// Rounds a float so that a cast to an integer, which drops the fraction, gives the mode's result.
fn round(x: Expr<'_>, rounding: Option<Rounding>) -> Expr<'_> {
    match rounding {
        None | Some(Rounding::TowardZero) => x,
        Some(Rounding::Nearest) => x.round_even(),
        Some(Rounding::Up) => x.ceil(),
        Some(Rounding::Down) => x.floor(),
    }
}

/// Casts an integer, a `float` or a `double` to the nearest integer that `to` has. NaN gives 0.
pub(super) fn saturate(x: Expr<'_>, to: Element) -> Expr<'_> {
    let (from, (least, most)) = (x.element(), to.range());
    if !from.is_floating() {
        let x = if from.range().0 < least { x.max(least) } else { x };
        let x = if from.range().1 > most { x.min(most) } else { x };
        return if from.width().max(to.width()) < 64 { x.assume(to) } else { x.cast(to) };
    }
    // `max` turns NaN into its bound, which is right when that is 0.
    let x = if least == 0 { x.max(0) } else { x.is_nan().select(0, x) };
    if to.width() < 32 {
        let x = if least == 0 { x } else { x.max(least) };
        return x.min(most).cast(Element::Int).assume(to);
    }
    // Below the range, a cast gives the least integer by itself.
    x.ge(most + 1).select(most, x.cast(to))
}

/// Converts any number to a float type. The default mode is to the nearest.
pub(super) fn to_float(x: Expr<'_>, to: Element, rounding: Option<Rounding>) -> Expr<'_> {
    let from = x.element();
    let is_exact =
        if from.is_floating() { from.width() <= to.width() } else { from.width() < to.width() };
    let Some(mode) = rounding.filter(|&mode| mode != Rounding::Nearest && !is_exact) else {
        return x.cast(to);
    };
    if from.is_floating() {
        let nearest = x.cast(to);
        let back = nearest.cast(from);
        return redirect(nearest, back.gt(x), back.lt(x), mode);
    }
    if to == Element::Half {
        // Rounding twice in one direction is rounding once.
        return to_float(to_float(x, Element::Float, rounding), to, rounding);
    }
    let nearest = x.cast(to);
    let (back, fits) = (nearest.cast(from), nearest.lt(from.range().1 + 1));
    redirect(nearest, !fits | back.gt(x), fits & back.lt(x), mode)
}

/// Moves the nearest float to its neighbour where it lies on the wrong side of the true value.
fn redirect<'b>(nearest: Expr<'b>, above: Cond<'b>, below: Cond<'b>, mode: Rounding) -> Expr<'b> {
    // Floats of one sign are ordered like their bits, infinity included.
    let (bits, negative) = (nearest.signed_bits(), nearest.sign_bit());
    let upward = (bits >> (bits.element().width() - 1)) | 1;
    let moved = match mode {
        Rounding::Nearest => bits,
        Rounding::Up => below.select(bits + upward, bits),
        Rounding::Down => above.select(bits - upward, bits),
        Rounding::TowardZero => {
            bits + ((negative & below) | (!negative & above)).to_mask(bits.element())
        }
    };
    moved.bitcast(nearest.element())
}
