//! One form of a function in one type: how it is called, and what it has to meet.

use std::f64::consts::PI;
use std::fmt;

use crate::catalogue::Plain;
use crate::format::power_of_two;
use crate::{Arguments, Column, Format, Function};

/// The forms of a function, which trade accuracy for speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    /// The plain name.
    Precise,
    /// The plain name under `-cl-unsafe-math-optimizations`.
    Relaxed,
    /// The `half_` prefix.
    Half,
    /// The `native_` prefix.
    Native,
}

/// What is measured.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    /// The mathematical function.
    pub function: &'static Function,
    /// Its form.
    pub grade: Grade,
    /// The type of its arguments.
    pub format: Format,
    pub(crate) limit: Limit,
    /// The magnitudes of the first argument that the limit holds for, if not for every input.
    domain: Option<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Limit {
    Nearest,
    Ulps(f64),
    /// So many ULPs, which for a negative argument are at least those of [`LOG_GAMMA_FLOOR`].
    LogGamma(f64),
    /// A power of two.
    Absolute(i32),
    /// A power of two.
    Relative(i32),
}

/// For a negative argument `lgamma` is a difference of terms up to this size, and passes zero.
const LOG_GAMMA_FLOOR: f64 = 32.0;

impl Grade {
    /// From the most accurate to the least.
    pub const ALL: [Self; 4] = [Self::Precise, Self::Relaxed, Self::Half, Self::Native];

    /// The word for it in reports.
    pub fn name(self) -> &'static str {
        ["precise", "relaxed", "half_", "native_"][self as usize]
    }
}

impl Subject {
    /// This form of the function, if the type has it and it is not just the precise one.
    pub fn new(function: &'static Function, grade: Grade, format: Format) -> Option<Self> {
        let name = function.family();
        let (limit, domain) = match grade {
            Grade::Precise => (precise_limit(function, format), None),
            _ if format != Format::Float => return None,
            Grade::Relaxed => relaxed_limit(name)?,
            Grade::Half => half_limit(name)?,
            Grade::Native => native_limit(name)?,
        };
        Some(Self { function, grade, format, limit, domain })
    }

    /// Every form of a function in a type.
    pub fn forms(function: &'static Function, format: Format) -> impl Iterator<Item = Self> {
        Grade::ALL.into_iter().filter_map(move |grade| Self::new(function, grade, format))
    }

    /// The builtin that is called, unless it is the division operator.
    pub fn builtin(&self) -> Option<String> {
        let family = self.function.family();
        match self.grade {
            Grade::Half | Grade::Native => Some(format!("{}{family}", self.grade.name())),
            _ => (!matches!(family, "recip" | "divide")).then(|| family.to_owned()),
        }
    }

    /// The build options that select this form.
    pub fn options(&self) -> &'static str {
        if self.grade == Grade::Relaxed { "-cl-unsafe-math-optimizations" } else { "" }
    }

    /// The types of the numbers that it takes.
    pub fn params(&self) -> Vec<Column> {
        self.function.params.matches(char::is_lowercase).map(|param| self.column(param)).collect()
    }

    /// What its pointer parameter points to.
    pub fn pointee(&self) -> Option<Column> {
        self.function.params.matches(char::is_uppercase).map(|param| self.column(param)).next()
    }

    /// Whether the number to measure is the one that is stored through the pointer.
    pub fn is_stored(&self) -> bool {
        self.function.name.contains('.')
    }

    /// The type of the number to measure.
    pub fn result(&self) -> Column {
        if self.function.gives_int { Column::Int } else { Column::Real(self.format) }
    }

    /// An OpenCL C function, `subject`, from the parameters to the number to measure.
    pub fn definition(&self) -> String {
        self.definition_calling(self.builtin())
    }

    /// The same with any callee, or with the division operator.
    pub fn definition_calling(&self, callee: Option<String>) -> String {
        let names = &["x", "y", "z"][..self.function.arity()];
        let declare = |(column, name): (&Column, _)| format!("{} {name}", column.name());
        let params: Vec<String> = self.params().iter().zip(names).map(declare).collect();
        let arguments = names.join(", ");
        let body = match (callee, self.pointee()) {
            (None, _) => format!("return {};", if names.len() == 1 { "1 / x" } else { "x / y" }),
            (Some(name), None) => format!("return {name}({arguments});"),
            (Some(name), Some(pointee)) => {
                let (pointee, call) = (pointee.name(), format!("{name}({arguments}, &stored)"));
                if self.is_stored() {
                    format!("{pointee} stored; {call}; return stored;")
                } else {
                    format!("{pointee} stored; return {call};")
                }
            }
        };
        format!(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n\
             #pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\
             {} subject({}) {{ {body} }}\n",
            self.result().name(),
            params.join(", ")
        )
    }

    /// A program whose kernel, `apply`, takes a buffer for each parameter and one for the results.
    pub fn source(&self) -> String {
        self.definition() + &self.kernel()
    }

    /// That kernel alone.
    pub fn kernel(&self) -> String {
        let (mut buffers, mut elements) = (String::new(), Vec::new());
        for (index, column) in self.params().iter().enumerate() {
            buffers += &format!("global const {} *in{index}, ", column.name());
            elements.push(format!("in{index}[i]"));
        }
        format!(
            "kernel void apply({buffers}global {} *out) {{\n\
             size_t i = get_global_id(0); out[i] = subject({}); }}\n",
            self.result().name(),
            elements.join(", ")
        )
    }

    /// The limit in a few characters.
    pub fn limit(&self) -> String {
        match self.limit {
            Limit::Nearest => "nearest".to_owned(),
            Limit::Ulps(ulps) | Limit::LogGamma(ulps) => ulps.to_string(),
            Limit::Absolute(exponent) => format!("2^{exponent} abs"),
            Limit::Relative(exponent) => format!("2^{exponent} rel"),
        }
    }

    /// The arguments as they would stand in a call.
    pub fn show(&self, arguments: Arguments) -> String {
        let shown: Vec<_> = self.params().iter().zip(arguments).map(|(c, x)| c.show(x)).collect();
        shown.join(", ")
    }

    /// Whether the limit holds for these arguments.
    pub fn promises(&self, [x, y, _]: Arguments) -> bool {
        let Some((least, most)) = self.domain else { return true };
        let is_special = |x: f64| x == 0.0 || !x.is_finite();
        let is_inside = (least..=most).contains(&x.abs());
        match (self.grade, self.function.name) {
            // The specification lets a `half_` function flush a subnormal result.
            (Grade::Half, "exp" | "exp2" | "exp10" | "powr") => {
                let result = self.plain([x, y, 0.0]);
                result == 0.0 || result.is_nan() || result >= 1.001 * f64::from(f32::MIN_POSITIVE)
            }
            (Grade::Native, "powr") => {
                (is_inside && y.abs() <= 4.0) || is_special(x) || is_special(y) || x < 0.0
            }
            (Grade::Half | Grade::Native, _) => is_inside || is_special(x),
            _ => is_inside,
        }
    }

    pub(crate) fn plain(&self, arguments: Arguments) -> f64 {
        match self.function.plain {
            Plain::Unary(plain) => plain(arguments[0]),
            Plain::Binary(plain) => plain(arguments[0], arguments[1]),
            Plain::General(plain) => plain(arguments, self.format),
        }
    }

    /// The size of an ULP where the true value is `expected`.
    #[inline]
    pub(crate) fn unit(&self, x: f64, expected: f64) -> f64 {
        match self.limit {
            _ if self.function.gives_int => 1.0,
            Limit::LogGamma(_) if x < 0.0 && self.format == Format::Double => {
                self.format.ulp(expected.abs().max(LOG_GAMMA_FLOOR))
            }
            _ => self.format.ulp(expected),
        }
    }

    /// The largest error that is within the limit, in ULPs of size `unit`.
    pub(crate) fn allowance(&self, expected: f64, unit: f64) -> f64 {
        match self.limit {
            Limit::Nearest => 0.5,
            Limit::Ulps(ulps) | Limit::LogGamma(ulps) => ulps,
            Limit::Absolute(exponent) => power_of_two(exponent) / unit,
            Limit::Relative(exponent) => (power_of_two(exponent) * expected.abs() / unit).max(1.0),
        }
    }

    fn column(&self, letter: &str) -> Column {
        if letter.eq_ignore_ascii_case("n") { Column::Int } else { Column::Real(self.format) }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.format.name(), self.grade.name(), self.function.name)
    }
}

type Promise = (Limit, Option<(f64, f64)>);

fn precise_limit(function: &Function, format: Format) -> Limit {
    let Some((half, others)) = function.limits else { return Limit::Nearest };
    let ulps = if format == Format::Half { half } else { others };
    if function.name.starts_with("lgamma") { Limit::LogGamma(ulps) } else { Limit::Ulps(ulps) }
}

fn relaxed_limit(name: &str) -> Option<Promise> {
    Some(match name {
        "sin" | "cos" | "sincos" => (Limit::Absolute(-11), Some((0.0, PI))),
        "asin" | "acos" | "atan" => (Limit::Ulps(4096.0), None),
        "asinpi" | "acospi" | "atanpi" | "atan2" | "atan2pi" | "powr" => {
            (Limit::Ulps(8192.0), None)
        }
        _ => return None,
    })
}

fn half_limit(name: &str) -> Option<Promise> {
    let domain = match name {
        "sin" | "cos" | "tan" => Some((0.0, 65536.0)),
        "exp" | "exp2" | "exp10" | "powr" => Some((0.0, f64::INFINITY)),
        _ => native_limit(name).map(|_| None)?,
    };
    Some((Limit::Ulps(8192.0), domain))
}

/// The specification leaves these to the implementation. They are what the manual promises.
fn native_limit(name: &str) -> Option<Promise> {
    Some(match name {
        "sin" | "cos" => (Limit::Absolute(-21), Some((0.0, 10000.0))),
        "tan" => (Limit::Relative(-19), Some((0.0, 1.5))),
        "exp" => (Limit::Relative(-20), Some((0.0, 87.0))),
        "exp2" => (Limit::Relative(-20), Some((0.0, 126.0))),
        "exp10" => (Limit::Relative(-20), Some((0.0, 37.0))),
        "log" | "log2" | "log10" => (Limit::Relative(-19), None),
        "rsqrt" => (Limit::Relative(-20), None),
        "powr" => (Limit::Relative(-18), Some((power_of_two(-8), power_of_two(8)))),
        "sqrt" | "recip" | "divide" => (Limit::Nearest, None),
        _ => return None,
    })
}
