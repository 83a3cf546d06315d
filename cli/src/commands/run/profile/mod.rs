//! `--profile`: each source line's share of the time in compiled code.

#[cfg_attr(not(unix), path = "no_sampler.rs")]
mod sampler;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cranecl_runtime::Report;
use cranecl_runtime::ir::Position;
use serde_json::{Value, json};

use super::Run;
use super::job::Job;
use crate::data::output;
use crate::failure::{Failure, Outcome};
use crate::{listing, terminal};
use sampler::Sampler;

/// Without `--repeat`, launches go on until there are so many samples, or for so long.
const ENOUGH_SAMPLES: usize = 600;
const LONGEST: Duration = Duration::from_secs(3);

impl Run {
    /// Launches the kernel again while sampling the code that `first` ran. Gives those launches' reports.
    pub(super) fn profile(&self, job: &mut Job, first: &Report) -> Outcome<Vec<Report>> {
        let symbols = first.symbols();
        let sampler =
            Sampler::start(symbols).map_err(|it| Failure::new(format!("cannot sample: {it}")))?;
        let (begun, mut reports, mut launches) = (Instant::now(), Vec::new(), 0);
        while self
            .repeat
            .map_or(sampler.count() < ENOUGH_SAMPLES && begun.elapsed() < LONGEST, |it| {
                launches < it
            })
        {
            let report = job.launch()?;
            reports.extend((reports.len() < ENOUGH_SAMPLES).then_some(report));
            launches += 1;
        }
        let (addresses, elsewhere) = sampler.stop();
        let mut lines = BTreeMap::<Position, f64>::new();
        for (at, samples) in symbols.iter().flat_map(|it| it.blame(&addresses)) {
            *lines.entry(Position::new(at.file, at.line, 0)).or_default() += samples;
        }
        let (files, total) = (&job.kernel.program().module().files, addresses.len());
        let share = |count: f64| count / total as f64;
        let rows = lines.iter().map(|(&at, &count)| (at, format!("{:6.1}%", 100.0 * share(count))));
        terminal::remark(&format!(
            "  share  source\n{}{total} samples in compiled code over {launches} launches, and {elsewhere} outside it",
            listing::by_line(files, rows)
        ));
        if let Some(path) = &self.json {
            let line = |(at, &count): (&Position, &f64)| {
                let file =
                    files.get(usize::from(at.file)).filter(|_| at.line != 0).map(|it| &it.name);
                json!({ "file": file, "line": at.line, "share": share(count) })
            };
            let mut lines: Vec<_> = lines.iter().collect();
            lines.sort_by(|a, b| b.1.total_cmp(a.1));
            let lines: Value = lines.into_iter().map(line).collect();
            let whole = json!({ "lines": lines, "samples": total, "samples_outside": elsewhere, "launches": launches });
            output::save_or_print(Some(path), &format!("{whole:#}\n"))?;
        }
        Ok(reports)
    }
}
