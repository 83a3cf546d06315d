//! A list of passes that a user chose, run so that each can be watched, timed and verified.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::passes::{self, Options, PASSES, Pass};
use crate::{Function, Module, text, verifier};

/// What a list calls the whole of the usual pipeline.
pub const DEFAULT: &str = "default";

/// The passes that code generation cannot do without.
pub const REQUIRED: [&str; 3] = ["absorb", "loop-form", "compact"];

/// Passes in order.
#[derive(Clone, Default)]
pub struct Schedule {
    /// What the passes may do.
    pub options: Options,
    /// Whether to verify after our own passes too. Custom ones are always verified.
    pub verifies_each: bool,
    steps: Vec<Step>,
}

#[derive(Clone)]
enum Step {
    Default,
    Named(&'static Pass),
    Custom(String, Arc<dyn Fn(&mut Module) + Send + Sync>),
}

/// A pass that has just run.
pub struct Event<'a> {
    /// Its name.
    pub pass: &'a str,
    /// Its place among the passes run so far, from 1.
    pub number: usize,
    /// How long it took.
    pub time: Duration,
    /// The module as it left it.
    pub module: &'a Module,
}

/// Why a schedule could not be made or run.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A name is wrong.
    #[error("there is no pass `{0}`; the passes are {DEFAULT}, {names}", names = names())]
    Unknown(String),
    /// A pass that cannot be skipped was to be.
    #[error("the pass `{0}` cannot be skipped, as code generation needs it")]
    Required(String),
    /// A pass broke an invariant.
    #[error("the pass `{0}` left {1}")]
    Invalid(String, verifier::Error),
    /// The program is past a limit.
    #[error(transparent)]
    Limit(#[from] passes::Error),
}

/// The first pass after which a program gave other results.
#[derive(Clone, Debug)]
pub struct Culprit<T> {
    /// Its name.
    pub pass: String,
    /// As [`Event::number`].
    pub number: usize,
    /// What the judge said.
    pub verdict: T,
}

fn names() -> String {
    PASSES.iter().map(|pass| pass.name).collect::<Vec<_>>().join(", ")
}

fn find(name: &str) -> Result<&'static Pass, Error> {
    passes::find(name).ok_or_else(|| Error::Unknown(name.into()))
}

/// Leaves a pass out of the usual pipeline, wherever that is later run on `module`.
pub fn skip(module: &mut Module, name: &str) -> Result<(), Error> {
    if REQUIRED.contains(&name) {
        return Err(Error::Required(name.into()));
    }
    module.skipped_passes.push(find(name)?.name);
    Ok(())
}

impl Schedule {
    /// Appends one of [`PASSES`], or [`DEFAULT`].
    pub fn push(&mut self, name: &str) -> Result<(), Error> {
        self.steps.push(if name == DEFAULT { Step::Default } else { Step::Named(find(name)?) });
        Ok(())
    }

    /// Appends a pass over the whole module.
    pub fn push_custom(&mut self, name: &str, run: impl Fn(&mut Module) + Send + Sync + 'static) {
        self.steps.push(Step::Custom(name.into(), Arc::new(run)));
    }

    /// Makes `module` ready for launches that use this schedule in place of the usual pipeline.
    ///
    /// A last [`DEFAULT`] is left to the launch, which knows more. Otherwise the launch adds only
    /// the [`REQUIRED`] passes.
    pub fn prepare(&self, module: &mut Module) -> Result<(), Error> {
        if let [steps @ .., Step::Default] = &self.steps[..] {
            return Self { steps: steps.to_vec(), ..*self }.run(module, None);
        }
        self.run(module, None)?;
        let optional = PASSES.iter().map(|pass| pass.name).filter(|name| !REQUIRED.contains(name));
        module.skipped_passes.extend(optional);
        Ok(())
    }

    /// Runs the passes. `watch` sees each that leaves valid IR, those inside [`DEFAULT`] too.
    pub fn run(
        &self,
        module: &mut Module,
        mut watch: Option<&mut dyn FnMut(Event<'_>)>,
    ) -> Result<(), Error> {
        let is_watched = watch.is_some() || self.verifies_each;
        let mut number = 0;
        for step in &self.steps {
            let mut finish = |pass: &str, time, module: &Module| {
                if self.verifies_each || matches!(step, Step::Custom(..)) {
                    verifier::verify(module).map_err(|error| Error::Invalid(pass.into(), error))?;
                }
                number += 1;
                watch.iter_mut().for_each(|watch| watch(Event { pass, number, time, module }));
                Ok(())
            };
            let begun = Instant::now();
            match step {
                Step::Default if !is_watched => passes::optimize(module, &self.options)?,
                Step::Default => run_default(module, &self.options, &mut finish)?,
                Step::Named(pass) => {
                    pass.run(module, &self.options)?;
                    finish(pass.name, begun.elapsed(), module)?;
                }
                Step::Custom(name, run) => {
                    run(module);
                    finish(name, begun.elapsed(), module)?;
                }
            }
        }
        Ok(())
    }

    /// Shows `judge` the module after each pass that changes it, until it finds fault.
    pub fn first_wrong<T>(
        &self,
        module: &Module,
        mut judge: impl FnMut(&Module) -> Option<T>,
    ) -> Result<Option<Culprit<T>>, Error> {
        let (mut culprit, mut judged) = (None, text::print(module));
        let schedule = Self { verifies_each: true, ..self.clone() };
        let mut watch = |Event { pass, number, module, .. }: Event<'_>| {
            if culprit.is_none() && std::mem::replace(&mut judged, text::print(module)) != judged {
                culprit =
                    judge(module).map(|verdict| Culprit { pass: pass.into(), number, verdict });
            }
        };
        let outcome = schedule.run(&mut module.clone(), Some(&mut watch));
        if culprit.is_some() { Ok(culprit) } else { outcome.map(|()| None) }
    }
}

/// The pipeline shows only the function at hand, so a second module is kept in step with it.
fn run_default(
    module: &mut Module,
    options: &Options,
    finish: &mut dyn FnMut(&str, Duration, &Module) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut shown, mut outcome) = (module.clone(), Ok(()));
    let ids: rustc_hash::FxHashMap<_, _> =
        module.functions.iter().map(|(id, function)| (function.name.clone(), id)).collect();
    let mut begun = Instant::now();
    let mut observer = |pass, function: &Function| {
        let time = begun.elapsed();
        if outcome.is_ok() {
            shown.functions[ids[&function.name]] = function.clone();
            outcome = finish(pass, time, &shown);
        }
        begun = Instant::now();
    };
    // The pipeline cannot be stopped, and may trip over invalid IR. The first error is reported.
    let optimize = AssertUnwindSafe(|| passes::optimize_observed(module, options, &mut observer));
    let ended = panic::catch_unwind(optimize);
    outcome?;
    Ok(ended.unwrap_or_else(|payload| panic::resume_unwind(payload))?)
}
