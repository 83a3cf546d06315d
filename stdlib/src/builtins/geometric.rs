//! The geometric functions. Those on `half` work in `float`.

use cranecl_ir::Element;
use smallvec::smallvec;

use crate::Call;
use crate::table::{Builtin, ErrorBound, Pattern, Types, WholeTemplate};
use crate::template::{Cond, Expr, Exprs};

const T: Pattern = Pattern::T;
const SCALAR: Pattern = Pattern::SCALAR;

pub(super) const TABLE: &[Builtin] = &[
    entry("dot", SCALAR, &[T, T], "(2n - 1) ε times the largest component squared", |call| {
        narrow(call, [dot(&wide(call, 0), &wide(call, 1))])
    }),
    entry("cross", T, &[T, T], "3 ε times the largest component squared", cross).counts(&[3, 4]),
    entry("length", SCALAR, &[T], "0.25 + n / 2 ULP", |call| narrow(call, [length(wide(call, 0))])),
    entry("distance", SCALAR, &[T, T], "2.5 + 2n ULP", |call| {
        narrow(call, [length(difference(call))])
    }),
    entry("normalize", T, &[T], "2 + n ULP", |call| narrow(call, normalize(wide(call, 0)))),
    fast("fast_length", SCALAR, &[T], |call| smallvec![square(&call.vector(0)).sqrt()]),
    fast("fast_distance", SCALAR, &[T, T], |call| smallvec![square(&difference(call)).sqrt()]),
    fast("fast_normalize", T, &[T], |call| {
        let sum = square(&call.vector(0));
        divide_by_root(call.vector(0), sum.lt(f32::MIN_POSITIVE).select(1, sum))
    }),
];

const fn entry(
    name: &'static str,
    result: Pattern,
    params: &'static [Pattern],
    bound: &'static str,
    template: WholeTemplate,
) -> Builtin {
    Builtin::whole(name, result, params, template)
        .over(Types::FLOATS, &[1, 2, 3, 4])
        .bound(ErrorBound::Described(bound))
}

const fn fast(
    name: &'static str,
    result: Pattern,
    params: &'static [Pattern],
    template: WholeTemplate,
) -> Builtin {
    let bound = "as the precise form, while the sum of squares is a normal number";
    entry(name, result, params, bound, template).over(Types::FLOAT, &[1, 2, 3, 4])
}

fn wide<'b>(call: &Call<'b>, index: usize) -> Exprs<'b> {
    let widen = |x: Expr<'b>| if x.element() == Element::Half { x.cast(Element::Float) } else { x };
    call.vector(index).into_iter().map(widen).collect()
}

fn narrow<'b>(call: &Call<'b>, results: impl IntoIterator<Item = Expr<'b>>) -> Exprs<'b> {
    results.into_iter().map(|x| x.cast(call.result().0)).collect()
}

fn difference<'b>(call: &Call<'b>) -> Exprs<'b> {
    wide(call, 0).into_iter().zip(wide(call, 1)).map(|(x, y)| x - y).collect()
}

fn dot<'b>(x: &[Expr<'b>], y: &[Expr<'b>]) -> Expr<'b> {
    (1..x.len()).fold(x[0] * y[0], |sum, index| x[index].mad(y[index], sum))
}

fn square<'b>(x: &[Expr<'b>]) -> Expr<'b> {
    dot(x, x)
}

/// The products are not fused, so that parallel vectors give exactly zero.
fn cross<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (x, y) = (wide(call, 0), wide(call, 1));
    let minors = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| x[i] * y[j] - x[j] * y[i]);
    narrow(call, minors.into_iter().chain([x[0].constant(0)]).take(x.len()))
}

fn length(x: Exprs<'_>) -> Expr<'_> {
    if let [only] = x[..] {
        return only.abs();
    }
    let sum = square(&x);
    let [length] = is_out_of_range(sum).rarely([sum.sqrt()], || {
        let (scaled, inverse) = rescale(&x);
        [square(&scaled).sqrt() * inverse]
    });
    length
}

fn normalize<'b>(x: Exprs<'b>) -> Exprs<'b> {
    let sum = square(&x);
    let usual = x.iter().copied().chain([sum]).collect();
    let mut mended: Exprs<'b> = is_out_of_range(sum).rarely(usual, || {
        let (scaled, _) = rescale(&x);
        // Infinite components count as ±1, and the others as 0.
        let has_infinity = square(&scaled).eq(f64::INFINITY);
        let unit = |x: Expr<'b>| x.abs().eq(f64::INFINITY).select(1, x.constant(0)).copysign(x);
        let mut finite: Exprs<'b> =
            scaled.into_iter().map(|x| has_infinity.select(unit(x), x)).collect();
        let sum = square(&finite);
        finite.push(sum.eq(0).select(1, sum));
        finite
    });
    let sum = mended.remove(x.len());
    divide_by_root(mended, sum)
}

fn divide_by_root<'b>(x: Exprs<'b>, sum: Expr<'b>) -> Exprs<'b> {
    if let [only] = x[..] {
        return smallvec![only / sum.sqrt()];
    }
    let factor = 1.0 / sum.sqrt();
    x.into_iter().map(|x| x * factor).collect()
}

/// Whether a sum of squares has overflowed, or may have lost bits to underflow.
fn is_out_of_range(sum: Expr<'_>) -> Cond<'_> {
    let least = if sum.element() == Element::Float { -100 } else { -900 };
    sum.lt(2f64.powi(least)) | sum.eq(f64::INFINITY)
}

/// Scales a vector by the power of two that brings its largest component between 2 and 4, or as
/// near as a normal factor can. Also gives the factor that undoes it.
///
/// Scaling down any further would cost small components bits that their normalized values need.
fn rescale<'b>(x: &[Expr<'b>]) -> (Exprs<'b>, Expr<'b>) {
    let element = x[0].element();
    let field = x[0].constant(f64::INFINITY).signed_bits();
    let unit = field & -field;
    let largest = x.iter().fold(2 * unit, |largest, x| largest.max(x.signed_bits() & field));
    let largest = largest.min(field - unit);
    let factor = (field - largest).bitcast(element);
    (x.iter().map(|&x| x * factor).collect(), (largest - unit).bitcast(element))
}
