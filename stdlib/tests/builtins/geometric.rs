//! The geometric functions, from subnormal to huge vectors.
//!
//! A vector is small whole numbers times a power of two, so the models' sums are exact.

use cranecl_ir::Element;
use cranecl_stdlib::{Options, Overload};

use crate::harness::{Subject, call, overloads, overloads_where, shape};
use crate::numbers::{Number, float_format};

/// `x * 2^exponent`, for an exponent that `powi` alone cannot reach.
fn scale(x: f64, exponent: i32) -> f64 {
    x * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// Calls `judge` with the whole numbers of each argument, their exponent and the result.
fn sweep(name: &str, full_range: bool, judge: impl Fn(&[Vec<f64>], i32, &[Number]) -> bool) {
    let rng = &mut fastrand::Rng::with_seed(6);
    for overload in overloads_where(name, true) {
        let (element, components) = shape(overload.params[0]);
        let (precision, least) = float_format(element);
        let (lowest, highest) =
            if full_range { (least - precision + 1, -least - 7) } else { (-6, -1) };
        for has_fma in [false, true] {
            let subject = Subject::new(&overload, &[], Options { has_fma, ..Options::default() });
            let call = subject.caller();
            for step in 0..=100 {
                let exponent = lowest + (highest - lowest) * step / 100;
                let vector = |_| (0..components).map(|_| rng.i32(-63..64).into()).collect();
                let vectors: Vec<Vec<f64>> = overload.params.iter().map(vector).collect();
                let word = |&x| Number::near(element, scale(x, exponent)).bits;
                let (results, _) = call(&vectors.iter().flatten().map(word).collect::<Vec<_>>());
                let got: Vec<_> =
                    results.into_iter().map(|bits| Number { element, bits }).collect();
                assert!(
                    judge(&vectors, exponent, &got),
                    "{overload} of {vectors:?} * 2^{exponent}"
                );
            }
        }
    }
}

fn norm(x: &[f64]) -> f64 {
    x.iter().map(|x| x * x).sum::<f64>().sqrt()
}

#[test]
fn products() {
    sweep("dot", false, |x, exponent, got| {
        let expected: f64 = x[0].iter().zip(&x[1]).map(|(a, b)| a * b).sum();
        got[0].float() == Number::near(got[0].element, scale(expected, 2 * exponent)).float()
    });
    sweep("cross", false, |vectors, exponent, got| {
        let (a, b) = (&vectors[0], &vectors[1]);
        let expected =
            [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], 0.0];
        got.iter().zip(expected).all(|(got, expected)| {
            got.float() == Number::near(got.element, scale(expected, 2 * exponent)).float()
        })
    });
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    for (prefix, full_range) in [("", true), ("fast_", false)] {
        sweep(&format!("{prefix}length"), full_range, |x, exponent, got| {
            got[0].ulps_from(scale(norm(&x[0]), exponent)) <= 0.25 + x[0].len() as f64 / 2.0
        });
        sweep(&format!("{prefix}distance"), full_range, |x, exponent, got| {
            let difference: Vec<f64> = x[0].iter().zip(&x[1]).map(|(a, b)| a - b).collect();
            got[0].ulps_from(scale(norm(&difference), exponent)) <= 2.5
        });
        sweep(&format!("{prefix}normalize"), full_range, |x, _, got| {
            let length = norm(&x[0]).max(1.0);
            got.iter().zip(&x[0]).all(|(got, x)| got.ulps_from(x / length) <= 3.0)
        });
    }
}

#[test]
fn zero_infinity_and_nan() {
    let (infinity, root) = (f64::INFINITY, 0.5f64.sqrt());
    let check = |name, input: [f64; 3], expected: &[f64]| {
        let has_three = |overload: &Overload| shape(overload.params[0]).1 == 3;
        for overload in overloads(name).into_iter().filter(has_three) {
            let element: Element = shape(overload.result).0;
            let (got, _) = call(&overload, &[], &input.map(|x| Number::near(element, x).bits));
            for (bits, &expected) in got.into_iter().zip(expected) {
                let got = Number { element, bits };
                let is_near = expected != 0.0 && got.ulps_from(expected) <= 2.0;
                assert!(is_near || got.is_same(Number::near(element, expected)), "{overload}");
            }
        }
    };
    check("normalize", [0.0, -0.0, 0.0], &[0.0, -0.0, 0.0]);
    check("fast_normalize", [0.0, -0.0, 0.0], &[0.0, -0.0, 0.0]);
    check("normalize", [infinity, -7.0, -infinity], &[root, -0.0, -root]);
    check("normalize", [infinity, f64::NAN, 1.0], &[f64::NAN; 3]);
    check("length", [0.0, -0.0, 0.0], &[0.0]);
    check("length", [1.0, -infinity, 0.0], &[infinity]);
    check("length", [1.0, f64::NAN, 0.0], &[f64::NAN]);
}

#[test]
fn a_huge_component_leaves_the_precision_of_small_ones() {
    let has_two = |overload: &Overload| shape(overload.params[0]).1 == 2;
    for overload in overloads("normalize").into_iter().filter(has_two) {
        let element = shape(overload.result).0;
        let least = float_format(element).1;
        for huge in -least / 2..=1 - least {
            // The small component's share is just a normal number.
            let input = [scale(1.0, huge), scale(4.0 / 3.0, huge + least)];
            let [large, small] = input.map(|x| Number::near(element, x));
            let (got, _) = call(&overload, &[], &[large.bits, small.bits]);
            let error = Number { element, bits: got[1] }.ulps_from(small.float() / large.float());
            assert!(error <= 1.0, "{overload} beside 2^{huge}");
        }
    }
}
