//! Judges a rival strategy against the best so far, from timings on a noisy machine.
//!
//! Timings come in pairs, one for each side and in random order, so that drift, other load and work
//! that differs between shares touch both alike. The verdict rests on the median of the pairs'
//! ratios and on how many pairs each side won, which one outlier cannot sway.

use std::time::Duration;

/// A rival has to take less than this share of the time.
const MARGIN: f64 = 0.98;
const MOST_PAIRS: usize = 48;
/// A trial of very short launches goes on for this long, as single timings then say little.
const LEAST_TIME: Duration = Duration::from_micros(500);
/// A trial that has taken this long may end on fewer pairs.
const DEAR: Duration = Duration::from_millis(8);
/// A smaller loss in a single pair may only mean that the thread was descheduled.
const LONGEST_STALL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Trial {
    /// The first timing of a pair: whether it was the rival's, and the time for each work-item.
    half: Option<(bool, f64)>,
    /// The rival's time over the other's, for each pair.
    ratios: Vec<f64>,
    time: Duration,
    /// How much longer the launches took than they would have without the rival.
    pub(super) loss: Duration,
}

impl Trial {
    /// Whether the rival runs next. `coin` decides where both sides could.
    pub(super) fn is_rivals_turn(&self, coin: bool) -> bool {
        self.half.map_or(coin, |(was_rival, _)| !was_rival)
    }

    pub(super) fn record(&mut self, is_rival: bool, items: f64, time: Duration) {
        let each = time.as_secs_f64().max(1e-9) / items;
        self.time += time;
        let Some((_, other)) = self.half.take().filter(|half| half.0 != is_rival) else {
            self.half = Some((is_rival, each));
            return;
        };
        let (rival, best) = if is_rival { (each, other) } else { (other, each) };
        self.loss += Duration::from_secs_f64((rival - best).max(0.0) * items);
        self.ratios.push(rival / best);
    }

    /// Once enough is known: the rival's time over the other's, and whether it wins.
    pub(super) fn verdict(&self) -> Option<(f64, bool)> {
        let mut ratios = self.ratios.clone();
        ratios.sort_by(f64::total_cmp);
        let (count, least) = (ratios.len(), *ratios.first()?);
        let median = (ratios[(count - 1) / 2] * ratios[count / 2]).sqrt();
        let wins = ratios.partition_point(|&ratio| ratio < MARGIN);
        let lead = wins as f64 - (count - wins) as f64;
        let is_hopeless = least > 1.5 && count >= 2 || least > 3.0 && self.loss > LONGEST_STALL;
        let is_clear =
            count >= 4 && lead.abs() >= 2.0 * (count as f64).sqrt() && self.time >= LEAST_TIME;
        // Long shares are timed well, and cannot wait for many pairs.
        let is_plain = count >= 2 && ratios[count - 1] < 0.7 && self.time > DEAR;
        let is_over = count >= MOST_PAIRS || count >= 4 && self.loss > 4 * DEAR;
        (is_hopeless || is_clear || is_plain || is_over)
            .then_some((median, median < MARGIN && lead > 0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict and the number of timings, for a rival that takes `ratio` of the time.
    fn judge(ratio: f64, seed: u64) -> (bool, usize) {
        let (mut trial, mut random) = (Trial::default(), fastrand::Rng::with_seed(seed));
        for count in 1.. {
            let is_rival = trial.is_rivals_turn(random.bool());
            let noise = if random.u8(..20) == 0 { 10.0 } else { 1.0 + 0.2 * random.f64() };
            let time = 3e-4 * noise * if is_rival { ratio } else { 1.0 };
            trial.record(is_rival, 1000.0, Duration::from_secs_f64(time));
            if let Some((_, wins)) = trial.verdict() {
                return (wins, count);
            }
        }
        unreachable!()
    }

    #[test]
    fn noise_and_interruptions_rarely_change_a_verdict() {
        let wins = |ratio| (0..200).filter(|&seed| judge(ratio, seed).0).count();
        assert!(wins(0.8) >= 196 && wins(1.2) <= 1, "{} {}", wins(0.8), wins(1.2));
    }

    #[test]
    fn one_stall_does_not_end_a_trial() {
        let mut trial = Trial::default();
        trial.record(false, 1000.0, Duration::from_micros(300));
        trial.record(true, 1000.0, Duration::from_millis(40));
        assert_eq!(trial.verdict(), None);
    }

    #[test]
    fn a_bad_rival_is_abandoned_quickly() {
        let timings: usize = (0..200).map(|seed| judge(5.0, seed).1).sum();
        assert!(timings <= 200 * 6, "{timings}");
    }
}
