//! The error of one result, and the summary of many.

use crate::reference::Wide;
use crate::subject::Limit;
use crate::{Arguments, Format, Grade, Runner, Subject};

/// One call, judged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Case {
    /// What went in.
    pub arguments: Arguments,
    /// What came out.
    pub got: f64,
    /// The true value, to the precision of an `f64`.
    pub expected: f64,
    /// The error in units in the last place of the true value. Infinite for a wrong special value.
    pub ulps: f64,
    /// The size of the error.
    pub absolute: f64,
    /// Whether the error is past the subject's limit, for arguments that the limit holds for.
    pub is_wrong: bool,
}

/// The errors of many calls.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// How many calls there were.
    pub count: u64,
    /// The call with the largest error in ULPs.
    pub worst: Case,
    /// The call with the largest absolute error.
    pub worst_absolute: Case,
    /// The call with the largest relative error.
    pub worst_relative: Case,
    /// How many calls were past the limit.
    pub wrong: u64,
    /// The worst of those.
    pub worst_wrong: Option<Case>,
    pub(crate) total_ulps: f64,
}

impl Case {
    /// The error as a share of the true value.
    pub fn relative(&self) -> f64 {
        if self.absolute == 0.0 || self.absolute.is_infinite() {
            self.absolute
        } else {
            self.absolute / self.expected.abs()
        }
    }
}

impl Tally {
    /// The mean error in ULPs.
    pub fn mean_ulps(&self) -> f64 {
        self.total_ulps / self.count.max(1) as f64
    }

    /// Counts one call.
    #[inline]
    pub fn add(&mut self, case: Case) {
        self.note(case);
        self.count += 1;
        self.total_ulps += case.ulps;
    }

    /// Counts the calls of another tally.
    pub fn merge(&mut self, other: &Self) {
        self.merge_worst(other);
        self.count += other.count;
        self.total_ulps += other.total_ulps;
    }

    /// Takes over the worst and the wrong calls of another tally, and leaves the mean as it is.
    pub fn merge_worst(&mut self, other: &Self) {
        let wrong = self.wrong + other.wrong;
        for case in [other.worst, other.worst_absolute, other.worst_relative]
            .into_iter()
            .chain(other.worst_wrong)
        {
            self.note(case);
        }
        self.wrong = wrong;
    }

    /// Keeps a call if it is the worst in some way, and leaves counting it to the caller.
    #[inline]
    pub(crate) fn note(&mut self, case: Case) {
        if case.ulps > self.worst.ulps {
            self.worst = case;
        }
        if case.absolute > self.worst_absolute.absolute {
            self.worst_absolute = case;
        }
        if case.relative() > self.worst_relative.relative() {
            self.worst_relative = case;
        }
        if case.is_wrong {
            self.wrong += 1;
            if self.worst_wrong.is_none_or(|worst| case.ulps > worst.ulps) {
                self.worst_wrong = Some(case);
            }
        }
    }
}

impl Subject {
    /// Runs on each of `inputs`, and judges the results.
    pub fn measure<E>(&self, inputs: &[Arguments], run: impl Runner<E>) -> Result<Vec<Case>, E> {
        let (params, result) = (self.params(), self.result());
        let packed = self.pack(inputs);
        let buffers: Vec<&[u8]> = (packed.iter().zip(params))
            .map(|(words, param)| &bytemuck::cast_slice(words)[..inputs.len() * param.bytes()])
            .collect();
        let mut words = result.pack(inputs.iter().map(|_| 0.0));
        let results = &mut bytemuck::cast_slice_mut(&mut words)[..inputs.len() * result.bytes()];
        run(&buffers, results)?;
        let judge = |(index, &arguments)| self.judge(arguments, result.read(results, index));
        Ok(inputs.iter().enumerate().map(judge).collect())
    }

    /// A buffer for each parameter.
    pub fn pack(&self, inputs: &[Arguments]) -> Vec<Vec<u64>> {
        let params = self.params().into_iter().enumerate();
        params.map(|(index, param)| param.pack(inputs.iter().map(|input| input[index]))).collect()
    }

    /// The limit in ULPs for the arguments of a call, if it holds for them.
    pub fn allowed_ulps(&self, case: &Case) -> Option<f64> {
        let unit = self.unit(case.arguments[0], case.expected);
        self.promises(case.arguments).then(|| self.allowance(case.expected, unit))
    }

    /// Compares one result with the reference.
    #[inline(always)]
    pub fn judge(&self, arguments: Arguments, got: f64) -> Case {
        let expected = self.plain(arguments);
        let extended = self.function.extended.filter(|_| self.format == Format::Double);
        if extended.is_none() && got.to_bits() == expected.to_bits() {
            return Case { arguments, got, expected, ..Case::default() };
        }
        let nearest = || self.result().round(expected);
        // A true value just short of a power of two may have been rounded up to it.
        let mut unit = self.unit(arguments[0], expected * (1.0 - f64::EPSILON / 2.0));
        let is_special = |x: &f64| *x == 0.0 || !x.is_finite();
        let has_special_argument = arguments[..self.function.arity()].iter().any(is_special);
        let keeps_edge_cases = matches!(self.grade, Grade::Precise | Grade::Half);

        let ulps = if got.is_nan() || expected.is_nan() || expected.is_infinite() {
            if got == expected || (got.is_nan() && expected.is_nan()) { 0.0 } else { f64::INFINITY }
        } else if got.is_infinite() && got == nearest() {
            0.0
        } else if got.is_infinite() {
            // Infinity counts as the number after the largest.
            let largest = self.format.largest().copysign(got);
            ((largest - expected).abs() + self.format.ulp(largest)) / unit
        } else if got == 0.0 && expected == 0.0 {
            let is_sign_wrong = keeps_edge_cases && got.to_bits() != expected.to_bits();
            if is_sign_wrong { f64::INFINITY } else { 0.0 }
        } else if let Some(extended) = extended
            && !has_special_argument
            && expected != 0.0
        {
            let truth = extended(arguments[0], arguments[1]);
            unit = self.unit(arguments[0], libm::scalbn(1.0, truth.exponent()));
            (truth - got).scaled(-Wide::from(unit).exponent()).to_f64().abs()
        } else {
            (got - expected).abs() / unit
        };

        // The specification names the result for special arguments, and then allows no error.
        let is_prescribed = keeps_edge_cases && has_special_argument;
        let is_wrong = if self.limit == Limit::Nearest || is_prescribed {
            ulps.is_infinite() || (got != nearest() && !got.is_nan())
        } else {
            ulps > self.allowance(expected, unit)
        };
        let is_wrong = is_wrong && self.promises(arguments);
        Case { arguments, got, expected, ulps, absolute: ulps * unit, is_wrong }
    }
}

impl FromIterator<Case> for Tally {
    fn from_iter<I: IntoIterator<Item = Case>>(cases: I) -> Self {
        let mut tally = Self::default();
        cases.into_iter().for_each(|case| tally.add(case));
        tally
    }
}
