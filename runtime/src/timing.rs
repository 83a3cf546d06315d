//! Times rivals in turns, so that a change in the machine's speed hits them alike.

use std::time::Duration;

/// The seconds that each rival took in each round.
#[derive(Clone, Debug)]
pub struct Timings(Vec<Vec<f64>>);

/// The median and the quartiles of some measurements.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "they are the three quartiles")]
pub struct Spread {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Timings {
    /// Calls `run` with the number of each rival, in each of at least one round.
    pub fn measure<E>(
        rivals: usize,
        rounds: u32,
        mut run: impl FnMut(usize) -> Result<Duration, E>,
    ) -> Result<Self, E> {
        let mut seconds = vec![Vec::new(); rivals];
        for round in 0..rounds.max(1) {
            for turn in 0..rivals {
                // Changing the order cancels what one rival leaves in the caches for the next.
                let rival = if round % 2 == 0 { turn } else { rivals - 1 - turn };
                seconds[rival].push(run(rival)?.as_secs_f64().max(1e-9));
            }
        }
        Ok(Self(seconds))
    }

    /// The seconds of one rival.
    pub fn seconds(&self, rival: usize) -> Spread {
        Spread::of(self.0[rival].iter().copied())
    }

    /// How many times as fast as `base` a rival ran, round by round.
    pub fn speedup(&self, rival: usize, base: usize) -> Spread {
        Spread::of(self.0[base].iter().zip(&self.0[rival]).map(|(base, own)| base / own))
    }
}

impl Spread {
    fn of(numbers: impl Iterator<Item = f64>) -> Self {
        let mut numbers: Vec<_> = numbers.collect();
        numbers.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarters| numbers[numbers.len() * quarters / 4]);
        Self { low, median, high }
    }

    /// The same measurements in another unit.
    pub fn times(self, factor: f64) -> Self {
        Self { low: self.low * factor, median: self.median * factor, high: self.high * factor }
    }

    /// Half the distance between the quartiles, as a percentage of the median.
    pub fn percent(self) -> f64 {
        50.0 * (self.high - self.low) / self.median
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn quartiles_ignore_order_and_outliers() {
        let spread = super::Spread::of([9e9, 2.0, 0.0, 4.0, 3.0].into_iter());
        assert_eq!([spread.low, spread.median, spread.high], [2.0, 3.0, 4.0]);
    }
}
