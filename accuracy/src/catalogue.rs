//! Every math function: its parameters, its references, and the specification's limits.

use std::ops::Range;

use crate::format::power_of_two;
use crate::reference::extended::{
    self as wide, circle, circle_pi, ln_2, ln_10, pi, power, tangent,
};
use crate::reference::{Wide, plain};
use crate::{Arguments, Format, Grade, Subject};

/// A math function, or one of the two results of a function that stores through a pointer.
#[derive(Debug)]
pub struct Function {
    /// The builtin's name, then after a dot the name of the pointer if this is what it stores.
    pub name: &'static str,
    /// Where programs usually call it, and its `native_` form is meant to work.
    pub usual_range: Range<f64>,
    /// A letter for each parameter: `x` for a float and `n` for an `int`, in capitals for a pointer.
    pub(crate) params: &'static str,
    pub(crate) gives_int: bool,
    pub(crate) plain: Plain,
    pub(crate) extended: Option<fn(f64, f64) -> Wide>,
    /// In ULPs for `half`, and for the other types. `None` if only the nearest number will do.
    pub(crate) limits: Option<(f64, f64)>,
    pub(crate) shape: Shape,
}

/// A reference in `f64`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Plain {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    General(fn(Arguments, Format) -> f64),
}

/// How a sweep may find the reference on a run of adjacent floats.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// Within a binade it is smooth, but for the magnitudes in this range.
    SmoothOutside(Range<f64>),
    /// It is smooth for positive arguments, and for negative ones outside this range of magnitudes.
    Poles(Range<f64>),
    /// It is smooth for small angles, and this function of the sine and cosine for all.
    Circular(Circular),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Circular {
    Sin,
    Cos,
    Tan,
}

const STEPS: Shape = Shape::SmoothOutside(0.5..power_of_two(24));
const WAVES: Shape = Shape::SmoothOutside(64.0..power_of_two(24));
const POLES: Shape = Shape::Poles(64.0..power_of_two(24));
const BINADES: Shape = Shape::SmoothOutside(0.0..power_of_two(-126));
const POSITIVE: Range<f64> = 0.01..100.0;
const UNIT: Range<f64> = -1.0..1.0;
const PI: f64 = std::f64::consts::PI;

/// All of them, in the order of reports.
#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    unary("sin", libm::sin).within(2.0, 4.0, |x, _| circle(x).0).circular(Circular::Sin),
    unary("cos", libm::cos).within(2.0, 4.0, |x, _| circle(x).1).circular(Circular::Cos),
    unary("tan", libm::tan).within(2.5, 5.0, |x, _| tangent(circle(x))).circular(Circular::Tan).on(-1.5..1.5),
    unary("sincos", libm::sin).within(2.0, 4.0, |x, _| circle(x).0).circular(Circular::Sin).takes("xX"),
    unary("sincos.cosval", libm::cos).within(2.0, 4.0, |x, _| circle(x).1).circular(Circular::Cos).takes("xX"),
    unary("sinpi", plain::sinpi).within(2.0, 4.0, |x, _| circle_pi(x).0).shaped(WAVES),
    unary("cospi", plain::cospi).within(2.0, 4.0, |x, _| circle_pi(x).1).shaped(WAVES),
    unary("tanpi", plain::tanpi).within(2.0, 6.0, |x, _| tangent(circle_pi(x))).shaped(WAVES),
    unary("asin", libm::asin).within(2.0, 4.0, |x, _| wide::asin(x.into())).on(UNIT),
    unary("acos", libm::acos).within(2.0, 4.0, |x, _| wide::acos(x.into())).on(UNIT),
    unary("atan", libm::atan).within(2.0, 5.0, |x, _| angle(x, 1.0)),
    binary("atan2", libm::atan2).within(2.0, 6.0, angle),
    unary("asinpi", |x| libm::asin(x) / PI).within(2.0, 5.0, |x, _| wide::asin(x.into()) / pi()).on(UNIT),
    unary("acospi", |x| libm::acos(x) / PI).within(2.0, 5.0, |x, _| wide::acos(x.into()) / pi()).on(UNIT),
    unary("atanpi", |x| libm::atan(x) / PI).within(2.0, 5.0, |x, _| angle(x, 1.0) / pi()),
    binary("atan2pi", |y, x| libm::atan2(y, x) / PI).within(2.0, 6.0, |y, x| angle(y, x) / pi()),
    unary("exp", libm::exp).within(2.0, 3.0, |x, _| wide::exp(x.into())),
    unary("exp2", libm::exp2).within(2.0, 3.0, |x, _| wide::exp(ln_2() * x)),
    unary("exp10", libm::exp10).within(2.0, 3.0, |x, _| wide::exp(ln_10() * x)).on(-4.0..4.0),
    unary("expm1", libm::expm1).within(2.0, 3.0, |x, _| wide::expm1(x.into())).on(-4.0..4.0),
    unary("log", libm::log).within(2.0, 3.0, |x, _| wide::log(x.into())).on(POSITIVE),
    unary("log2", libm::log2).within(2.0, 3.0, |x, _| wide::log(x.into()) / ln_2()).on(POSITIVE),
    unary("log10", libm::log10).within(2.0, 3.0, |x, _| wide::log(x.into()) / ln_10()).on(POSITIVE),
    unary("log1p", libm::log1p).within(2.0, 2.0, |x, _| wide::log1p(x.into())).on(-0.99..4.0),
    unary("sinh", libm::sinh).within(2.0, 4.0, |x, _| wide::sinh(x.into())),
    unary("cosh", libm::cosh).within(2.0, 4.0, |x, _| wide::cosh(x.into())),
    unary("tanh", libm::tanh).within(2.0, 5.0, |x, _| wide::tanh(x)).on(-5.0..5.0),
    unary("asinh", libm::asinh).within(2.0, 4.0, |x, _| wide::asinh(x)),
    unary("acosh", acosh).within(2.0, 4.0, |x, _| wide::acosh(x.into())).on(1.0..10.0),
    unary("atanh", libm::atanh).within(2.0, 5.0, |x, _| wide::atanh(x.into())).on(UNIT),
    binary("pow", libm::pow).within(4.0, 16.0, |x, y| power(x, y.into(), y)).on(0.1..4.0),
    binary("powr", plain::powr).within(4.0, 16.0, |x, y| power(x, y.into(), y)).on(0.1..4.0),
    binary("pown", libm::pow).within(4.0, 16.0, |x, n| power(x, n.into(), n)).on(0.1..4.0).takes("xn"),
    binary("rootn", plain::rootn).within(4.0, 16.0, |x, n| power(x, Wide::ONE / n, n)).on(POSITIVE).takes("xn"),
    unary("sqrt", f64::sqrt).on(POSITIVE),
    unary("rsqrt", |x| 1.0 / x.sqrt()).within(1.0, 2.0, |x, _| Wide::from(x).sqrt().recip()).on(POSITIVE),
    unary("cbrt", libm::cbrt).within(2.0, 2.0, |x, _| power(x, Wide::ONE / 3.0, 3.0)).on(-100.0..100.0),
    binary("hypot", libm::hypot).within(2.0, 4.0, |x, y| (Wide::from(x) * x + Wide::from(y) * y).sqrt()),
    unary("recip", |x| 1.0 / x).on(POSITIVE),
    binary("divide", |x, y| x / y),
    unary("erf", libm::erf).within(4.0, 16.0, |x, _| wide::erf(x)).on(-4.0..4.0),
    unary("erfc", libm::erfc).within(4.0, 16.0, |x, _| wide::erfc(x)).on(-2.0..9.0),
    unary("tgamma", libm::tgamma).within(4.0, 16.0, |x, _| wide::tgamma(x)).shaped(POLES),
    // The specification sets no limit; this one is the project's.
    unary("lgamma", libm::lgamma).within(4.0, 16.0, |x, _| wide::lgamma(x)).shaped(POLES).on(0.01..20.0),
    unary("lgamma_r", libm::lgamma).within(4.0, 16.0, |x, _| wide::lgamma(x)).shaped(POLES).on(0.01..20.0).takes("xN"),
    unary("lgamma_r.signp", plain::gamma_sign).shaped(Shape::Poles(0.5..power_of_two(24))).takes("xN").gives_int(),
    unary("fabs", f64::abs),
    unary("ceil", libm::ceil).shaped(STEPS),
    unary("floor", libm::floor).shaped(STEPS),
    unary("trunc", libm::trunc).shaped(STEPS),
    unary("rint", libm::rint).shaped(STEPS),
    unary("round", libm::round).shaped(STEPS),
    general("fract", "xX", |[x, ..], format| plain::fract(x, format)).shaped(STEPS),
    unary("fract.iptr", libm::floor).shaped(STEPS).takes("xX"),
    unary("modf", |x| libm::modf(x).0).shaped(STEPS).takes("xX"),
    unary("modf.iptr", libm::trunc).shaped(STEPS).takes("xX"),
    unary("frexp", |x| libm::frexp(x).0).shaped(BINADES).takes("xN"),
    unary("frexp.exp", |x| libm::frexp(x).1.into()).shaped(BINADES).takes("xN").gives_int(),
    unary("ilogb", plain::ilogb).shaped(BINADES).gives_int(),
    unary("logb", plain::logb).shaped(BINADES),
    binary("ldexp", |x, n| libm::scalbn(x, n as i32)).takes("xn"),
    binary("copysign", f64::copysign),
    binary("fdim", libm::fdim),
    binary("fmin", plain::fmin),
    binary("fmax", plain::fmax),
    binary("minmag", plain::minmag),
    binary("maxmag", plain::maxmag),
    general("nextafter", "xx", |[x, y, _], format| plain::nextafter(x, y, format)),
    binary("fmod", libm::fmod),
    binary("remainder", libm::remainder),
    binary("remquo", libm::remainder).takes("xxN"),
    binary("remquo.quo", plain::remquo_quotient).takes("xxN").gives_int(),
    general("fma", "xxx", fma),
];

impl Function {
    /// The function with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    /// The name without that of a pointer.
    pub fn family(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(family, _)| family)
    }

    /// Whether there is a `native_` builtin for it.
    pub fn has_native_form(&'static self) -> bool {
        Subject::new(self, Grade::Native, Format::Float).is_some()
    }

    /// How many numbers it takes.
    pub fn arity(&self) -> usize {
        self.params.bytes().filter(u8::is_ascii_lowercase).count()
    }

    const fn within(self, half: f64, others: f64, extended: fn(f64, f64) -> Wide) -> Self {
        Self { limits: Some((half, others)), extended: Some(extended), ..self }
    }

    const fn on(self, usual_range: Range<f64>) -> Self {
        Self { usual_range, ..self }
    }

    const fn takes(self, params: &'static str) -> Self {
        Self { params, ..self }
    }

    const fn gives_int(self) -> Self {
        Self { gives_int: true, ..self }
    }

    const fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    const fn circular(self, circular: Circular) -> Self {
        self.shaped(Shape::Circular(circular))
    }
}

const fn unary(name: &'static str, plain: fn(f64) -> f64) -> Function {
    exact(name, "x", Plain::Unary(plain))
}

const fn binary(name: &'static str, plain: fn(f64, f64) -> f64) -> Function {
    exact(name, "xx", Plain::Binary(plain))
}

const fn general(
    name: &'static str,
    params: &'static str,
    plain: fn(Arguments, Format) -> f64,
) -> Function {
    exact(name, params, Plain::General(plain))
}

const fn exact(name: &'static str, params: &'static str, plain: Plain) -> Function {
    Function {
        name,
        usual_range: -10.0..10.0,
        params,
        gives_int: false,
        plain,
        extended: None,
        limits: None,
        shape: Shape::SmoothOutside(0.0..0.0),
    }
}

fn angle(y: f64, x: f64) -> Wide {
    wide::atan2(y.into(), x.into())
}

fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

fn fma([a, b, c]: Arguments, format: Format) -> f64 {
    match format {
        // Rounding to `f64` first could make a false tie.
        Format::Float => libm::fmaf(a as f32, b as f32, c as f32).into(),
        _ => libm::fma(a, b, c),
    }
}
