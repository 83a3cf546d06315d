//! Tests of the judge itself: that its references are right, and that it notices errors.

use crate::{FUNCTIONS, Format, Function, Grade, Subject, Tally};

#[test]
fn extended_references_agree_with_mpmath_to_65_bits() {
    for line in include_str!("reference/values.txt").lines().skip(1) {
        let (name, numbers) = line.split_once(' ').unwrap();
        let numbers: Vec<f64> = numbers.split(' ').map(|text| text.parse().unwrap()).collect();
        let [x, y, high, low] = numbers[..] else { panic!("{line}") };
        let value = Function::named(name).unwrap().extended.unwrap()(x, y);
        let error = ((value - high - low) / high).to_f64();
        assert!(error.abs() < 2f64.powi(-65), "{line}: {error:e}");
    }
}

#[test]
fn plain_references_agree_with_extended_ones() {
    let rng = &mut fastrand::Rng::with_seed(1);
    for function in FUNCTIONS {
        let [float, double] = [Format::Float, Format::Double].map(|it| precise(function.name, it));
        for _ in 0..200 {
            let input = float.hard_input(rng);
            // One ULP of a float is 2^29 of these.
            let case = double.judge(input, double.plain(input));
            assert!(case.ulps < 1000.0, "{double}: {case:?}");
        }
    }
}

#[test]
fn wrong_results_are_wrong() {
    let is_wrong =
        |name, x: f64, got| precise(name, Format::Float).judge([x, 0.0, 0.0], got).is_wrong;
    let off = |steps| Format::Float.step(1f64.exp(), steps);
    assert!(!is_wrong("exp", 1.0, off(2)) && is_wrong("exp", 1.0, off(4)));
    assert!(is_wrong("exp", 0.0, Format::Float.step(1.0, 1)));
    assert!(is_wrong("exp", 88.0, f64::INFINITY) && !is_wrong("exp", 89.0, f64::INFINITY));
    assert!(is_wrong("exp", 200.0, f64::NEG_INFINITY) && is_wrong("exp", 1.0, f64::NAN));
    assert!(is_wrong("sin", -0.0, 0.0) && is_wrong("log", -1.0, 0.0));
    assert!(is_wrong("rint", 2.5, 3.0));
}

#[test]
fn a_sweep_finds_what_judging_each_float_finds() {
    let cases = [
        ("sin", 3.1),
        ("tan", 1e20),
        ("exp", -95.0),
        ("exp", 200.0),
        ("log", 1.0),
        ("tanh", 1e-30),
        ("lgamma", 1e5),
        ("lgamma", -1e5),
        ("floor", 1e3),
    ];
    for (name, near) in cases {
        let subject = precise(name, Format::Float);
        let chunk = f32::to_bits(near) >> 16;
        // One result in each run is spoiled.
        let spoiled = |bits: u32| {
            let result = subject.plain([f32::from_bits(bits).into(), 0.0, 0.0]) as f32;
            result.to_bits() ^ if bits % 5000 == 77 { 16 } else { 0 }
        };
        let run = |inputs: &[&[u8]], results: &mut [u8]| {
            let pairs =
                bytemuck::cast_slice_mut(results).iter_mut().zip(bytemuck::cast_slice(inputs[0]));
            pairs.for_each(|(result, &input)| *result = spoiled(input));
            Ok::<(), ()>(())
        };
        let mut swept = Tally::default();
        subject.sweep(chunk, &mut swept, run).unwrap();
        let input = |low: u32| [f32::from_bits(chunk << 16 | low).into(), 0.0, 0.0];
        let inputs: Vec<_> = (0..1 << 16).map(input).collect();
        let judged: Tally = subject.measure(&inputs, run).unwrap().into_iter().collect();

        let is_close = |a: f64, b: f64| a == b || (a - b).abs() < 0.01;
        assert!(judged.wrong > 0);
        assert_eq!((swept.count, swept.wrong), (judged.count, judged.wrong), "{subject}");
        assert!(is_close(swept.worst.ulps, judged.worst.ulps), "{subject}");
        assert!(is_close(swept.mean_ulps(), judged.mean_ulps()), "{subject}");
    }
}

fn precise(name: &str, format: Format) -> Subject {
    Subject::new(Function::named(name).unwrap(), Grade::Precise, format).unwrap()
}
