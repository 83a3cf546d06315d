//! An entry of the signature table: a name, the overloads that it stands for, and their template.

mod pattern;

use std::fmt;

pub use pattern::{ElementRule, Pattern, READABLE, Target, Types, WRITABLE};

use crate::call::Call;
use crate::template::{Cond, Expr, Exprs};

/// Every component count, 1 standing for a scalar.
pub const ALL_COUNTS: &[u8] = &[1, 2, 3, 4, 8, 16];

/// The overloads of one name that share a template. Several entries may have the same name.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    pub(crate) name: &'static str,
    pub(crate) types: Types,
    pub(crate) counts: &'static [u8],
    pub(crate) result: Pattern,
    pub(crate) params: &'static [Pattern],
    pub(crate) body: Body,
    pub(crate) is_outlined: bool,
    pub(crate) is_half_in_float: bool,
    pub(crate) bound: Option<ErrorBound>,
    pub(crate) since: u16,
}

/// A template. All but `Whole` are written for one component, and see a scalar argument in each.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Body {
    Lanewise1(for<'b> fn(Expr<'b>) -> Expr<'b>),
    Lanewise2(for<'b> fn(Expr<'b>, Expr<'b>) -> Expr<'b>),
    Lanewise3(for<'b> fn(Expr<'b>, Expr<'b>, Expr<'b>) -> Expr<'b>),
    Lanewise4(for<'b> fn(Expr<'b>, Expr<'b>, Expr<'b>, Expr<'b>) -> Expr<'b>),
    Pair1(for<'b> fn(Expr<'b>) -> (Expr<'b>, Expr<'b>)),
    Pair2(for<'b> fn(Expr<'b>, Expr<'b>) -> (Expr<'b>, Expr<'b>)),
    Test1(for<'b> fn(Expr<'b>) -> Cond<'b>),
    Test2(for<'b> fn(Expr<'b>, Expr<'b>) -> Cond<'b>),
    Whole(WholeTemplate),
}

/// A template that sees the whole call, and gives each component of the result.
pub type WholeTemplate = for<'b> fn(&Call<'b>) -> Exprs<'b>;

/// How far a floating-point result may lie from the true one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorBound {
    /// Not at all.
    Exact,
    /// It is the nearest number of its type.
    CorrectlyRounded,
    /// So many units in the last place, for each type.
    #[allow(missing_docs, reason = "each is the OpenCL C type of that name")]
    Ulps { half: f32, float: f32, double: f32 },
    /// A bound that needs words, such as one that holds over a range.
    Described(&'static str),
}

const T: Pattern = Pattern::T;

impl Builtin {
    const fn new(name: &'static str, types: Types, params: &'static [Pattern], body: Body) -> Self {
        Self {
            name,
            types,
            counts: ALL_COUNTS,
            result: T,
            params,
            body,
            is_outlined: false,
            is_half_in_float: false,
            bound: None,
            since: 100,
        }
    }

    /// `Tn name(Tn)`.
    pub const fn lanewise1(
        name: &'static str,
        types: Types,
        body: for<'b> fn(Expr<'b>) -> Expr<'b>,
    ) -> Self {
        Self::new(name, types, &[T], Body::Lanewise1(body))
    }

    /// `Tn name(Tn, Tn)`.
    pub const fn lanewise2(
        name: &'static str,
        types: Types,
        body: for<'b> fn(Expr<'b>, Expr<'b>) -> Expr<'b>,
    ) -> Self {
        Self::new(name, types, &[T, T], Body::Lanewise2(body))
    }

    /// `Tn name(Tn, Tn, Tn)`.
    pub const fn lanewise3(
        name: &'static str,
        types: Types,
        body: for<'b> fn(Expr<'b>, Expr<'b>, Expr<'b>) -> Expr<'b>,
    ) -> Self {
        Self::new(name, types, &[T, T, T], Body::Lanewise3(body))
    }

    /// `Tn name(Tn, Tn, Tn, Tn)`.
    pub const fn lanewise4(
        name: &'static str,
        types: Types,
        body: for<'b> fn(Expr<'b>, Expr<'b>, Expr<'b>, Expr<'b>) -> Expr<'b>,
    ) -> Self {
        Self::new(name, types, &[T, T, T, T], Body::Lanewise4(body))
    }

    /// `Tn name(Tn, Tn *)`. The template gives the result and what is stored.
    pub const fn pair1(
        name: &'static str,
        types: Types,
        body: for<'b> fn(Expr<'b>) -> (Expr<'b>, Expr<'b>),
    ) -> Self {
        Self::new(name, types, const { &[T, T.out()] }, Body::Pair1(body))
    }

    /// `Tn name(Tn, Tn, Tn *)`. The template gives the result and what is stored.
    pub const fn pair2(
        name: &'static str,
        types: Types,
        body: for<'b> fn(Expr<'b>, Expr<'b>) -> (Expr<'b>, Expr<'b>),
    ) -> Self {
        Self::new(name, types, const { &[T, T, T.out()] }, Body::Pair2(body))
    }

    /// A test of one float, which is 1 for a scalar and -1 for a component when it holds.
    pub const fn test1(name: &'static str, body: for<'b> fn(Expr<'b>) -> Cond<'b>) -> Self {
        Self::new(name, Types::FLOATS, &[T], Body::Test1(body)).returns(Pattern::TRUTH)
    }

    /// As [`Self::test1`], of two floats.
    pub const fn test2(
        name: &'static str,
        body: for<'b> fn(Expr<'b>, Expr<'b>) -> Cond<'b>,
    ) -> Self {
        Self::new(name, Types::FLOATS, &[T, T], Body::Test2(body)).returns(Pattern::TRUTH)
    }

    /// A builtin whose template sees the whole call. It has one overload until [`Self::over`]
    /// gives it more.
    pub const fn whole(
        name: &'static str,
        result: Pattern,
        params: &'static [Pattern],
        body: WholeTemplate,
    ) -> Self {
        Self::new(name, Types::FLOAT, params, Body::Whole(body)).returns(result).counts(&[1])
    }

    /// Sets what `T` and `n` range over.
    pub const fn over(self, types: Types, counts: &'static [u8]) -> Self {
        Self { types, counts, ..self }
    }

    /// Sets what `n` ranges over.
    pub const fn counts(self, counts: &'static [u8]) -> Self {
        Self { counts, ..self }
    }

    /// Leaves out `n` = 1, for a form with a scalar parameter that another entry then covers.
    pub const fn vectors_only(self) -> Self {
        self.counts(ALL_COUNTS.split_at(1).1)
    }

    /// Sets the parameter types.
    pub const fn params(self, params: &'static [Pattern]) -> Self {
        Self { params, ..self }
    }

    /// Sets the result type.
    pub const fn returns(self, result: Pattern) -> Self {
        Self { result, ..self }
    }

    /// The same entry under another name.
    pub const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Makes a lanewise template one function for each element type, called for each component.
    pub const fn outlined(self) -> Self {
        Self { is_outlined: true, ..self }
    }

    /// Gives a lanewise template `float` in place of `half`, and rounds its results.
    pub const fn half_in_float(self) -> Self {
        Self { is_half_in_float: true, ..self }
    }

    /// Documents the error.
    pub const fn bound(self, bound: ErrorBound) -> Self {
        Self { bound: Some(bound), ..self }
    }

    /// Hides the entry before a language version, such as 200.
    pub const fn since(self, since: u16) -> Self {
        Self { since, ..self }
    }

    /// The declaration under `name`, followed by what its variables range over.
    pub(crate) fn signature(&self, name: &str) -> String {
        let element = <[_; 1]>::try_from(self.types.0).ok().map(|[only]| only);
        let n = <[_; 1]>::try_from(self.counts).ok().map(|[only]| only);
        let show = |pattern: &Pattern| pattern.display(element, n).to_string();
        let params: Vec<String> = self.params.iter().map(show).collect();
        let mut ranges = Vec::new();
        if element.is_none() {
            ranges.push(match self.types {
                Types::ALL => "T is any type".to_owned(),
                Types::INTEGERS => "T is any integer".to_owned(),
                types => format!("T is {}", alternatives(types.0.iter().map(|e| e.name()))),
            });
        }
        if n.is_none() && self.counts != ALL_COUNTS {
            ranges.push(format!("n is {}", alternatives(self.counts.iter())));
        }
        let joint = if ranges.is_empty() { "" } else { " where " };
        let (result, params, ranges) =
            (show(&self.result), params.join(", "), ranges.join(" and "));
        format!("{result} {name}({params}){joint}{ranges}")
    }
}

/// "a, b or c".
fn alternatives(items: impl Iterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    format!("{} or {last}", items.join(", "))
}

impl fmt::Display for ErrorBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exact => f.write_str("exact"),
            Self::CorrectlyRounded => f.write_str("correctly rounded"),
            Self::Ulps { half, float, double } if half == float && float == double => {
                write!(f, "{float} ULP")
            }
            Self::Ulps { half, float, double } => {
                write!(f, "{half} ULP (half), {float} (float), {double} (double)")
            }
            Self::Described(text) => f.write_str(text),
        }
    }
}
