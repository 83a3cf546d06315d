//! Internal to cranecl: turns one kernel of an optimized module into machine code.
//!
//! A [`Variant`] says what may be assumed about the launch. The result, a [`Compiled`], runs any
//! range of work-groups on the calling thread. This crate knows nothing of OpenCL C or of threads.
//!
//! The stages are `prepare`, `vectorize`, `finish`, `lower`, `assemble` with `widen`, and `run`.

mod assemble;
mod finish;
mod frame;
mod listing;
mod lower;
mod prepare;
mod report;
mod run;
mod safety;
mod tables;
mod target;
mod variant;
mod vectorize;
mod widen;

pub use cranecl_ir::{Fault, FaultKind, Geometry, Launch, Object, Stop};
pub use report::{Error, Explanation, RegionReport, Stage};
pub use run::Compiled;
pub use safety::Safety;
pub use target::Target;
pub use variant::{Facts, Variant};

use std::panic::{AssertUnwindSafe, catch_unwind};

use cranecl_ir::{Function, Kernel, Module, text, verifier};

use assemble::{Assembly, Failure};
use frame::Layout;
use tables::Tables;
use target::Machine;

/// Compiles `kernel` for this machine. `module` is linked and optimized.
pub fn compile(module: &Module, kernel: &Kernel, variant: &Variant) -> Result<Compiled, Error> {
    let target = Target::host()?;
    without_panics(|| {
        let (job, functions) = Job::assemble(module, kernel, variant, &target, false)?;
        Compiled::new(
            target.isa(job.machine),
            &functions,
            (job.layout, job.tables),
            module.host_calls.clone(),
            job.explanation,
            variant.clone(),
        )
    })
}

/// The text of one stage of compiling `kernel` for `target`.
pub fn emit(
    module: &Module,
    kernel: &Kernel,
    variant: &Variant,
    target: &Target,
    stage: Stage,
) -> Result<String, Error> {
    without_panics(|| {
        if stage == Stage::Asm {
            let (_, functions) = Job::assemble(module, kernel, variant, target, true)?;
            return Ok(functions.iter().map(|f| format!("{}:\n{}", f.name, f.listing)).collect());
        }
        let mut job = Job::vectorize(module, kernel, variant, target.machine(variant))?;
        if stage == Stage::Graph {
            return Ok(text::graph(module, &job.functions));
        }
        let count = 0..job.functions.len();
        let print = |index: usize| match stage {
            Stage::Clif => {
                format!("; {}\n{}", job.functions[index].name.clone(), job.lower(index, target).0)
            }
            _ => text::print_function(module, &job.functions[index]),
        };
        Ok(count.map(print).collect())
    })
}

/// A kernel on its way through the stages.
struct Job {
    machine: Machine,
    layout: Layout,
    tables: Tables,
    /// The function that runs work-groups, then its helpers.
    functions: Vec<Function>,
    explanation: Explanation,
}

impl Job {
    fn vectorize(
        module: &Module,
        kernel: &Kernel,
        variant: &Variant,
        machine: Machine,
    ) -> Result<Self, Error> {
        let (mut layout, mut tables) = (Layout::new(), Tables::default());
        let prepared = prepare::prepare(module, kernel, variant, &mut layout, &mut tables);
        let (mut functions, explanation) =
            vectorize::vectorize(&prepared, variant, machine, &mut layout, &mut tables);
        let machine = machine.limited_to(explanation.vector_bits);
        for function in &mut functions {
            finish::finish(function, machine);
            if cfg!(debug_assertions) {
                verifier::verify_vectorized(module, function).map_err(Error::internal)?;
            }
        }
        Ok(Self { machine, layout, tables, functions, explanation })
    }

    fn lower(
        &mut self,
        index: usize,
        target: &Target,
    ) -> (cranelift_codegen::ir::Function, lower::Notes) {
        let isa = (&**target.isa(self.machine), self.machine);
        lower::lower(&self.functions[index], index == 0, isa, &mut self.layout)
    }

    /// Goes all the way, and again with narrower registers if widening refuses an instruction.
    fn assemble(
        module: &Module,
        kernel: &Kernel,
        variant: &Variant,
        target: &Target,
        is_listed: bool,
    ) -> Result<(Self, Vec<Assembly>), Error> {
        let (mut machine, mut refusal) = (target.machine(variant), None);
        loop {
            let mut job = Self::vectorize(module, kernel, variant, machine)?;
            machine = job.machine;
            job.explanation.not_widened = refusal;
            job.explanation.specialized = variant.facts.describe(kernel);
            let count = 0..job.functions.len();
            let assemble = |index: usize| {
                let lowered = job.lower(index, target);
                let name = &job.functions[index].name;
                assemble::assemble(
                    name,
                    lowered,
                    (&**target.isa(machine), machine),
                    is_listed.then_some(module),
                )
            };
            match count.map(assemble).collect() {
                Ok(functions) => return Ok((job, functions)),
                Err(Failure::Error(error)) => return Err(error),
                Err(Failure::NotWidened(widen::Refusal(instruction))) => {
                    (machine, refusal) =
                        (machine.limited_to(machine.vector_bits() / 2), Some(instruction));
                }
            }
        }
    }
}

/// A bug here or in Cranelift must not take the host down.
fn without_panics<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Err(Error::internal(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic")))
    })
}
