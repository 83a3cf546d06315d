//! `vload*`, `vstore*` and the asynchronous copies, on objects that end where the access should.

use cranecl_ir::{Element, Space};
use cranecl_stdlib::{LATEST_VERSION, Overload, Pointee, Ty, names};

use crate::conversions::{hard_values, to_float};
use crate::harness::{call, overloads, shape};
use crate::numbers::{Number, random};

const OFFSET: usize = 2;

fn starting_with(prefix: &str) -> Vec<Overload> {
    let names = names(LATEST_VERSION).into_iter().filter(|name| name.starts_with(prefix));
    names.flat_map(|name| overloads(&name)).collect()
}

fn pointee(ty: Ty) -> (Space, Element, usize) {
    match ty {
        Ty::Pointer(pointer) => match pointer.pointee {
            Pointee::Number(element, count) => (pointer.space, element, count.into()),
            other => panic!("{other} is not a number"),
        },
        other => panic!("{other} is not a pointer"),
    }
}

/// The elements before those at [`OFFSET`].
fn skipped(overload: &Overload, components: usize) -> usize {
    OFFSET * if overload.name().contains("a_half3") { 4 } else { components }
}

#[test]
fn loads() {
    let rng = &mut fastrand::Rng::with_seed(10);
    let overloads = starting_with("vload");
    assert_eq!(overloads.len(), (11 * 5 + 2 * 6) * 5);
    for overload in overloads {
        let ((element, components), (_, stored, _)) =
            (shape(overload.result), pointee(overload.params[1]));
        let skipped = skipped(&overload, components);
        let data: Vec<Number> = (0..skipped + components).map(|_| random(stored, rng)).collect();
        let bytes: Vec<u8> = data.iter().flat_map(|x| x.bytes()).collect();
        let (got, _) = call(&overload, &[&bytes], &[OFFSET as u64]);
        for (bits, &x) in got.into_iter().zip(&data[skipped..]) {
            let expected = if element == stored { x } else { Number::near(element, x.float()) };
            assert!(Number { element, bits }.is_same(expected), "{overload}");
        }
    }
}

#[test]
fn stores() {
    let rng = &mut fastrand::Rng::with_seed(11);
    let overloads = starting_with("vstore");
    assert_eq!(overloads.len(), (11 * 5 + 2 * 6 * 5 * 2) * 4);
    for overload in overloads {
        let ((element, components), (_, stored, _)) =
            (shape(overload.params[0]), pointee(overload.params[2]));
        let mut values = hard_values(element);
        values.retain(|x| element == stored || !x.float().is_nan());
        let data: Vec<Number> =
            (0..components).map(|_| values[rng.usize(..values.len())]).collect();

        let mut expected =
            vec![0xa5; skipped(&overload, components) * stored.cell().bytes() as usize];
        for &x in &data {
            expected.extend(
                if element == stored { x } else { to_float(x, stored, overload.name()) }.bytes(),
            );
        }
        let words: Vec<u64> = data.iter().map(|x| x.bits).chain([OFFSET as u64]).collect();
        assert_eq!(
            call(&overload, &[&vec![0xa5; expected.len()]], &words).1,
            expected,
            "{overload}"
        );
    }
}

/// A group of one work-item; the kernel files share copies among many.
#[test]
fn copies() {
    const COUNT: usize = 2;
    let rng = &mut fastrand::Rng::with_seed(12);
    for overload in starting_with("async_work_group_") {
        let (space, element, components) = pointee(overload.params[0]);
        let size = element.cell().bytes() as usize * if components == 3 { 4 } else { components };
        let (stride, words) = match overload.params.len() {
            5 => (2, vec![COUNT as u64, 2, 0]),
            _ => (1, vec![COUNT as u64, 0]),
        };
        let (to_stride, from_stride) =
            if space == Space::Local { (1, stride) } else { (stride, 1) };
        let bytes = |stride: usize| size * (stride * (COUNT - 1) + 1);
        let source: Vec<u8> = (0..bytes(from_stride)).map(|_| rng.u8(..)).collect();
        let blank = vec![0xa5; bytes(to_stride)];
        let mut expected = blank.clone();
        for index in 0..COUNT {
            expected[index * to_stride * size..][..size]
                .copy_from_slice(&source[index * from_stride * size..][..size]);
        }
        assert_eq!(call(&overload, &[&blank, &source], &words).1, expected, "{overload}");
    }
}
