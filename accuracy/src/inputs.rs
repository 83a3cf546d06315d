//! Arguments to try: even ones over a range, and ones where an implementation is likely to fail.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};
use std::ops::Range;

use fastrand::Rng;

use crate::{Arguments, Column, Format, Subject};

impl Subject {
    /// A first argument that is uniform over `range`, and small ones after it.
    pub fn even_input(&self, range: &Range<f64>, rng: &mut Rng) -> Arguments {
        self.fit([uniform(range, rng), uniform(&(-4.0..4.0), rng), uniform(&(-4.0..4.0), rng)])
    }

    /// Arguments from the whole of the types, leaning toward the hard ones.
    pub fn hard_input(&self, rng: &mut Rng) -> Arguments {
        let x = self.hard_number(rng);
        let most = f64::from(self.format.most_exponent() + self.format.fraction_bits());
        let y = match rng.u8(..8) {
            // A power that is as large as it can be magnifies the error of the logarithm.
            0..3 if self.function.name.starts_with("pow") => {
                uniform(&(-most..most), rng) / x.abs().log2()
            }
            0 => x * uniform(&(-2.0..2.0), rng),
            1 => 2.0 * x / f64::from(rng.i32(-300..300)),
            2 => uniform(&(-2.0 * most..2.0 * most), rng),
            3 => rng.i32(-9..10).into(),
            4 => uniform(&(-4.0..4.0), rng),
            _ => self.hard_number(rng),
        };
        // An addend that cancels the product shows whether the product was rounded.
        self.fit([x, y, if rng.bool() { -x * self.format.round(y) } else { self.hard_number(rng) }])
    }

    /// Each combination of zeros, infinities, NaN, the ends of the type and a few small numbers.
    pub fn edge_inputs(&self) -> Vec<Arguments> {
        let mut inputs = vec![[0.0; 3]];
        for (index, param) in self.params().into_iter().enumerate() {
            let mut edges = match param {
                Column::Real(format) => edges(format),
                Column::Int => {
                    vec![0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, i32::MAX.into(), i32::MIN.into()]
                }
            };
            // Three arguments would have too many combinations.
            if self.function.arity() == 3 {
                edges.truncate(10);
            }
            let with_each_edge = |mut input: Arguments| {
                edges.iter().map(move |&edge| {
                    input[index] = edge;
                    input
                })
            };
            inputs = inputs.into_iter().flat_map(with_each_edge).collect();
        }
        inputs
    }

    /// The nearest arguments that the parameters can hold.
    pub fn fit(&self, mut arguments: Arguments) -> Arguments {
        for (index, x) in arguments.iter_mut().enumerate() {
            *x = match self.function.params.as_bytes().get(index) {
                Some(b'x') => self.format.round(*x),
                Some(b'n') => (*x as i32).into(),
                _ => 0.0,
            };
        }
        arguments
    }

    fn hard_number(&self, rng: &mut Rng) -> f64 {
        let format = self.format;
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        let most = f64::from(format.most_exponent() + format.fraction_bits());
        let landmark = match rng.u8(..12) {
            0..3 => return format.decode(rng.u64(..)),
            3..5 => return format.round(uniform(&self.function.usual_range, rng)),
            5 => return format.round(sign * uniform(&(-30.0..34.0), rng).exp2()),
            6 => return format.round(sign * uniform(&(-2.0..most.log2()), rng).exp2()),
            // Where a range reduction cancels, or passes from one multiple to the next.
            7 => uniform(&(0.0..34.0), rng).exp2().round() * FRAC_PI_2 / 2.0,
            8 => uniform(&(0.0..most.log2() + 1.0), rng).exp2().round() * LN_2 / 2.0,
            9 => uniform(&(0.0..9.0), rng).exp2().round() / 4.0,
            10 => SQRT_2 * f64::from(rng.i32(-2..2)).exp2(),
            _ => 1.0,
        };
        let reach = 1 << rng.i32(0..format.fraction_bits() - 2);
        format.step(format.round(sign * landmark), rng.i64(-reach..=reach))
    }
}

fn edges(format: Format) -> Vec<f64> {
    let (normal, whole) = (format.least_normal(), f64::from(format.fraction_bits()).exp2());
    let magnitudes =
        [0.0, f64::INFINITY, f64::NAN, 1.0, format.largest(), format.decode(1), normal]
            .into_iter()
            .chain([format.step(normal, -1), format.step(1.0, -1), format.step(1.0, 1)])
            .chain([format.step(0.5, -1), 0.5, 1.5, 2.0, 3.0, whole - 0.5, whole + 1.0]);
    magnitudes.flat_map(|x| [x, -x]).collect()
}

fn uniform(range: &Range<f64>, rng: &mut Rng) -> f64 {
    let share = rng.f64();
    range.start * (1.0 - share) + range.end * share
}
