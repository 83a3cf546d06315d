//! A range of one argument, spaced evenly over its numbers or over their exponents.

use std::ops::Range;

/// A range whose ends differ by this factor spans many exponents.
const WIDE: f64 = 1000.0;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Spacing {
    /// Over exponents if the ends differ by a factor of 1000, or if the range reaches from 0 to 1000
    Auto,
    Linear,
    Log,
}

#[derive(Clone)]
pub struct Axis {
    pub range: Range<f64>,
    /// If it is logarithmic: the magnitude below which it turns linear, so that it can pass zero.
    floor: Option<f64>,
}

impl Axis {
    pub fn new(range: Range<f64>, spacing: Spacing) -> Self {
        let [start, end] = [range.start.abs(), range.end.abs()];
        let has_zero = range.start <= 0.0 && range.end >= 0.0;
        let (least, most) =
            (if has_zero { start.max(end).min(1.0) } else { start.min(end) }, start.max(end));
        let is_logarithmic =
            spacing == Spacing::Log || spacing == Spacing::Auto && most >= WIDE * least;
        Self { range, floor: is_logarithmic.then_some((least / WIDE).max(f64::from_bits(1))) }
    }

    /// All the numbers up to a magnitude, of which `least_normal` is the least with full precision.
    pub fn whole(least_normal: f64, largest: f64) -> Self {
        Self { range: -largest..largest, floor: Some(least_normal) }
    }

    pub fn is_logarithmic(&self) -> bool {
        self.floor.is_some()
    }

    /// The number that lies `share` of the way along.
    pub fn at(&self, share: f64) -> f64 {
        let t = self.warp(self.range.start) * (1.0 - share) + self.warp(self.range.end) * share;
        let x = self.floor.map_or(t, |floor| ((t.abs() + floor.ln()).exp() - floor).copysign(t));
        x.clamp(self.range.start, self.range.end)
    }

    /// How far along a number lies, from 0 to 1. NaN is at the end.
    pub fn share(&self, x: f64) -> f64 {
        // Halves keep the widest range from overflowing.
        let [x, start, end] = [x, self.range.start, self.range.end].map(|it| self.warp(it) / 2.0);
        let share = (x - start) / (end - start);
        if share.is_nan() { 1.0 } else { share.clamp(0.0, 1.0) }
    }

    /// Both ends, and round numbers between them that are at least the share `gap` apart.
    pub fn ticks(&self, gap: f64) -> Vec<f64> {
        let Range { start, end } = self.range;
        let round =
            |digits: f64, exponent: f64| format!("{digits}e{exponent}").parse().unwrap_or(start);
        let candidates: Vec<f64> = if self.is_logarithmic() {
            let step = ((self.warp(end) - self.warp(start)) / 10f64.ln() * gap * 1.1).ceil();
            let decades = (-330..330).map(f64::from).filter(|it| it % step == 0.0);
            decades.flat_map(|it| [round(1.0, it), round(-1.0, it)]).collect()
        } else {
            let least = (end / 2.0 - start / 2.0) * gap * 2.0;
            let exponent = least.log10().floor();
            let digit = [1.0, 2.0, 5.0]
                .into_iter()
                .find(|&it| round(it, exponent) >= least)
                .unwrap_or(10.0);
            let first = (start / round(digit, exponent)).ceil();
            (0..12).map(|it| round((first + f64::from(it)) * digit, exponent)).collect()
        };
        let mut ticks = vec![start, end];
        for x in [0.0].into_iter().chain(candidates).filter(|it| self.range.contains(it)) {
            if ticks.iter().all(|&it| (self.share(it) - self.share(x)).abs() >= 0.8 * gap) {
                ticks.push(x);
            }
        }
        ticks
    }

    fn warp(&self, x: f64) -> f64 {
        self.floor.map_or(x, |floor| ((x.abs() + floor).ln() - floor.ln()).copysign(x))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_range_is_even_over_exponents() {
        let wide = Axis::new(1e-30..1e6, Spacing::Auto);
        assert!(
            (wide.at(0.5) / 1e-12 - 1.0).abs() < 1e-3
                && (wide.share(1.0) - 30.0 / 36.0).abs() < 1e-4
        );
        let narrow = Axis::new(-10.0..30.0, Spacing::Auto);
        assert_eq!((narrow.at(0.5), narrow.ticks(0.2)), (10.0, vec![-10.0, 30.0, 0.0, 10.0, 20.0]));
        let whole = Axis::whole(f64::MIN_POSITIVE, f64::MAX);
        assert_eq!([whole.share(0.0), whole.share(f64::NEG_INFINITY)], [0.5, 0.0]);
    }
}
