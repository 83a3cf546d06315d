//! Every `convert_*`, against a search among the target's values.

use std::cmp::Ordering;

use cranecl_ir::Element;
use cranecl_stdlib::{ElementFacts, LATEST_VERSION, names};

use crate::harness::{check_lanewise, overloads, shape};
use crate::numbers::{Number, edges, float_format, random};

/// The float that the mode in `name` rounds `x` to.
pub fn to_float(x: Number, to: Element, name: &str) -> Number {
    let is_float = x.element.is_floating();
    if is_float && !x.float().is_finite() {
        return Number::near(to, x.float());
    }
    let is_negative = if is_float { x.float().is_sign_negative() } else { x.int() < 0 };
    // How the mean of two floats compares with the magnitude of `x`, exactly.
    let compare = |a: f64, b: f64| match is_float {
        true => (a + (b - a) / 2.0).total_cmp(&x.float().abs()),
        false if b < 1e3 => (a + b).total_cmp(&(2.0 * x.int().abs() as f64)),
        false => (a as i128).saturating_add(b as i128).cmp(&(2 * x.int().abs())),
    };
    // For rounding, infinity stands where the next power of two would.
    let value = |bits| Number { element: to, bits }.float().min(2f64.powi(2 - float_format(to).1));
    let order = |bits| match value(bits) {
        value if is_float || value.fract() == 0.0 => compare(value, value),
        value => value.total_cmp(&(x.int().abs() as f64)),
    };

    let (mut below, mut above) = (0, Number::near(to, f64::INFINITY).bits);
    while above - below > 1 {
        let middle = below + (above - below) / 2;
        *(if order(middle).is_gt() { &mut above } else { &mut below }) = middle;
    }
    let rounds_away = order(below).is_ne()
        && match &name[name.len() - 4..] {
            "_rtz" => false,
            "_rtp" => !is_negative,
            "_rtn" => is_negative,
            _ => match compare(value(below), value(above)) {
                Ordering::Equal => below % 2 == 1,
                order => order.is_lt(),
            },
        };
    let magnitude = if rounds_away { above } else { below };
    Number { element: to, bits: magnitude | u64::from(is_negative) << (to.width() - 1) }
}

/// The integer that `name` makes of `x`, or none where the specification leaves it open.
fn to_integer(x: Number, to: Element, name: &str) -> Option<Number> {
    let saturates = name.contains("_sat");
    if !x.element.is_floating() {
        return Some(if saturates { Number::saturating } else { Number::wrapping }(to, x.int()));
    }
    let whole = match &name[name.len() - 4..] {
        "_rte" => x.float().round_ties_even(),
        "_rtp" => x.float().ceil(),
        "_rtn" => x.float().floor(),
        _ => x.float().trunc(),
    };
    let nearest = Number::saturating(to, whole as i128);
    (saturates || (!whole.is_nan() && nearest.int() == whole as i128)).then_some(nearest)
}

/// Values around the limits of every type, and around the ties of every narrower float.
pub fn hard_values(element: Element) -> Vec<Number> {
    let mut centres: Vec<i128> = [7, 8, 15, 16, 31, 32, 63, 64].map(|power| 1 << power).into();
    let ties = [(11, 11), (24, 24), (53, 53), (62, 24), (63, 53)];
    centres.extend(ties.map(|(power, precision)| (1 << power) + (1 << (power - precision))));
    centres.extend([2051, 65504, 65520]);
    let signed = centres.iter().flat_map(|&centre| [centre, -centre]);
    let patterns: Vec<i128> = if element.is_floating() {
        let fractions = [0.5, -0.5, 1.5, -2.5, 2f64.powi(-25), -(2f64.powi(-150)), f32::MAX.into()];
        let numbers = signed.map(|centre| centre as f64).chain(fractions);
        numbers.map(|x| Number::near(element, x).bits.into()).collect()
    } else {
        signed.collect()
    };
    let neighbours = patterns.into_iter().flat_map(|bits| [bits - 1, bits, bits + 1]);
    let rng = &mut fastrand::Rng::with_seed(9);
    let mut values: Vec<_> = neighbours.map(|bits| Number::wrapping(element, bits)).collect();
    values.extend(edges(element).into_iter().chain((0..20).map(|_| random(element, rng))));
    values.sort_by_key(|x| x.bits);
    values.dedup_by_key(|x| x.bits);
    values
}

fn check(types: &[&str]) {
    let mut checked = 0;
    for name in types {
        let stem = format!("convert_{name}");
        let family = names(LATEST_VERSION).into_iter().filter(|name| name.starts_with(&stem));
        let overloads: Vec<_> = family.flat_map(|name| overloads(&name)).collect();
        checked += overloads.len();
        check_lanewise(
            &overloads,
            |overload| {
                hard_values(shape(overload.params[0]).0).into_iter().map(|x| vec![x]).collect()
            },
            |overload, row, got| match got.element.is_floating() {
                true => got.is_same(to_float(row[0], got.element, overload.name())),
                false => {
                    to_integer(row[0], got.element, overload.name()).is_none_or(|x| got.is_same(x))
                }
            },
        );
    }
    // Source types, sizes, modes, and for integers saturation.
    let saturations = if types[0] == "half" { 1 } else { 2 };
    assert_eq!(checked, types.len() * 11 * 6 * 5 * saturations);
}

#[test]
fn to_signed_integers() {
    check(&["char", "short", "int", "long"]);
}

#[test]
fn to_unsigned_integers() {
    check(&["uchar", "ushort", "uint", "ulong"]);
}

#[test]
fn to_floats() {
    check(&["half", "float", "double"]);
}
