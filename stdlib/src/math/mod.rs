//! The math functions, for `half`, `float` and `double`.
//!
//! A template runs on a whole packet of work-items at once, so its usual path has no branch and no
//! table. Rare arguments go to a cold block, which each lane enters for its own sake: a result
//! never depends on its neighbours. `half` is computed in `float`.
//!
//! `mad` stands where either rounding will do, and `fma` where the product has to be exact.

#[rustfmt::skip]
mod coefficients;
mod exact;
mod exponential;
mod inverse_trigonometric;
mod logarithm;
mod pair;
mod power;
mod real;
mod remainder;
mod special;
mod swap;
#[cfg(test)]
mod tests;
mod trigonometric;

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use cranecl_ir::Element;

use self::exponential::coarse_power;
use self::inverse_trigonometric::Unit::{HalfTurns, Radians};
use self::inverse_trigonometric::{acos, asin, atan, atan2};
use self::logarithm::{half_logarithm, native_logarithm};
use crate::table::ErrorBound::{CorrectlyRounded, Described, Exact, Ulps};
use crate::table::{Builtin, ErrorBound, Pattern, Types};
use crate::template::Expr;

pub(crate) use exact::{fmax, fmin};
pub(crate) use logarithm::log2;
pub use swap::Watched;

pub(crate) const TABLES: &[&[Builtin]] = &[EXACT, APPROXIMATE, HALF_PRECISION, NATIVE];

type Unary = for<'b> fn(Expr<'b>) -> Expr<'b>;
type Binary = for<'b> fn(Expr<'b>, Expr<'b>) -> Expr<'b>;

const FLOATS: Types = Types::FLOATS;
const WITH_INTS: &[Pattern] = &[Pattern::T, Pattern::INT_N];
const STORES_INTS: &[Pattern] = &[Pattern::T, Pattern::INT_N.out()];

const EXACT: &[Builtin] = &[
    Builtin::lanewise1("fabs", FLOATS, |x| x.abs()).bound(Exact),
    Builtin::lanewise2("copysign", FLOATS, |x, y| x.copysign(y)).bound(Exact),
    Builtin::lanewise2("nextafter", FLOATS, exact::nextafter).bound(Exact),
    Builtin::lanewise1("nan", FLOATS, exact::nan).params(&[Pattern::UNSIGNED]).bound(Exact),
    Builtin::lanewise3("fma", FLOATS, exact::fma).bound(CorrectlyRounded),
    Builtin::lanewise3("mad", FLOATS, exact::mad).half_in_float().bound(Described(
        "as fma where the processor has it, else a multiplication and an addition",
    )),
    unary("sqrt", |x| x.sqrt(), CorrectlyRounded),
    unary("ceil", |x| x.ceil(), Exact),
    unary("floor", |x| x.floor(), Exact),
    unary("trunc", |x| x.trunc(), Exact),
    unary("rint", |x| x.round_even(), Exact),
    unary("round", exact::round, Exact),
    unary("logb", exact::logb, Exact),
    unary("ilogb", exact::ilogb, Exact).returns(Pattern::INT_N),
    binary("fmin", exact::fmin, Exact),
    binary("fmin", exact::fmin, Exact).params(&[Pattern::T, Pattern::SCALAR]).vectors_only(),
    binary("fmax", exact::fmax, Exact),
    binary("fmax", exact::fmax, Exact).params(&[Pattern::T, Pattern::SCALAR]).vectors_only(),
    binary("minmag", exact::minmag, Exact),
    binary("maxmag", exact::maxmag, Exact),
    binary("fdim", exact::fdim, CorrectlyRounded),
    binary("ldexp", exact::ldexp, CorrectlyRounded).params(WITH_INTS),
    binary("ldexp", exact::ldexp, CorrectlyRounded)
        .params(&[Pattern::T, Pattern::INT])
        .vectors_only(),
    binary("fmod", remainder::fmod, Exact).outlined(),
    binary("remainder", remainder::remainder, Exact).outlined(),
    Builtin::pair1("fract", FLOATS, exact::fract).bound(CorrectlyRounded),
    Builtin::pair1("modf", FLOATS, exact::modf).half_in_float().bound(Exact),
    Builtin::pair1("frexp", FLOATS, exact::frexp).params(STORES_INTS).half_in_float().bound(Exact),
    Builtin::pair2("remquo", FLOATS, remainder::remquo)
        .params(&[Pattern::T, Pattern::T, Pattern::INT_N.out()])
        .half_in_float()
        .outlined()
        .bound(Exact),
];

const APPROXIMATE: &[Builtin] = &[
    unary("rsqrt", power::rsqrt, ulps(1.0, 2.0)).outlined(),
    unary("cbrt", power::cbrt, ulps(2.0, 2.0)).outlined(),
    binary("hypot", power::hypot, ulps(2.0, 4.0)).outlined(),
    // These two look at a constant exponent before they make a call.
    binary("pow", power::pow, ulps(4.0, 16.0)),
    binary("pown", power::pown, ulps(4.0, 16.0)).params(WITH_INTS),
    binary("powr", power::powr, ulps(4.0, 16.0)).outlined(),
    binary("rootn", power::rootn, ulps(4.0, 16.0)).params(WITH_INTS).outlined(),
    unary("exp", exponential::exp, ulps(2.0, 3.0)).outlined(),
    unary("exp2", exponential::exp2, ulps(2.0, 3.0)).outlined(),
    unary("exp10", exponential::exp10, ulps(2.0, 3.0)).outlined(),
    unary("expm1", exponential::expm1, ulps(2.0, 3.0)).outlined(),
    unary("sinh", exponential::sinh, ulps(2.0, 4.0)).outlined(),
    unary("cosh", exponential::cosh, ulps(2.0, 4.0)).outlined(),
    unary("tanh", exponential::tanh, ulps(2.0, 5.0)).outlined(),
    unary("log", logarithm::log, ulps(2.0, 3.0)).outlined(),
    unary("log2", logarithm::log2, ulps(2.0, 3.0)).outlined(),
    unary("log10", logarithm::log10, ulps(2.0, 3.0)).outlined(),
    unary("log1p", logarithm::log1p, ulps(2.0, 2.0)).outlined(),
    unary("asinh", logarithm::asinh, ulps(2.0, 4.0)).outlined(),
    unary("acosh", logarithm::acosh, ulps(2.0, 4.0)).outlined(),
    unary("atanh", logarithm::atanh, ulps(2.0, 5.0)).outlined(),
    unary("sin", trigonometric::sin, ulps(2.0, 4.0)).outlined(),
    unary("cos", trigonometric::cos, ulps(2.0, 4.0)).outlined(),
    unary("tan", trigonometric::tan, ulps(2.5, 5.0)).outlined(),
    unary("sinpi", trigonometric::sinpi, ulps(2.0, 4.0)).outlined(),
    unary("cospi", trigonometric::cospi, ulps(2.0, 4.0)).outlined(),
    unary("tanpi", trigonometric::tanpi, ulps(2.0, 6.0)).outlined(),
    Builtin::pair1("sincos", FLOATS, trigonometric::sincos)
        .half_in_float()
        .outlined()
        .bound(ulps(2.0, 4.0)),
    unary("asin", |x| asin(x, Radians), ulps(2.0, 4.0)).outlined(),
    unary("acos", |x| acos(x, Radians), ulps(2.0, 4.0)).outlined(),
    unary("atan", |x| atan(x, Radians), ulps(2.0, 5.0)).outlined(),
    binary("atan2", |y, x| atan2(y, x, Radians), ulps(2.0, 6.0)).outlined(),
    unary("asinpi", |x| asin(x, HalfTurns), ulps(2.0, 5.0)).outlined(),
    unary("acospi", |x| acos(x, HalfTurns), ulps(2.0, 5.0)).outlined(),
    unary("atanpi", |x| atan(x, HalfTurns), ulps(2.0, 5.0)).outlined(),
    binary("atan2pi", |y, x| atan2(y, x, HalfTurns), ulps(2.0, 6.0)).outlined(),
    unary("erf", special::erf, ulps(4.0, 16.0)).outlined(),
    unary("erfc", special::erfc, ulps(4.0, 16.0)).outlined(),
    unary("tgamma", special::tgamma, ulps(4.0, 16.0)).outlined(),
    unary("lgamma", special::lgamma, LOG_GAMMA_BOUND).outlined(),
    Builtin::pair1("lgamma_r", FLOATS, special::lgamma_r)
        .params(STORES_INTS)
        .half_in_float()
        .outlined()
        .bound(LOG_GAMMA_BOUND),
];

const LOG_GAMMA_BOUND: ErrorBound =
    Described("16 ULP; for x < 0, 16 ULP of the result or of 32, whichever is larger");

const HALF_PRECISION: &[Builtin] = {
    const BOUND: ErrorBound = Described("8192 ULP");
    const POWER: ErrorBound = Described("8192 ULP; a subnormal result is 0");
    &[
        float1("half_sin", trigonometric::half_sin, BOUND),
        float1("half_cos", trigonometric::half_cos, BOUND),
        float1("half_tan", trigonometric::half_tan, BOUND),
        float1("half_exp", |x| coarse_power(x, LOG2_E), POWER),
        float1("half_exp2", |x| coarse_power(x, 1.0), POWER),
        float1("half_exp10", |x| coarse_power(x, LOG2_10), POWER),
        float1("half_log", |x| half_logarithm(x, LN_2), BOUND).outlined(),
        float1("half_log2", |x| half_logarithm(x, 1.0), BOUND).outlined(),
        float1("half_log10", |x| half_logarithm(x, LOG10_2), BOUND).outlined(),
        float2("half_powr", power::half_powr, POWER).outlined(),
        float1("half_rsqrt", power::half_rsqrt, BOUND).outlined(),
        float1("half_sqrt", |x| x.sqrt(), ONE_INSTRUCTION),
        float1("half_recip", |x| 1.0 / x, ONE_INSTRUCTION),
        float2("half_divide", |x, y| x / y, ONE_INSTRUCTION),
    ]
};

const NATIVE: &[Builtin] = {
    const WAVE: ErrorBound = Described("2^-21 absolute for |x| <= 10000");
    const POWER: ErrorBound = Described("2^-20 relative for a result from 2^-126 to 2^127");
    const LOGARITHM: ErrorBound = Described("2^-19 relative");
    const TANGENT: ErrorBound = Described("2^-19 relative for |x| <= 1.5");
    const POWR: ErrorBound = Described("2^-18 relative for |y| <= 4 and x from 2^-8 to 2^8");
    &[
        float1("native_sin", trigonometric::native_sin, WAVE),
        float1("native_cos", trigonometric::native_cos, WAVE),
        float1("native_tan", trigonometric::native_tan, TANGENT),
        float1("native_exp", exponential::native_exp, POWER),
        float1("native_exp2", exponential::native_exp2, POWER),
        float1("native_exp10", exponential::native_exp10, POWER),
        float1("native_log", |x| native_logarithm(x, LN_2), LOGARITHM).outlined(),
        float1("native_log2", |x| native_logarithm(x, 1.0), LOGARITHM).outlined(),
        float1("native_log10", |x| native_logarithm(x, LOG10_2), LOGARITHM).outlined(),
        float2("native_powr", power::native_powr, POWR).outlined(),
        float1("native_rsqrt", power::native_rsqrt, Described("2^-20 relative")).outlined(),
        float1("native_sqrt", |x| x.sqrt(), ONE_INSTRUCTION),
        float1("native_recip", |x| 1.0 / x, ONE_INSTRUCTION),
        float2("native_divide", |x, y| x / y, ONE_INSTRUCTION),
    ]
};

const ONE_INSTRUCTION: ErrorBound =
    Described("correctly rounded: the precise form is one instruction");

/// Whether the looser limits of relaxed math apply, which the specification gives for `float` only.
fn is_relaxed(x: Expr<'_>) -> bool {
    x.emitter().options().relaxed_math && x.element() == Element::Float
}

const fn unary(name: &'static str, template: Unary, bound: ErrorBound) -> Builtin {
    Builtin::lanewise1(name, FLOATS, template).half_in_float().bound(bound)
}

const fn binary(name: &'static str, template: Binary, bound: ErrorBound) -> Builtin {
    Builtin::lanewise2(name, FLOATS, template).half_in_float().bound(bound)
}

const fn float1(name: &'static str, template: Unary, bound: ErrorBound) -> Builtin {
    Builtin::lanewise1(name, Types::FLOAT, template).bound(bound)
}

const fn float2(name: &'static str, template: Binary, bound: ErrorBound) -> Builtin {
    Builtin::lanewise2(name, Types::FLOAT, template).bound(bound)
}

const fn ulps(half: f32, float_and_double: f32) -> ErrorBound {
    Ulps { half, float: float_and_double, double: float_and_double }
}
