//! A cost model of one's own, tried against cranecl's on the kernels of `bench/`.
//!
//! The idea: always put work-items in the lanes, and fill two of the widest registers, or four if the
//! kernel has a loop. The buffers hold zeros, so kernels that follow their data run unlike real ones.

use cranecl::experiment::{Analysis, Candidate, Pipeline, compare};
use cranecl::{Arg, Error, NdRange, Program, Report, Settings, Source};

fn cost(candidate: &Candidate<'_>) -> f64 {
    let has_loop = Analysis::new(candidate.function()).loops().next().is_some();
    let registers = f64::from(candidate.width()) * 32.0 / f64::from(candidate.vector_bits());
    let misfit = (registers.log2() - if has_loop { 2.0 } else { 1.0 }).abs();
    let penalty = if candidate.lanes_are_work_items() { 0.0 } else { 100.0 };
    penalty + misfit + f64::from(candidate.rows()) + 512.0 / f64::from(candidate.vector_bits())
}

/// An argument as the table of launches gives it.
enum Value {
    Buffer(Vec<u8>),
    Local(usize),
    Bytes(Vec<u8>),
}

fn value(word: &str) -> Option<Value> {
    let (kind, number) = word.split_once(':')?;
    let number: u64 = number.parse().ok()?;
    Some(match kind {
        "buffer" => Value::Buffer(vec![0; number as usize]),
        "local" => Value::Local(number as usize),
        size => Value::Bytes(number.to_le_bytes()[..size.parse().ok()?].into()),
    })
}

fn launch(
    program: &Program,
    range: &NdRange,
    values: &mut [Value],
    settings: &Settings,
) -> Result<Report, Error> {
    let args = values.iter_mut().map(|value| match value {
        Value::Buffer(bytes) => Arg::buffer_bytes_mut(bytes),
        Value::Local(size) => Arg::local_bytes(*size),
        Value::Bytes(bytes) => Arg::value_bytes(bytes),
    });
    let kernel = program.kernels().next().expect("each file has a kernel");
    kernel.launch_with(range.clone(), args.collect::<Vec<_>>(), settings)
}

fn main() -> Result<(), Error> {
    let pipeline = Pipeline::new().pass("default").cost_model(cost);
    let (only, mut speedups) = (std::env::args().nth(1).unwrap_or_default(), Vec::new());
    for line in include_str!("../tests/api/first-guesses.txt").lines() {
        let &[file, global, local, options, arguments, ..] =
            &line.split('|').map(str::trim).collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let is_chosen = file.starts_with("bench/kernels") && file.contains(&only);
        let values =
            arguments.split(' ').filter(|_| is_chosen).map(value).collect::<Option<Vec<_>>>();
        let Some(mut values) = values.filter(|_| is_chosen) else { continue };
        let [global, local] =
            [global, local].map(|it| Vec::from_iter(it.split('x').flat_map(str::parse::<usize>)));
        let range = match local.is_empty() {
            true => NdRange::new(&global),
            false => NdRange::new(&global).local(&local),
        };
        let path = format!("{}/{file}", env!("CARGO_MANIFEST_DIR"));
        let usual = Source::file(path).options(options).build()?;
        let own = pipeline.apply(&usual)?;
        let mut strategies = Vec::new();
        let gain = compare([&usual, &own], 7, |program, settings| {
            launch(program, &range, &mut values, settings)
                .inspect(|it| strategies.extend(it.strategy()))
        })?;
        println!(
            "{file:34} {:30} for {:30} {gain}",
            strategies[1].to_string(),
            strategies[0].to_string()
        );
        speedups.push(gain.speedup().ln());
    }
    assert!(!speedups.is_empty(), "no kernel's path has `{only}` in it");
    println!("geometric mean: {:.2}", (speedups.iter().sum::<f64>() / speedups.len() as f64).exp());
    Ok(())
}
