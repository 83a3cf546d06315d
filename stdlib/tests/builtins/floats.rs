//! The common and relational functions, against `f64` arithmetic.

use cranecl_ir::Element;
use cranecl_stdlib::Overload;

use crate::harness::{call, check_lanewise, overloads, overloads_where, shape, usual_rows};
use crate::numbers::{Number, float_format};

type Model<T> = fn(&[f64]) -> T;

fn floats(row: &[Number]) -> Vec<f64> {
    row.iter().map(|x| x.float()).collect()
}

#[test]
fn exact_common_functions() {
    let models: &[(&str, Model<f64>)] = &[
        ("max", |x| if x[0] < x[1] { x[1] } else { x[0] }),
        ("min", |x| if x[1] < x[0] { x[1] } else { x[0] }),
        ("step", |x| if x[1] < x[0] { 0.0 } else { 1.0 }),
        ("sign", |x| match x[0] {
            x if x.is_nan() => 0.0,
            0.0 => x[0],
            x => x.signum(),
        }),
    ];
    for &(name, model) in models {
        check_lanewise(&overloads_where(name, true), usual_rows, |_, row, got| {
            got.is_same(Number::near(got.element, model(&floats(row))))
        });
    }
}

#[test]
fn clamp_ignores_nan_as_fmin_and_fmax_do() {
    check_lanewise(&overloads_where("clamp", true), usual_rows, |_, row, got| {
        let expected = row[0].float().max(row[1].float()).min(row[2].float());
        got.float() == expected || (expected.is_nan() && got.float().is_nan())
    });
}

#[test]
fn angles() {
    let models: [(&str, Model<f64>); 2] =
        [("degrees", |x| x[0].to_degrees()), ("radians", |x| x[0].to_radians())];
    for (name, model) in models {
        check_lanewise(&overloads(name), usual_rows, |_, row, got| {
            got.ulps_from(model(&floats(row))) <= 2.0
        });
    }
}

#[test]
fn interpolation() {
    let rows = |overload: &Overload| {
        let (element, rng) = (shape(overload.result).0, &mut fastrand::Rng::with_seed(5));
        let mut row = || [-rng.f64(), 0.1 + rng.f64() / 2.0, rng.f64() * 3.0 - 1.5];
        (0..300).map(|_| row().map(|x| Number::near(element, x)).into()).collect()
    };
    let models: [(&str, Model<f64>); 2] = [
        ("mix", |x| x[0] * (1.0 - x[2]) + x[1] * x[2]),
        ("smoothstep", |x| {
            let t = ((x[2] - x[0]) / (x[1] - x[0])).clamp(0.0, 1.0);
            3.0 * t.powi(2) - 2.0 * t.powi(3)
        }),
    ];
    for (name, model) in models {
        check_lanewise(&overloads(name), rows, |_, row, got| {
            (got.float() - model(&floats(row))).abs() <= 2f64.powi(3 - float_format(got.element).0)
        });
    }
}

#[test]
fn tests_give_one_for_a_scalar_and_all_ones_for_a_component() {
    let models: &[(&str, Model<bool>)] = &[
        ("isequal", |x| x[0] == x[1]),
        ("isnotequal", |x| x[0] != x[1]),
        ("isgreater", |x| x[0] > x[1]),
        ("isgreaterequal", |x| x[0] >= x[1]),
        ("isless", |x| x[0] < x[1]),
        ("islessequal", |x| x[0] <= x[1]),
        ("islessgreater", |x| x[0].partial_cmp(&x[1]).is_some_and(|order| order.is_ne())),
        ("isordered", |x| x[0].partial_cmp(&x[1]).is_some()),
        ("isunordered", |x| x[0].partial_cmp(&x[1]).is_none()),
        ("isfinite", |x| x[0].is_finite()),
        ("isinf", |x| x[0].is_infinite()),
        ("isnan", |x| x[0].is_nan()),
        ("signbit", |x| x[0].is_sign_negative()),
    ];
    let check = |name, holds: &dyn Fn(&[Number]) -> bool| {
        check_lanewise(&overloads(name), usual_rows, |overload, row, got| {
            let truth = if shape(overload.result).1 == 1 { 1 } else { -1 };
            got.is_same(Number::wrapping(got.element, if holds(row) { truth } else { 0 }))
        });
    };
    for &(name, model) in models {
        check(name, &|row| model(&floats(row)));
    }
    check("isnormal", &|row| {
        let least = 2f64.powi(float_format(row[0].element).1);
        (least..f64::INFINITY).contains(&row[0].float().abs())
    });
}

/// The mistakes of Intel's early Gen library that lie outside the math functions.
#[test]
fn gen_library_mistakes() {
    let run = |name, components, arguments: &[f32]| {
        let ty = cranecl_stdlib::Ty::Number(Element::Float, components);
        let overload = overloads(name).into_iter().find(|o| o.params.iter().all(|&p| p == ty));
        let words: Vec<u64> = arguments.iter().map(|x| x.to_bits().into()).collect();
        call(&overload.unwrap(), &[], &words).0.into_iter().map(|x| x as u32).collect::<Vec<_>>()
    };
    // Each component of a two-argument `float2` form has its own operands.
    assert_eq!(run("min", 2, &[1.0, 8.0, 4.0, 2.0]), [1f32, 2.0].map(f32::to_bits));
    // A vector `isnan` tests every component, not only the last.
    assert_eq!(run("isnan", 4, &[f32::NAN, 1.0, f32::NAN, 0.0]), [u32::MAX, 0, u32::MAX, 0]);
    // A scalar `normalize` keeps the sign, and zero.
    assert_eq!(run("normalize", 1, &[-3.0]), [(-1f32).to_bits()]);
    assert_eq!(run("normalize", 1, &[0.0]), [0]);
    // An unused dimension has size 1, and so has one past the third.
    for name in ["get_global_size", "get_local_size", "get_num_groups"] {
        for dimension in [1, 2, 3, u32::MAX.into()] {
            assert_eq!(call(&overloads(name)[0], &[], &[dimension]).0, [1], "{name}({dimension})");
        }
    }
}
