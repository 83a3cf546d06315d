//! Times the forms of a function in turns, so that a change in the machine's speed hits them alike.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;

use super::errors::measure;
use super::kernels::Kernels;
use crate::failure::Outcome;

/// So few that all the buffers stay in the first-level cache.
const INPUTS: usize = 1024;
const PASSES: usize = 128;

/// Times are in nanoseconds for each call.
pub struct Timing {
    /// With a packet of work-items in SIMD lanes.
    pub throughput: Spread,
    /// In one work-item, when each call needs the result of the last.
    pub latency: Spread,
    /// Throughput as a multiple of the first form's.
    pub speedup: Spread,
}

/// The median and the quartiles of some measurements.
#[derive(Clone, Copy)]
pub struct Spread {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Spread {
    pub fn of(numbers: impl Iterator<Item = f64>) -> Self {
        let mut numbers: Vec<_> = numbers.collect();
        numbers.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarters| numbers[numbers.len() * quarters / 4]);
        Self { low, median, high }
    }

    /// Half the distance between the quartiles, as a percentage of the median.
    pub fn percent(self) -> f64 {
        50.0 * (self.high - self.low) / self.median
    }
}

/// A timing for each form, or for none if there are no rounds.
pub fn compare(forms: &[Kernels], range: &Range<f64>, rounds: u32) -> Outcome<Vec<Timing>> {
    if rounds == 0 {
        return Ok(Vec::new());
    }
    let (subject, rng) = (&forms[0].subject, &mut Rng::with_seed(0));
    let mut inputs: Vec<_> = (0..INPUTS).map(|_| subject.even_input(range, rng)).collect();
    // One result that is not finite would make the rest of a chain NaN.
    let cases = measure(&forms[0], &inputs)?;
    let finite = cases.iter().filter(|case| case.got.is_finite()).map(|case| case.arguments);
    inputs.iter_mut().zip(finite.cycle()).for_each(|(input, finite)| *input = finite);
    let packed = subject.pack(&inputs);
    let buffers: Vec<&[u8]> = packed.iter().map(|words| bytemuck::cast_slice(words)).collect();
    let mut results = subject.result().pack(inputs.iter().map(|_| 0.0));

    let each = |time: Duration, calls: usize| (time.as_nanos() as f64).max(1.0) / calls as f64;
    let mut times = vec![Vec::new(); forms.len()];
    for _ in 0..rounds {
        for (form, times) in forms.iter().zip(&mut times) {
            let together = form.apply(&buffers, bytemuck::cast_slice_mut(&mut results), PASSES)?;
            let in_turn = form.chain(&buffers, INPUTS)?;
            times.push((each(together, INPUTS * PASSES), each(in_turn, INPUTS)));
        }
    }
    let summarize = |own: &Vec<(f64, f64)>| Timing {
        throughput: Spread::of(own.iter().map(|time| time.0)),
        latency: Spread::of(own.iter().map(|time| time.1)),
        speedup: Spread::of(own.iter().zip(&times[0]).map(|(own, first)| first.0 / own.0)),
    };
    Ok(times.iter().map(summarize).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn quartiles_ignore_order_and_outliers() {
        let spread = super::Spread::of([9e9, 2.0, 0.0, 4.0, 3.0].into_iter());
        assert_eq!([spread.low, spread.median, spread.high], [2.0, 3.0, 4.0]);
    }
}
