//! Runs a form on many inputs and tallies its errors.

use std::ops::Range;
use std::{panic, thread};

use cranecl_accuracy::{Arguments, CHUNKS, Case, Format, Tally};
use fastrand::Rng;
use indicatif::{ProgressBar, ProgressStyle};

use super::kernels::Kernels;
use crate::failure::Outcome;

/// How inputs are chosen.
#[derive(Clone)]
pub enum Inputs {
    /// Uniformly from a range.
    Even(Range<f64>),
    /// From all of the type that the form has a limit for, leaning toward hard cases.
    Hard,
    /// Every one that the form has a limit for.
    Every,
}

const BATCH: u64 = 1 << 14;
const PROFILE_PARTS: usize = 200;
const SAMPLES_IN_A_PART: usize = 100;

pub fn tally(kernels: &Kernels, inputs: &Inputs, samples: u64, threads: usize) -> Outcome<Tally> {
    let subject = &kernels.subject;
    let batches = match inputs {
        Inputs::Every if subject.format == Format::Half => 1,
        Inputs::Every => CHUNKS.into(),
        _ => samples.div_ceil(BATCH),
    };
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}");
    let progress = ProgressBar::new(batches).with_message(subject.to_string());
    progress.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));

    let add_batch = |batch: u64, tally: &mut Tally| {
        let rng = &mut Rng::with_seed(batch);
        let count = || BATCH.min(samples - batch * BATCH) as usize;
        let arguments: Vec<_> = match inputs {
            Inputs::Every => return subject.sweep(batch as u32, tally, runner(kernels)),
            Inputs::Even(range) => (0..count()).map(|_| subject.even_input(range, rng)).collect(),
            Inputs::Hard => {
                let edges = if batch == 0 { subject.edge_inputs() } else { Vec::new() };
                let all =
                    edges.into_iter().chain(std::iter::repeat_with(|| subject.hard_input(rng)));
                all.filter(|&input| subject.promises(input)).take(count()).collect()
            }
        };
        measure(kernels, &arguments)?.into_iter().for_each(|case| tally.add(case));
        Ok(())
    };
    let work = |first: usize| -> Outcome<Tally> {
        let mut tally = Tally::default();
        for batch in (first as u64..batches).step_by(threads) {
            add_batch(batch, &mut tally)?;
            progress.inc(1);
        }
        Ok(tally)
    };
    let total = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|first| scope.spawn(move || work(first))).collect();
        workers.into_iter().try_fold(Tally::default(), |mut total, worker| {
            total.merge(&worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?);
            Ok(total)
        })
    });
    progress.finish_and_clear();
    total
}

/// The worst error, in ULPs, in each of some equal parts of the range.
pub fn profile(kernels: &Kernels, range: &Range<f64>) -> Outcome<Vec<f64>> {
    let rng = &mut Rng::with_seed(0);
    let edge = |part| along(range, part as f64 / PROFILE_PARTS as f64);
    let parts = (0..PROFILE_PARTS * SAMPLES_IN_A_PART).map(|sample| sample / SAMPLES_IN_A_PART);
    let inputs: Vec<_> =
        parts.map(|part| kernels.subject.even_input(&(edge(part)..edge(part + 1)), rng)).collect();
    let worst = |cases: &[Case]| cases.iter().map(|case| case.ulps).fold(0.0, f64::max);
    Ok(measure(kernels, &inputs)?.chunks(SAMPLES_IN_A_PART).map(worst).collect())
}

/// The point that lies `share` of the way through a range, which may be wider than any `f64`.
pub fn along(range: &Range<f64>, share: f64) -> f64 {
    range.start * (1.0 - share) + range.end * share
}

pub fn measure(kernels: &Kernels, inputs: &[Arguments]) -> Outcome<Vec<Case>> {
    kernels.subject.measure(inputs, runner(kernels))
}

fn runner(kernels: &Kernels) -> impl Fn(&[&[u8]], &mut [u8]) -> Outcome {
    |inputs, results| kernels.apply(inputs, results, 1).map(drop)
}
