//! `select`, `bitselect`, `any`, `all` and the shuffles.

use cranecl_stdlib::{ElementFacts, Overload};

use crate::harness::{call, check_lanewise, overloads, shape};
use crate::numbers::{Number, edges, random};

/// Two random numbers, and each edge value as the condition.
fn rows(overload: &Overload) -> Vec<Vec<Number>> {
    let (element, rng) = (shape(overload.result).0, &mut fastrand::Rng::with_seed(7));
    let row = |condition| vec![random(element, rng), random(element, rng), condition];
    edges(shape(overload.params[2]).0).into_iter().map(row).collect()
}

#[test]
fn select_tests_a_scalar_for_zero_and_a_component_for_its_top_bit() {
    check_lanewise(&overloads("select"), rows, |overload, row, got| {
        let ignored = if shape(overload.result).1 == 1 { 0 } else { got.element.width() - 1 };
        got.bits == row[usize::from(row[2].pattern() >> ignored != 0)].bits
    });
}

#[test]
fn bitselect() {
    check_lanewise(&overloads("bitselect"), rows, |_, row, got| {
        got.bits == (row[0].bits & !row[2].bits) | (row[1].bits & row[2].bits)
    });
}

#[test]
fn any_and_all_look_at_top_bits() {
    for (name, usual) in [("any", 0x7f), ("all", -0x80)] {
        for overload in overloads(name) {
            let (element, components) = shape(overload.params[0]);
            for odd_one in 0..=components {
                let number = |index| if index == odd_one { !usual } else { usual };
                let word = |index| Number::wrapping(element, number(index)).bits;
                let (got, _) = call(&overload, &[], &(0..components).map(word).collect::<Vec<_>>());
                let expected = (name == "any") == (odd_one < components);
                assert_eq!(got, [expected.into()], "{overload}");
            }
        }
    }
}

#[test]
fn shuffles_use_the_low_bits_of_the_mask() {
    let rng = &mut fastrand::Rng::with_seed(8);
    for overload in [overloads("shuffle"), overloads("shuffle2")].concat() {
        let shapes = overload.params.iter().map(|&ty| shape(ty));
        let elements = shapes.flat_map(|(element, count)| std::iter::repeat_n(element, count));
        let words: Vec<u64> = elements.map(|element| random(element, rng).bits).collect();
        let (source, mask) = words.split_at(words.len() - shape(overload.result).1);
        let expected: Vec<u64> =
            mask.iter().map(|&at| source[at as usize % source.len()]).collect();
        assert_eq!(call(&overload, &[], &words).0, expected, "{overload}");
    }
}
