//! The common functions.

use std::f64::consts::PI;

use crate::table::{Builtin, ErrorBound, Pattern, Types};
use crate::template::Expr;

const ANY: Types = Types::FLOATS;
const T: Pattern = Pattern::T;
const SCALAR: Pattern = Pattern::SCALAR;
const TWO_ULPS: ErrorBound = ErrorBound::Ulps { half: 2.0, float: 2.0, double: 2.0 };

const CLAMP: Builtin = exact(Builtin::lanewise3("clamp", ANY, clamp));
// The specification gives `x` for a tie, and `Expr` its second operand.
const MAX: Builtin = exact(Builtin::lanewise2("max", ANY, |x, y| y.max(x)));
const MIN: Builtin = exact(Builtin::lanewise2("min", ANY, |x, y| y.min(x)));
const STEP: Builtin =
    exact(Builtin::lanewise2("step", ANY, |edge, x| x.lt(edge).select(0, x.constant(1))));
const MIX: Builtin = Builtin::lanewise3("mix", ANY, |x, y, share| (y - x).mad(share, x))
    .half_in_float()
    .bound(ErrorBound::Described("that of `mad(y - x, a, x)`"));
const SMOOTHSTEP: Builtin = Builtin::lanewise3("smoothstep", ANY, smoothstep)
    .half_in_float()
    .bound(ErrorBound::Described("1e-5 absolute; half rounds that result"));

pub(super) const TABLE: &[Builtin] = &[
    CLAMP,
    CLAMP.params(&[T, SCALAR, SCALAR]).vectors_only(),
    MAX,
    MAX.params(&[T, SCALAR]).vectors_only(),
    MIN,
    MIN.params(&[T, SCALAR]).vectors_only(),
    MIX,
    MIX.params(&[T, T, SCALAR]).vectors_only(),
    STEP,
    STEP.params(&[SCALAR, T]).vectors_only(),
    SMOOTHSTEP,
    SMOOTHSTEP.params(&[SCALAR, SCALAR, T]).vectors_only(),
    Builtin::lanewise1("degrees", ANY, |x| x * (180.0 / PI)).half_in_float().bound(TWO_ULPS),
    Builtin::lanewise1("radians", ANY, |x| x * (PI / 180.0)).half_in_float().bound(TWO_ULPS),
    exact(Builtin::lanewise1("sign", ANY, sign)),
];

const fn exact(entry: Builtin) -> Builtin {
    entry.half_in_float().bound(ErrorBound::Exact)
}

/// `fmin(fmax(x, low), high)`, so a bound that is NaN is no bound. Constant bounds need no test.
fn clamp<'b>(x: Expr<'b>, low: Expr<'b>, high: Expr<'b>) -> Expr<'b> {
    if x.emitter().options().finite_math {
        return x.clamp(low, high);
    }
    let raised = low.is_nan().select(x, x.max(low));
    high.is_nan().select(raised, raised.min(high))
}

fn smoothstep<'b>(start: Expr<'b>, end: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let t = ((x - start) / (end - start)).clamp(0, 1);
    t * t * t.mad(-2, 3)
}

/// ±1, a zero as it is, and 0 for NaN.
fn sign(x: Expr<'_>) -> Expr<'_> {
    x.abs().gt(0).select(x.constant(1).copysign(x), x.is_nan().select(0, x))
}
