//! The integer functions, bit fields and integer dot products, against 128-bit arithmetic.

use cranecl_ir::Element;
use cranecl_stdlib::{ElementFacts, Options, Overload};

use crate::harness::{Subject, check_lanewise, overloads_where, shape, usual_rows};
use crate::numbers::{Number, edges, random};

/// A model from the arguments and the size of the first to the unbounded result.
type Model = fn(&[i128], u32) -> i128;

fn check(name: &str, fit: fn(Element, i128) -> Number, model: Model) {
    check_lanewise(&overloads_where(name, false), usual_rows, |_, row, got| {
        let arguments: Vec<i128> = row.iter().map(|x| x.int()).collect();
        got.is_same(fit(got.element, model(&arguments, row[0].element.width())))
    });
}

/// The bits of `x`, from the lowest up.
fn bits(x: i128, width: u32) -> impl DoubleEndedIterator<Item = bool> {
    (0..width).map(move |index| (x >> index) & 1 == 1)
}

fn from_bits(bits: impl Iterator<Item = bool>) -> i128 {
    bits.enumerate().map(|(index, bit)| i128::from(bit) << index).sum()
}

#[test]
fn arithmetic() {
    let models: &[(&str, Model)] = &[
        ("abs", |x, _| x[0].abs()),
        ("abs_diff", |x, _| (x[0] - x[1]).abs()),
        ("hadd", |x, _| (x[0] + x[1]) >> 1),
        ("rhadd", |x, _| (x[0] + x[1] + 1) >> 1),
        ("max", |x, _| x[0].max(x[1])),
        ("min", |x, _| x[0].min(x[1])),
        ("clamp", |x, _| x[0].max(x[1]).min(x[2])),
        ("mul_hi", |x, width| x[0].wrapping_mul(x[1]) >> width),
        ("mad_hi", |x, width| (x[0].wrapping_mul(x[1]) >> width) + x[2]),
        ("mul24", |x, _| x[0] * x[1]),
        ("mad24", |x, _| x[0] * x[1] + x[2]),
        ("upsample", |x, width| (x[0] << width) + x[1]),
    ];
    models.iter().for_each(|&(name, model)| check(name, Number::wrapping, model));
}

#[test]
fn saturation() {
    check("add_sat", Number::saturating, |x, _| x[0] + x[1]);
    check("sub_sat", Number::saturating, |x, _| x[0] - x[1]);
    check("mad_sat", Number::saturating, |x, _| x[0].saturating_mul(x[1]).saturating_add(x[2]));
}

#[test]
fn counting_and_moving_bits() {
    let models: &[(&str, Model)] = &[
        ("clz", |x, width| bits(x[0], width).rev().take_while(|bit| !bit).count() as i128),
        ("ctz", |x, width| bits(x[0], width).take_while(|bit| !bit).count() as i128),
        ("popcount", |x, width| bits(x[0], width).filter(|&bit| bit).count() as i128),
        ("bit_reverse", |x, width| from_bits(bits(x[0], width).rev())),
        ("rotate", |x, width| {
            let mut bits: Vec<bool> = bits(x[0], width).collect();
            bits.rotate_right(x[1].rem_euclid(width.into()) as usize);
            from_bits(bits.into_iter())
        }),
    ];
    models.iter().for_each(|&(name, model)| check(name, Number::wrapping, model));
}

/// Random data, then an offset and a count. Vectors share those, so any row's suit any data.
fn field_rows(overload: &Overload) -> Vec<Vec<Number>> {
    let (element, rng) = (shape(overload.params[0]).0, &mut fastrand::Rng::with_seed(3));
    let width = i128::from(element.width());
    let ends = [0, 1, 3, width / 2, width - 1, width];
    let fields = ends.iter().flat_map(|&start| ends.map(|end| [start, end - start]));
    let row = |field: [i128; 2]| {
        let data = (2..overload.params.len()).map(|_| Number::wrapping(element, rng.i128(..)));
        data.chain(field.map(|x| Number::wrapping(Element::Uint, x))).collect()
    };
    fields.filter(|&[_, count]| count >= 0).cycle().take(100).map(row).collect()
}

#[test]
fn bit_fields() {
    for name in ["bitfield_extract_signed", "bitfield_extract_unsigned"] {
        check_lanewise(&overloads_where(name, false), field_rows, |_, row, got| {
            let (offset, count) = (row[1].int(), row[2].int());
            let field = from_bits(bits(row[0].int() >> offset, count as u32));
            let is_negative = name.ends_with("_signed") && 2 * field >= 1 << count;
            got.int() == field - (i128::from(is_negative) << count)
                && got.is_same(Number::wrapping(got.element, got.int()))
        });
    }
    check_lanewise(&overloads_where("bitfield_insert", false), field_rows, |_, row, got| {
        let (base, field, offset) = (row[0].int(), row[1].int(), row[2].int() as usize);
        let mut expected: Vec<bool> = bits(base, 64).collect();
        expected.splice(offset..offset + row[3].int() as usize, bits(field, row[3].int() as u32));
        got.is_same(Number::wrapping(got.element, from_bits(expected.into_iter())))
    });
}

#[test]
fn dot_products() {
    let rng = &mut fastrand::Rng::with_seed(4);
    let mut names = vec!["dot".to_owned(), "dot_acc_sat".to_owned()];
    for signs in ["uu_uint", "ss_int", "us_int", "su_int"] {
        names.extend([format!("dot_4x8packed_{signs}"), format!("dot_acc_sat_4x8packed_{signs}")]);
    }
    for overload in names.iter().flat_map(|name| overloads_where(name, false)) {
        let signs = overload.name().split_once("packed_").map(|(_, signs)| signs.as_bytes());
        let byte_type = |side: usize| match signs {
            Some(signs) if signs[side] == b's' => Element::Char,
            Some(_) => Element::Uchar,
            None => shape(overload.params[side]).0,
        };
        let subject = Subject::new(&overload, &[], Options::default());
        let (call, result) = (subject.caller(), shape(overload.result).0);
        for start in edges(result).repeat(8) {
            let sides = [0, 1].map(|side| [(); 4].map(|()| random(byte_type(side), rng)));
            let mut words: Vec<u64> = match signs {
                Some(_) => sides.map(|s| u32::from_le_bytes(s.map(|x| x.bits as u8)).into()).into(),
                None => sides.as_flattened().iter().map(|x| x.bits).collect(),
            };
            let mut sum = (0..4).map(|index| sides[0][index].int() * sides[1][index].int()).sum();
            if overload.params.len() == 3 {
                words.push(start.bits);
                sum += start.int();
            }
            assert_eq!(call(&words).0, [Number::saturating(result, sum).bits], "{overload}");
        }
    }
}
