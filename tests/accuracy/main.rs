//! The math builtins, compiled and run, against references and the specification's edge cases.

use cranecl::{Arg, Settings, Source};
use cranecl_accuracy::{
    Arguments, CHUNKS, Case, FUNCTIONS, Format, Function, Grade, Subject, Tally,
};
use fastrand::Rng;

/// For each form, the input with the largest error that a long search found.
const WORST_INPUTS: &str = include_str!("worst-inputs.txt");
const EDGE_CASES: &str = include_str!("edge-cases.txt");

#[test]
fn half_is_within_the_limits() {
    check_samples(Format::Half);
}

#[test]
fn float_is_within_the_limits() {
    check_samples(Format::Float);
}

#[test]
fn double_is_within_the_limits() {
    check_samples(Format::Double);
}

#[test]
fn edge_cases_give_what_the_specification_names() {
    let mut cases = Vec::new();
    for line in lines(EDGE_CASES) {
        let (name, calls) = line.split_once(':').unwrap();
        for call in calls.split(';') {
            let signs = [
                call.replace('±', "+").replace('∓', "-"),
                call.replace('±', "-").replace('∓', "+"),
            ];
            cases.extend(signs.map(|call| (name, call)));
        }
    }
    for cases in cases.chunk_by(|a, b| a.0 == b.0) {
        let parse = |(_, call): &(_, String)| {
            let (inputs, result) = call.split_once('=').unwrap();
            (arguments(inputs), number(result))
        };
        let (inputs, results): (Vec<_>, Vec<_>) = cases.iter().map(parse).unzip();
        let forms =
            Format::ALL.map(|format| Subject::forms(Function::named(cases[0].0).unwrap(), format));
        for subject in forms.into_iter().flatten() {
            if matches!(subject.grade, Grade::Precise | Grade::Half) {
                for (case, &result) in measure(&subject, &inputs).iter().zip(&results) {
                    let expected = subject.result().round(result);
                    assert!(is_same(case.got, expected), "{subject}: {case:?}, not {expected:?}");
                }
            }
        }
    }
}

#[test]
fn a_result_depends_on_neither_the_width_nor_the_other_lanes() {
    let rng = &mut Rng::with_seed(2);
    for name in ["sin", "tan", "log", "pow", "cbrt", "hypot", "remquo.quo"] {
        for format in [Format::Float, Format::Double] {
            let subject = precise(name, format);
            let inputs: Vec<_> = (0..203).map(|_| subject.hard_input(rng)).collect();
            let all = [
                Settings::new().interpret(true),
                Settings::new().width(1),
                Settings::new().width(16),
            ];
            let [first, others @ ..] = all.map(|settings| {
                subject.measure(&inputs, runner(&subject.source(), "", settings)).unwrap()
            });
            for (a, b) in others.iter().flat_map(|other| first.iter().zip(other)) {
                assert!(is_same(a.got, b.got), "{subject}: {a:?} and {b:?}");
            }
        }
    }
}

#[test]
fn the_estimate_of_rsqrt_keeps_its_limits_in_registers_of_each_size() {
    let rng = &mut Rng::with_seed(7);
    for subject in Subject::forms(Function::named("rsqrt").unwrap(), Format::Float) {
        for bits in [128, 256, 512] {
            let run = runner(&subject.source(), "", Settings::new().width(16).vector_bits(bits));
            assert_within_limit(&subject, subject.measure(&samples(&subject, rng), run).unwrap());
        }
    }
}

#[test]
fn a_constant_exponent_keeps_the_limit_and_the_edge_cases() {
    let rng = &mut Rng::with_seed(3);
    for (name, exponents) in
        [("pow", &[2.0, 5.0, -5.0, 0.5, -2.5, 0.0][..]), ("pown", &[3.0, -1.0])]
    {
        for (&y, format) in
            exponents.iter().zip([Format::Float, Format::Double].into_iter().cycle())
        {
            let subject = precise(name, format);
            let inputs: Vec<_> = samples(&subject, rng).iter().map(|x| [x[0], y, 0.0]).collect();
            let source = subject
                .source()
                .replace("(x, y)", &format!("(x, ({})({y}))", subject.params()[1].name()));
            let cases = subject.measure(&inputs, runner(&source, "", Settings::new())).unwrap();
            assert_within_limit(&subject, cases);
        }
    }
}

#[test]
fn large_angles_are_right_on_each_side_of_every_change_of_method() {
    let powers = [16, 17, 30, 42, 43, 44].map(|exponent| 2_f64.powi(exponent));
    let angles =
        powers.into_iter().flat_map(|it| (-20..20).map(move |n| it + it * f64::from(n) / 97.0));
    for (name, format) in
        ["sin", "cos", "tan"].into_iter().flat_map(|it| [(it, Format::Float), (it, Format::Double)])
    {
        let subject = precise(name, format);
        let inputs: Vec<_> = angles.clone().map(|x| subject.fit([x, 0.0, 0.0])).collect();
        for case in measure(&subject, &inputs) {
            assert!(!case.is_wrong, "{subject}: {case:?}");
        }
    }
}

#[test]
fn bounded_functions_never_pass_one() {
    let rng = &mut Rng::with_seed(6);
    let peaks = [
        ("sin", std::f64::consts::FRAC_PI_2),
        ("cos", 0.0),
        ("cospi", 0.0),
        ("erf", 4.0),
        ("tanh", 9.0),
    ];
    for (name, peak) in peaks {
        for format in [Format::Float, Format::Double] {
            let (subject, reach) = (precise(name, format), format.ulp(1.0).sqrt());
            let near = peak - reach..peak + reach;
            let inputs: Vec<_> = (0..2000).map(|_| subject.even_input(&near, rng)).collect();
            for case in measure(&subject, &inputs) {
                assert!(case.got <= 1.0, "{subject}: {case:?}");
            }
        }
    }
}

#[test]
fn flushing_subnormals_spoils_no_normal_result() {
    let rng = &mut Rng::with_seed(4);
    for name in ["cbrt", "hypot", "exp", "log1p", "sinh", "erfc", "pow"] {
        for format in [Format::Float, Format::Double] {
            let subject = precise(name, format);
            let least = format.least_normal();
            let mut inputs = samples(&subject, rng);
            let small = [least, least.sqrt()].into_iter().cycle().take(200);
            inputs.extend(
                small.map(|size| subject.fit([size * (1.0 + 9.0 * rng.f64()), size * 0.9, 0.0])),
            );
            let run = runner(&subject.source(), "-cl-denorms-are-zero", Settings::new());
            let mut cases = subject.measure(&inputs, run).unwrap();
            let is_small = |x: f64| x != 0.0 && x.abs() < 2.0 * least;
            cases.retain(|case| {
                !(is_small(case.expected) || case.arguments.into_iter().any(is_small))
            });
            assert_within_limit(&subject, cases);
        }
    }
}

#[test]
fn sweeps_of_some_runs_of_floats_are_within_the_limits() {
    let rng = &mut Rng::with_seed(5);
    for name in ["sin", "exp", "log", "tanh"] {
        let subject = precise(name, Format::Float);
        let (run, mut tally) = (runner(&subject.source(), "", Settings::new()), Tally::default());
        for _ in 0..8 {
            subject.sweep(rng.u32(..CHUNKS), &mut tally, &run).unwrap();
        }
        assert_eq!((tally.count, tally.wrong), (8 << 16, 0), "{subject}: {:?}", tally.worst_wrong);
    }
}

fn check_samples(format: Format) {
    let rng = &mut Rng::with_seed(1);
    for subject in FUNCTIONS.iter().flat_map(|function| Subject::forms(function, format)) {
        let prefix = format!("{subject}:");
        let mut inputs = samples(&subject, rng);
        let worst = lines(WORST_INPUTS).filter_map(|line| line.strip_prefix(&prefix));
        inputs.extend(worst.map(|text| subject.fit(arguments(text))));
        assert_within_limit(&subject, measure(&subject, &inputs));
    }
}

fn samples(subject: &Subject, rng: &mut Rng) -> Vec<Arguments> {
    subject.edge_inputs().into_iter().chain((0..2000).map(|_| subject.hard_input(rng))).collect()
}

fn assert_within_limit(subject: &Subject, cases: Vec<Case>) {
    let tally: Tally = cases.into_iter().collect();
    assert!(tally.count > 0 && tally.wrong == 0, "{subject}: {:?}", tally.worst_wrong);
}

fn precise(name: &str, format: Format) -> Subject {
    Subject::new(Function::named(name).unwrap(), Grade::Precise, format).unwrap()
}

fn measure(subject: &Subject, inputs: &[Arguments]) -> Vec<Case> {
    subject.measure(inputs, runner(&subject.source(), subject.options(), Settings::new())).unwrap()
}

fn runner(
    source: &str,
    options: &str,
    settings: Settings,
) -> impl Fn(&[&[u8]], &mut [u8]) -> Result<(), cranecl::Error> + use<> {
    let kernel = Source::new(source).options(options).build().unwrap().kernel("apply").unwrap();
    move |inputs, results| {
        let element = kernel.params().next().unwrap().type_name();
        let format = Format::ALL.into_iter().find(|format| element.starts_with(format.name()));
        let count = inputs[0].len() / cranecl_accuracy::Column::Real(format.unwrap()).bytes();
        let inputs = inputs.iter().map(|input| Arg::buffer_bytes(input));
        let args: Vec<_> = inputs.chain([Arg::buffer_bytes_mut(results)]).collect();
        kernel.launch_with(count, args, &settings).map(drop)
    }
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn arguments(text: &str) -> Arguments {
    let mut numbers = text.split(',').map(number);
    std::array::from_fn(|_| numbers.next().unwrap_or(0.0))
}

fn number(text: &str) -> f64 {
    match text.trim().strip_suffix('π') {
        Some(factor) => number(factor) * std::f64::consts::PI,
        None => text.trim().parse().unwrap_or_else(|_| panic!("`{text}` is not a number")),
    }
}
