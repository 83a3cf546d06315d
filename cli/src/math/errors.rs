//! Runs a form on many inputs and tallies its errors.

use std::ops::Range;
use std::{panic, thread};

use cranecl_accuracy::{Arguments, CHUNKS, Case, Subject, Tally};
use fastrand::Rng;
use indicatif::{ProgressBar, ProgressStyle};

use super::axis::Axis;
use super::kernels::Kernels;
use crate::failure::Outcome;

/// How inputs are chosen.
#[derive(Clone)]
pub enum Inputs {
    /// Evenly along an axis for each argument.
    Even(Vec<Axis>),
    /// From a list.
    Listed(Vec<Arguments>),
    /// From all of the type that the form has a limit for, leaning toward hard cases.
    Hard,
    /// Every `float` that the form has a limit for.
    Every,
}

/// The errors of one form.
pub struct Errors {
    pub total: Tally,
    /// Those in each of some equal parts of the first argument's axis.
    pub parts: Vec<Tally>,
    /// How many of the inputs the form has no limit for.
    pub outside: u64,
}

const BATCH: u64 = 1 << 14;
const PARTS: usize = 200;

/// Arguments along `axes`, with the first within these shares of its axis.
pub fn draw(subject: &Subject, axes: &[Axis], shares: Range<f64>, rng: &mut Rng) -> Arguments {
    let first = shares.start + rng.f64() * (shares.end - shares.start);
    subject.fit(std::array::from_fn(|index| {
        axes.get(index).map_or(0.0, |it| it.at(if index == 0 { first } else { rng.f64() }))
    }))
}

/// `axis` is that of the first argument.
pub fn tally(
    kernels: &Kernels,
    inputs: &Inputs,
    axis: &Axis,
    samples: u64,
    threads: usize,
) -> Outcome<Errors> {
    let mut errors =
        Run { kernels, inputs, axis, samples, shares: 0.0..1.0 }.spread_over(threads)?;
    if matches!(inputs, Inputs::Even(_)) {
        // A wide range has few samples where the error peaks, so the worst parts get more. They
        // count only toward the worst errors.
        let measures: [fn(&Tally) -> f64; 3] = [
            |it| it.worst.ulps,
            |it| it.worst_absolute.absolute,
            |it| it.worst_relative.relative(),
        ];
        let mut worst = std::collections::BTreeSet::new();
        for (measure, count) in measures.into_iter().zip([3, 1, 1]) {
            let mut parts: Vec<_> = (0..PARTS).collect();
            parts.sort_by(|&a, &b| measure(&errors.parts[b]).total_cmp(&measure(&errors.parts[a])));
            worst.extend(&parts[..count]);
        }
        for part in worst.into_iter().map(|it: usize| it as f64) {
            let shares = part / PARTS as f64..(part + 1.0) / PARTS as f64;
            let more =
                Run { kernels, inputs, axis, samples: samples / 4, shares }.spread_over(threads)?;
            errors
                .parts
                .iter_mut()
                .zip(&more.parts)
                .for_each(|(part, more)| part.merge_worst(more));
        }
    }
    errors.parts.iter().for_each(|part| errors.total.merge(part));
    Ok(errors)
}

struct Run<'a> {
    kernels: &'a Kernels,
    inputs: &'a Inputs,
    axis: &'a Axis,
    samples: u64,
    shares: Range<f64>,
}

impl Run<'_> {
    fn spread_over(&self, threads: usize) -> Outcome<Errors> {
        let batches = match self.inputs {
            Inputs::Every => CHUNKS.into(),
            Inputs::Listed(list) => (list.len() as u64).div_ceil(BATCH),
            _ => self.samples.div_ceil(BATCH),
        };
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}");
        let progress = ProgressBar::new(batches).with_message(self.kernels.subject.to_string());
        progress.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let none =
            || Errors { total: Tally::default(), parts: vec![Tally::default(); PARTS], outside: 0 };
        let work = |first: usize| -> Outcome<Errors> {
            let mut errors = none();
            for batch in (first as u64..batches).step_by(threads) {
                self.add_batch(batch, &mut errors)?;
                progress.inc(1);
            }
            Ok(errors)
        };
        let all = thread::scope(|scope| {
            let workers: Vec<_> =
                (0..threads).map(|first| scope.spawn(move || work(first))).collect();
            workers.into_iter().try_fold(none(), |mut all, worker| {
                let own = worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?;
                all.parts.iter_mut().zip(&own.parts).for_each(|(part, own)| part.merge(own));
                all.outside += own.outside;
                Ok(all)
            })
        });
        progress.finish_and_clear();
        all
    }

    fn add_batch(&self, batch: u64, errors: &mut Errors) -> Outcome {
        let (subject, rng) = (&self.kernels.subject, &mut Rng::with_seed(batch));
        let part = |x: f64| ((self.axis.share(x) * PARTS as f64) as usize).min(PARTS - 1);
        let count = || BATCH.min(self.samples - batch * BATCH) as usize;
        let arguments: Vec<_> = match self.inputs {
            Inputs::Every => {
                let first = f32::from_bits((batch as u32) << 16).into();
                return subject.sweep(
                    batch as u32,
                    &mut errors.parts[part(first)],
                    runner(self.kernels),
                );
            }
            Inputs::Even(axes) => {
                (0..count()).map(|_| draw(subject, axes, self.shares.clone(), rng)).collect()
            }
            Inputs::Listed(list) => {
                list[(batch * BATCH) as usize..].iter().take(BATCH as usize).copied().collect()
            }
            Inputs::Hard => {
                let edges = if batch == 0 { subject.edge_inputs() } else { Vec::new() };
                let all =
                    edges.into_iter().chain(std::iter::repeat_with(|| subject.hard_input(rng)));
                all.filter(|&input| subject.promises(input)).take(count()).collect()
            }
        };
        errors.outside += arguments.iter().filter(|&&it| !subject.promises(it)).count() as u64;
        measure(self.kernels, &arguments)?
            .into_iter()
            .for_each(|it| errors.parts[part(it.arguments[0])].add(it));
        Ok(())
    }
}

pub fn measure(kernels: &Kernels, inputs: &[Arguments]) -> Outcome<Vec<Case>> {
    kernels.subject.measure(inputs, runner(kernels))
}

fn runner(kernels: &Kernels) -> impl Fn(&[&[u8]], &mut [u8]) -> Outcome {
    |inputs, results| kernels.apply(inputs, results, 1).map(drop)
}
