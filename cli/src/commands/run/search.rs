//! Looks for the first pass that changes a launch's results, with the interpreter as the judge.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cranecl_runtime::process::lock;
use cranecl_runtime::{Printer, Program};

use super::Run;
use super::job::{Job, time_limit};
use crate::failure::{Failure, Outcome};
use crate::terminal;

impl Run {
    pub(super) fn find_wrong_pass(&self) -> Outcome {
        let program = self.input.build()?;
        let (schedule, module) = self.code.passes.schedule(&program)?;
        let (reference, printed, time) = self.interpret(&program, None)?;
        // A wrong pass may leave a loop that never ends.
        let limit = Some(time_limit(time));
        let culprit = schedule.first_wrong(&module, |module| {
            let changed = program.with_module(module.clone()).map_err(Failure::from);
            match changed.and_then(|changed| self.interpret(&changed, limit)) {
                Ok((_, text, _)) if text != printed => Some("the kernel prints other text".into()),
                Ok((job, ..)) => {
                    reference.arguments.difference(&job.arguments, self.tolerance.unwrap_or(0.0))
                }
                Err(failure) => Some(format!("the launch fails\n{failure}")),
            }
        })?;
        match culprit {
            Some(it) => Err(Failure::new(format!(
                "after pass {}, `{}`, {}",
                it.number, it.pass, it.verdict
            ))),
            None => terminal::print("no pass changes the results\n"),
        }
    }

    /// Gives the finished job, what it printed, and how long it ran.
    fn interpret(
        &self,
        program: &Program,
        limit: Option<Duration>,
    ) -> Outcome<(Job, Vec<u8>, Duration)> {
        let mut job = self.job_for(program, Duration::ZERO)?;
        let printed = Arc::new(Mutex::new(Vec::new()));
        let sink = printed.clone();
        let print = move |text: &[u8]| lock(&sink).extend(text);
        job.settings.printer = Some(Printer(Arc::new(print)));
        job.settings.interpret = true;
        job.settings.timeout = job.settings.timeout.or(limit);
        let time = job.launch()?.run_time;
        let text = lock(&printed).clone();
        Ok((job, text, time))
    }
}
