//! The flags that choose the optimizer's passes.

use cranecl_runtime::Program;
use cranecl_runtime::ir::Module;
use cranecl_runtime::ir::schedule::{self, DEFAULT, Schedule};

use crate::failure::{Failure, Outcome};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Passes")]
pub struct PassFlags {
    /// The passes to run, in order; `default` is the usual pipeline
    #[arg(long, value_name = "A,B", default_value = DEFAULT)]
    passes: String,

    /// Passes to leave out of the usual pipeline
    #[arg(long, value_name = "A,B", default_value = "", hide_default_value = true)]
    skip_passes: String,

    /// Inline only what barriers require
    #[arg(long)]
    pub minimal_inlining: bool,
}

impl PassFlags {
    /// The passes, and a copy of the program's IR to run them on.
    pub fn schedule(&self, program: &Program) -> Outcome<(Schedule, Module)> {
        let (mut schedule, mut module) = (Schedule::default(), program.module().clone());
        schedule.options.inline_only_barriers = self.minimal_inlining;
        names(&self.passes).try_for_each(|name| schedule.push(name))?;
        names(&self.skip_passes).try_for_each(|name| schedule::skip(&mut module, name))?;
        Ok((schedule, module))
    }

    /// The program, changed so that its launches use these passes.
    pub fn apply(&self, program: Program) -> Outcome<Program> {
        if self.passes == DEFAULT && self.skip_passes.is_empty() {
            return Ok(program);
        }
        let (schedule, mut module) = self.schedule(&program)?;
        schedule.prepare(&mut module)?;
        Ok(program.with_module(module)?)
    }
}

/// The module without the functions that no kernel calls. One with no kernel stays whole.
pub fn pruned(mut module: Module) -> Outcome<Module> {
    if module.kernels.is_empty() {
        return Ok(module);
    }
    // Calls that were inlined count until their leftovers are dropped.
    let mut schedule = Schedule::default();
    schedule.push("compact")?;
    schedule.run(&mut module, None)?;
    Ok(cranecl_runtime::extract(&module, &module.kernels))
}

/// The names in a list with commas.
pub fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty())
}

impl From<schedule::Error> for Failure {
    fn from(error: schedule::Error) -> Self {
        match error {
            schedule::Error::Unknown(_) | schedule::Error::Required(_) => Self::usage(error),
            _ => Self::new(error),
        }
    }
}
