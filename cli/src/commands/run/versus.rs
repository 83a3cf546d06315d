//! A/B runs: one kernel under two configurations.

use std::ffi::OsString;

use clap::Parser;
use cranecl_runtime::{Options, Spread, Timings};

use super::job::Job;
use super::{Run, milliseconds};
use crate::failure::{Failure, Outcome};
use crate::source::wrap_build_options;
use crate::{Command, CommandLine, terminal};

/// The pairs of launches that are timed unless `--repeat` says otherwise.
const PAIRS: u32 = 21;

impl Run {
    /// Times `first` against the same command with the flags of `--versus` added.
    pub(super) fn compare(&self, first: &mut Job) -> Outcome {
        let mut second = self.rival()?.job()?;
        second.silence();
        second.launch()?;
        let difference =
            first.arguments.difference(&second.arguments, self.tolerance.unwrap_or(0.0));
        let (jobs, pairs) = ([first, &mut second], self.repeat.unwrap_or(PAIRS));
        let timings =
            Timings::measure(2, pairs, |side| Job::launch(jobs[side]).map(|it| it.run_time))?;
        for (side, name) in ["A", "B"].into_iter().enumerate() {
            let median =
                milliseconds(std::time::Duration::from_secs_f64(timings.seconds(side).median));
            terminal::remark(&format!("{name}: {median} (median of {pairs})"));
        }
        let Spread { low, median, high } = timings.speedup(1, 0);
        terminal::remark(&format!(
            "B runs {median:.2} times as fast as A (middle half of the pairs: {low:.2} to {high:.2})"
        ));
        match difference {
            Some(difference) => Err(Failure::new(format!("A and B disagree: {difference}"))),
            None => {
                terminal::remark("the outputs agree");
                Ok(())
            }
        }
    }

    fn rival(&self) -> Outcome<Self> {
        let flags = self.versus.as_deref().unwrap_or_default();
        let flags = Options::split(flags).map_err(Failure::usage)?.into_iter().map(OsString::from);
        let words = wrap_build_options(std::env::args_os().chain(flags));
        let Command::Run(mut rival) = CommandLine::parse_from(words).command else {
            unreachable!("the words start as this command's did")
        };
        if let Some(file) = &self.versus_file {
            rival.input.file = file.clone();
        }
        let added = rival.arguments.split_off(self.arguments.len());
        rival.arguments.retain(|(name, _)| added.iter().all(|(other, _)| other != name));
        rival.arguments.extend(added);
        Ok(*rival)
    }
}
