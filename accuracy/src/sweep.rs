//! Judges a function of one argument on every `half` or `float`.
//!
//! A call of the reference for each of 2^32 floats would take minutes. Over a run of adjacent floats
//! a parabola, or the addition formula of the sine, stands in for it to within [`SLACK`]. Any result
//! that this shows to be near the limit, or to be the worst so far, is judged by the reference itself.

use std::array;

use crate::catalogue::{Circular, Shape};
use crate::format::power_of_two;
use crate::{Arguments, Case, Format, Runner, Subject, Tally};

/// How many chunks the floats come in. All the halves are one chunk.
pub const CHUNKS: u32 = 1 << 16;

const CHUNK: usize = 1 << 16;
const LONGEST_RUN: usize = 1 << 12;
const SHORTEST_RUN: usize = 32;
const ANGLES_IN_A_RUN: usize = 512;
/// Larger angles pass too quickly for parabolas.
const SMOOTH_ANGLES: f64 = 64.0;
/// The error of a stand-in, in ULPs.
const SLACK: f64 = power_of_two(-8);

impl Subject {
    /// Runs on the inputs whose bits are `chunk` and then any 16 more, as far as the limit holds for
    /// them, and adds the results to `tally`.
    pub fn sweep<E>(&self, chunk: u32, tally: &mut Tally, run: impl Runner<E>) -> Result<(), E> {
        if self.format == Format::Half {
            let inputs: Vec<_> =
                (0..1 << 16).map(|bits| [Format::Half.decode(bits), 0.0, 0.0]).collect();
            self.measure(&inputs, run)?.into_iter().for_each(|case| tally.add(case));
            return Ok(());
        }
        let first = chunk << 16;
        if [first, first | 1, first | 0xffff].iter().all(|&bits| !self.promises(argument(bits))) {
            return Ok(());
        }
        let inputs: Vec<u32> = (0..CHUNK as u32).map(|index| first | index).collect();
        let mut results = vec![0u32; CHUNK];
        run(&[bytemuck::cast_slice(&inputs)], bytemuck::cast_slice_mut(&mut results))?;

        let mut sweep = Sweep { subject: self, tally, errors: [0.0; LONGEST_RUN] };
        let size = argument(first)[0].abs();
        let runs = |length| inputs.iter().step_by(length).zip(results.chunks(length));
        match &self.function.shape {
            Shape::SmoothOutside(rough) if rough.contains(&size) => {
                sweep.one_by_one(first, &results)
            }
            Shape::Poles(rough) if rough.contains(&size) && argument(first)[0] < 0.0 => {
                sweep.one_by_one(first, &results)
            }
            _ if !self.promises(argument(first | 0xffff))
                || !self.promises(argument(first | 1)) =>
            {
                sweep.one_by_one(first, &results);
            }
            &Shape::Circular(circular) if (SMOOTH_ANGLES..f64::INFINITY).contains(&size) => {
                let step = argument(first + 1)[0] - argument(first)[0];
                let offsets = array::from_fn(|index| libm::sincos(step * index as f64));
                for (&first, results) in runs(ANGLES_IN_A_RUN) {
                    sweep.by_addition(first, results, circular, &offsets);
                }
            }
            _ => runs(LONGEST_RUN).for_each(|(&first, results)| sweep.smooth(first, results)),
        }
        Ok(())
    }
}

struct Sweep<'a> {
    subject: &'a Subject,
    tally: &'a mut Tally,
    /// The estimated error of each result of the current run, in ULPs.
    errors: [f32; LONGEST_RUN],
}

impl Sweep<'_> {
    fn one_by_one(&mut self, first: u32, results: &[u32]) {
        for (index, &result) in results.iter().enumerate() {
            let input = first + index as u32;
            if self.subject.promises(argument(input)) {
                self.tally.add(self.judge(input, result));
            }
        }
    }

    /// Halves the run until a constant or a parabola fits the reference at five points.
    fn smooth(&mut self, first: u32, results: &[u32]) {
        let last = results.len() - 1;
        let places = [0, last / 4, last / 2, last - last / 4, last];
        let nodes =
            places.map(|place| saturated(self.subject.plain(argument(first + place as u32))));
        if self.constant(first, results, nodes) || self.parabola(first, results, places, nodes) {
            return;
        }
        if results.len() <= SHORTEST_RUN {
            return self.one_by_one(first, results);
        }
        let (lower, upper) = results.split_at(results.len() / 2);
        self.smooth(first, lower);
        self.smooth(first + lower.len() as u32, upper);
    }

    fn constant(&mut self, first: u32, results: &[u32], nodes: [f64; 5]) -> bool {
        let is_nan = nodes[0].is_nan() && !self.subject.function.gives_int;
        let fits = nodes.iter().all(|node| node.to_bits() == nodes[0].to_bits())
            && if is_nan {
                results.iter().fold(true, |all, &bits| all & f32::from_bits(bits).is_nan())
            } else {
                results.iter().fold(true, |all, &bits| all & (bits == results[0]))
            };
        fits && {
            let case = self.judge(first, results[0]);
            !case.is_wrong && {
                self.tally.note(case);
                self.count(results.len(), case.ulps * results.len() as f64);
                true
            }
        }
    }

    /// Within one binade, the bits of a float count its ULPs, so the work is in small numbers.
    fn parabola(
        &mut self,
        first: u32,
        results: &[u32],
        places: [usize; 5],
        nodes: [f64; 5],
    ) -> bool {
        let unit_at = |node: f64| Format::Float.ulp(node * (1.0 - f64::EPSILON / 2.0));
        let (unit, sign) = (unit_at(nodes[2]), nodes[2].signum());
        let is_alike =
            |&node: &f64| node.is_finite() && node.signum() == sign && unit_at(node) == unit;
        if self.subject.function.gives_int || !nodes.iter().all(is_alike) {
            return false;
        }
        let base = (nodes[2] as f32).to_bits();
        let y = nodes.map(|node| (node.abs() - Format::Float.decode(base.into()).abs()) / unit);
        let t = places.map(|place| place as f64 - places[2] as f64);
        let [before, after] = [0, 4].map(|end| (y[end] - y[2]) / t[end]);
        let curve = (after - before) / (t[4] - t[0]);
        let slope = after - curve * t[4];
        let fits = |i: usize| (y[2] + t[i] * (slope + t[i] * curve) - y[i]).abs() < SLACK / 4.0;
        // Beyond this rise, `f32` arithmetic would use up the slack.
        if !(fits(1) && fits(3) && y[0].abs().max(y[4].abs()) < 8192.0) {
            return false;
        }
        let top = ((unit * power_of_two(24)) as f32).to_bits() as i32;
        if results.iter().fold(false, |any, &bits| any | ((bits & !(1 << 31)) as i32 > top)) {
            return false;
        }

        let [start, slope, curve] = [y[2], slope, curve].map(|number| number as f32);
        for ((error, &bits), t) in self.errors.iter_mut().zip(results).zip(-(places[2] as i32)..) {
            let t = t as f32;
            *error =
                (bits.wrapping_sub(base) as i32 as f32 - (start + t * (slope + t * curve))).abs();
        }
        let least = nodes[0].abs().min(nodes[4].abs());
        let Tally { worst, worst_absolute, worst_relative, .. } = &*self.tally;
        let record =
            worst.ulps.min(worst_absolute.absolute.min(worst_relative.relative() * least) / unit);
        let notable = (record + SLACK).min(self.subject.allowance(least, unit) - SLACK);
        self.review(first, results, notable as f32);
        true
    }

    /// `offsets` holds the sine and cosine of each float's distance from the first.
    fn by_addition(
        &mut self,
        first: u32,
        results: &[u32],
        circular: Circular,
        offsets: &[(f64, f64); ANGLES_IN_A_RUN],
    ) {
        /// Below this, the formula has cancelled too many bits.
        const SMALL: f64 = power_of_two(-16);
        let (first_sin, first_cos) = libm::sincos(argument(first)[0]);
        let (worst, worst_absolute) = (self.tally.worst.ulps, self.tally.worst_absolute.absolute);
        let (worst_relative, mut total) = (self.tally.worst_relative.relative(), 0.0);
        for (index, (&result, (offset_sin, offset_cos))) in results.iter().zip(offsets).enumerate()
        {
            let sin = first_sin * offset_cos + first_cos * offset_sin;
            let cos = first_cos * offset_cos - first_sin * offset_sin;
            let (expected, least) = match circular {
                Circular::Sin => (sin, sin),
                Circular::Cos => (cos, cos),
                Circular::Tan => (sin / cos, sin * cos),
            };
            let binade = expected.to_bits() & (0x7ff << 52);
            let unit = f64::from_bits(binade) * power_of_two(-23);
            let absolute = (f64::from(f32::from_bits(result)) - expected).abs();
            let ulps = absolute / unit;
            let is_dull = least.abs() > SMALL
                && ulps <= worst.min(self.subject.allowance(expected, unit) - SLACK)
                && absolute <= worst_absolute.min(worst_relative * expected.abs());
            total += if is_dull { ulps } else { self.look_at(first + index as u32, result) };
        }
        self.count(results.len(), total);
    }

    /// Counts a run by its estimated errors, and judges those that are `notable`.
    fn review(&mut self, first: u32, results: &[u32], notable: f32) {
        const LANES: usize = 16;
        let mut totals = [0f32; LANES];
        for group in 0..results.len() / LANES {
            let errors = self.errors.as_chunks::<LANES>().0[group];
            totals = array::from_fn(|lane| totals[lane] + errors[lane]);
            if errors.iter().fold(false, |any, &error| any | (error > notable)) {
                for lane in (0..LANES).filter(|&lane| errors[lane] > notable) {
                    let index = group * LANES + lane;
                    let ulps = self.look_at(first + index as u32, results[index]);
                    totals[lane] += ulps as f32 - errors[lane];
                }
            }
        }
        self.count(results.len(), totals.iter().sum::<f32>().into());
    }

    fn look_at(&mut self, input: u32, result: u32) -> f64 {
        let case = self.judge(input, result);
        self.tally.note(case);
        case.ulps
    }

    fn count(&mut self, calls: usize, total_ulps: f64) {
        self.tally.count += calls as u64;
        self.tally.total_ulps += total_ulps;
    }

    #[inline(always)]
    fn judge(&self, input: u32, result: u32) -> Case {
        self.subject.judge(argument(input), self.subject.result().decode(result.into()))
    }
}

fn argument(bits: u32) -> Arguments {
    [f32::from_bits(bits).into(), 0.0, 0.0]
}

/// Makes one value of all those that a `float` cannot tell from infinity or zero, and of the NaNs.
fn saturated(x: f64) -> f64 {
    match x.abs() {
        size if size >= power_of_two(128) => f64::INFINITY.copysign(x),
        size if size < power_of_two(-170) => 0f64.copysign(x),
        size if size.is_nan() => f64::NAN,
        _ => x,
    }
}
