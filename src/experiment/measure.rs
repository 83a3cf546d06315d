//! Measuring what an experiment changes.

use std::fmt;
use std::time::Duration;

use cranecl_runtime::{self as runtime, Timings};

use crate::{Error, Program, Report, Settings, Specialize};

/// The times of two programs, A and B, that were launched in turns.
#[derive(Clone, Debug)]
pub struct Comparison(Timings);

/// Times `launch` on each of two programs, `rounds` times in turns, after one launch that compiles.
///
/// `launch` should use the settings that it is given, which keep the code from changing meanwhile.
pub fn compare(
    programs: [&Program; 2],
    rounds: u32,
    mut launch: impl FnMut(&Program, &Settings) -> Result<Report, Error>,
) -> Result<Comparison, Error> {
    let settings = Settings::new().specialize(Specialize::Always).tune(false);
    let mut run = |side: usize| launch(programs[side], &settings).map(|it| it.run_time());
    (0..2).try_for_each(|side| run(side).map(drop))?;
    Timings::measure(2, rounds, run).map(Comparison)
}

impl Comparison {
    /// The median times of A and of B.
    pub fn times(&self) -> [Duration; 2] {
        [0, 1].map(|side| Duration::from_secs_f64(self.0.seconds(side).median))
    }

    /// How many times as fast as A B ran, in the median round.
    pub fn speedup(&self) -> f64 {
        self.0.speedup(1, 0).median
    }

    /// The speed-ups between which the middle half of the rounds lie.
    pub fn quartiles(&self) -> [f64; 2] {
        let spread = self.0.speedup(1, 0);
        [spread.low, spread.high]
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (speedup, [low, high]) = (self.speedup(), self.quartiles());
        write!(formatter, "{speedup:.2} times as fast (middle half: {low:.2} to {high:.2})")
    }
}

/// What the work-items of a launch did on one source line. See [`Settings::count`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineCounts {
    /// The file's name; empty for code that has no line.
    pub file: String,
    /// The line, counted from 1; 0 for code that has none.
    pub line: u32,
    /// The instructions and branches that ran, those of builtins included.
    pub operations: u64,
    /// The bytes read from memory that is not private.
    pub bytes_read: u64,
    /// The bytes written to such memory.
    pub bytes_written: u64,
}

impl Report {
    /// What each line did, in source order. Empty unless [`Settings::count`] asked for it.
    pub fn counts(&self) -> Vec<LineCounts> {
        let files = &self.kernel.program().module().files;
        let lines = self.report.profile.iter().flatten().map(|(position, counts)| {
            let file = files.get(usize::from(position.file)).filter(|_| position.line != 0);
            LineCounts {
                file: file.map_or(String::new(), |it| it.name.clone()),
                line: position.line,
                operations: counts.operations,
                bytes_read: counts.bytes_read,
                bytes_written: counts.bytes_written,
            }
        });
        lines.collect()
    }
}

/// From now on, writes the code that this process compiles to `jit-PID.dump` in `folder`, with its
/// source lines, for `perf inject --jit`.
pub fn record_for_perf(folder: impl AsRef<std::path::Path>) -> Result<(), Error> {
    let folder = folder.as_ref();
    let describe = |error| format!("cannot record for perf in {}: {error}", folder.display());
    runtime::record_for_perf(folder).map_err(|it| runtime::Error::System(describe(it)).into())
}
