//! Every type's reductions, scans and shuffles, in a whole sub-group and a partial one.

use std::ops::Range;

use cranecl_ir::interpreter::{Argument, run_on};
use cranecl_ir::{Element, Geometry, Module, verifier};
use cranecl_stdlib::{ElementFacts, LATEST_VERSION, Library, Options, Overload, names};

use crate::harness::{overloads, shape};
use crate::numbers::{Number, random};

const SIZE: usize = 8;
const ITEMS: usize = 13;

/// Each work-item's result, from a column of numbers for each parameter. A vector argument has its
/// number in every component, and the last component of the result counts.
fn run(overload: &Overload, columns: &[Vec<Number>]) -> Vec<Number> {
    let mut module = Module::default();
    let kernel = Library::new(Options::default()).map_kernel(&mut module, overload);
    verifier::verify(&module).unwrap_or_else(|error| panic!("{overload}: {error}"));
    let buffer = |(column, &ty): (&Vec<Number>, _)| {
        let room = shape(ty).1.next_power_of_two();
        Argument::Buffer(column.iter().flat_map(|x| x.bytes().repeat(room)).collect())
    };
    let mut buffers: Vec<_> = columns.iter().zip(&overload.params).map(buffer).collect();
    let (element, count) = shape(overload.result);
    let size = element.cell().bytes() as usize;
    let stride = size * count.next_power_of_two();
    buffers.push(Argument::Buffer(vec![0; ITEMS * stride]));
    run_on(&module, &kernel, Geometry::linear(ITEMS as u64, ITEMS as u64), &mut buffers).unwrap();
    let Some(Argument::Buffer(results)) = buffers.pop() else { unreachable!("it was pushed") };
    let number = |item: &[u8]| {
        let bytes = item[(count - 1) * size..][..size].iter().rev();
        Number::wrapping(element, bytes.fold(0, |bits, &byte| bits << 8 | i128::from(byte)))
    };
    results.chunks(stride).map(number).collect()
}

fn is_same_value(a: Number, b: Number) -> bool {
    if a.element.is_floating() { a.float() == b.float() } else { a.bits == b.bits }
}

/// What the operation that ends `name` makes of `numbers`.
fn combined(name: &str, element: Element, numbers: &[Number]) -> Number {
    let operation = name.rsplit('_').next().unwrap();
    if element.is_floating() {
        let numbers = numbers.iter().map(|x| x.float());
        let result = match operation {
            "add" => numbers.sum(),
            "mul" => numbers.product(),
            "min" => numbers.fold(f64::INFINITY, f64::min),
            _ => numbers.fold(f64::NEG_INFINITY, f64::max),
        };
        return Number::near(element, result);
    }
    let is_logical = name.contains("logical");
    let numbers = numbers.iter().map(|x| if is_logical { (x.int() != 0).into() } else { x.int() });
    let result = match operation {
        "add" => numbers.sum(),
        "mul" => numbers.fold(1, i128::wrapping_mul),
        "min" => numbers.fold(element.range().1, i128::min),
        "max" => numbers.fold(element.range().0, i128::max),
        "and" => numbers.fold(if is_logical { 1 } else { -1 }, |a, b| a & b),
        "or" => numbers.fold(0, |a, b| a | b),
        _ => numbers.fold(0, |a, b| a ^ b),
    };
    Number::wrapping(element, result)
}

/// The work-items whose values make the result of `item`.
fn contributors(name: &str, item: usize, cluster: usize) -> Range<usize> {
    let size = if name.contains("clustered") { cluster } else { SIZE };
    let first = item - item % size;
    match (name.contains("inclusive"), name.contains("exclusive")) {
        (true, _) => first..item + 1,
        (_, true) => first..item,
        _ => first..ITEMS.min(first + size),
    }
}

#[test]
fn reductions_and_scans() {
    let rng = &mut fastrand::Rng::with_seed(19);
    let combines = |name: &String| {
        name.contains("sub_group_") && (name.contains("_reduce_") || name.contains("_scan_"))
    };
    let names: Vec<String> = names(LATEST_VERSION).into_iter().filter(combines).collect();
    assert_eq!(names.len(), 58);
    for overload in names.iter().flat_map(|name| overloads(name)) {
        let (name, element) = (overload.name(), shape(overload.result).0);
        let skips_nan = name.ends_with("min") || name.ends_with("max");
        // Sums and products of these floats are exact in any order.
        let draw = |_| match element.is_floating() {
            true if skips_nan && rng.u8(..4) == 0 => Number::near(element, f64::NAN),
            true => Number::near(element, [-2.0, -1.5, 0.5, 1.0, 4.0][rng.usize(..5)]),
            false if name.contains("logical") => Number::wrapping(element, rng.i128(0..3)),
            false => random(element, rng),
        };
        let values: Vec<Number> = (0..ITEMS).map(draw).collect();
        let cluster = 1 << rng.usize(..4);
        let clusters = vec![Number::wrapping(Element::Uint, cluster as i128); ITEMS];
        for (item, got) in run(&overload, &[values.clone(), clusters]).into_iter().enumerate() {
            let expected = combined(name, element, &values[contributors(name, item, cluster)]);
            assert!(is_same_value(got, expected), "{overload} of {values:x?}, {item}: {got:x?}");
        }
    }
}

#[test]
fn shuffles() {
    /// The argument and the lane that a lane's result comes from when the index is 3, if defined.
    type Source = fn(usize) -> Option<(usize, usize)>;
    let cases: [(&str, Source); 14] = [
        ("sub_group_broadcast", |_| Some((0, 3))),
        ("sub_group_non_uniform_broadcast", |_| Some((0, 3))),
        ("intel_sub_group_broadcast", |_| Some((0, 3))),
        ("sub_group_broadcast_first", |_| Some((0, 0))),
        ("sub_group_shuffle", |_| Some((0, 3))),
        ("intel_sub_group_shuffle", |_| Some((0, 3))),
        ("sub_group_shuffle_xor", |lane| Some((0, lane ^ 3))),
        ("intel_sub_group_shuffle_xor", |lane| Some((0, lane ^ 3))),
        ("sub_group_shuffle_up", |lane| Some((0, lane.checked_sub(3)?))),
        ("sub_group_shuffle_down", |lane| (lane + 3 < SIZE).then_some((0, lane + 3))),
        ("sub_group_rotate", |lane| Some((0, (lane + 3) % SIZE))),
        ("sub_group_clustered_rotate", |lane| Some((0, lane / 4 * 4 + (lane + 3) % 4))),
        ("intel_sub_group_shuffle_up", |lane| Some(((lane + 5) / SIZE, (lane + 5) % SIZE))),
        ("intel_sub_group_shuffle_down", |lane| Some(((lane + 3) / SIZE, (lane + 3) % SIZE))),
    ];
    let rng = &mut fastrand::Rng::with_seed(20);
    for (name, source) in cases {
        let has_two = name.starts_with("intel") && (name.ends_with("up") || name.ends_with("down"));
        for overload in overloads(name).into_iter().filter(|it| shape(it.result).1 < 4) {
            let element = shape(overload.result).0;
            let mut draw = |_| (0..ITEMS).map(|_| random(element, rng)).collect();
            let mut columns: Vec<Vec<Number>> = (0..=usize::from(has_two)).map(&mut draw).collect();
            columns.extend([3, 4].map(|n| vec![Number::wrapping(Element::Uint, n); ITEMS]));
            for (item, got) in run(&overload, &columns).into_iter().enumerate() {
                let Some((argument, lane)) = source(item % SIZE) else { continue };
                if let Some(expected) = columns[argument].get(item / SIZE * SIZE + lane) {
                    assert_eq!(got.bits, expected.bits, "{overload}, work-item {item}");
                }
            }
        }
    }
}
