//! Internal to cranecl: turns one kernel of an optimized module into machine code.
//!
//! A [`Variant`] says what may be assumed about the launch. The result, a [`Compiled`], runs any
//! range of work-groups on the calling thread. This crate knows nothing of OpenCL C or of threads.
//!
//! Work-items run in *packets*, one in each SIMD lane. The stages are:
//!
//! 1. `prepare` specializes the scalar IR, adds checks, and cuts it into *regions* at barriers.
//! 2. `strategy` lists the legal ways to fill the lanes, and ranks them.
//! 3. `vectorize` gives values their lanes, and adds the loops over groups and packets.
//! 4. `finish` leaves only operations that the machine has.
//! 5. `lower` translates those to Cranelift's IR.
//! 6. `assemble` has Cranelift compile it, and `widen` re-encodes that for 256 or 512 bits.
//! 7. `run` maps the code and calls it, with a pointer to its `frame`.

mod assemble;
mod blame;
mod finish;
mod frame;
mod hooks;
mod listing;
mod lower;
mod operations;
mod prepare;
mod report;
mod run;
mod safety;
mod strategy;
mod symbol;
mod tables;
mod target;
mod variant;
mod vectorize;
mod widen;

pub use cranecl_ir::{Fault, FaultKind, Geometry, Launch, Object, Stop};
pub use hooks::Hooks;
pub use report::{Error, Explanation, RegionReport, Stage};
pub use run::{Compiled, Workspace};
pub use safety::Safety;
pub use strategy::{Candidate, Extent, Lanes, Strategy, Wish};
pub use symbol::Symbol;
pub use target::Target;
pub use variant::{Facts, Variant};

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use cranecl_ir::{Function, Kernel, Module, text, verifier};

use assemble::{Assembly, Failure};
use frame::Layout;
use prepare::Prepared;
use tables::Tables;
use target::Machine;

/// One kernel of a linked and optimized module, and what it is to be compiled for.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the types say it")]
pub struct Subject<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub variant: &'a Variant,
    pub target: &'a Target,
    pub extent: Extent,
    pub hooks: &'a Hooks,
}

/// A prepared kernel, and the strategies that are legal for it.
pub struct Survey<'a> {
    subject: Subject<'a>,
    prepared: Prepared,
    layout: Layout,
    tables: Tables,
    candidates: Vec<Candidate>,
}

impl<'a> Subject<'a> {
    /// Lists the strategies that come closest to `wish`. `items` is what to call lanes along the
    /// kernel's x: [`Lanes::X`], unless the caller has transposed or bundled the kernel.
    pub fn survey(self, items: Lanes, wish: Wish) -> Result<Survey<'a>, Error> {
        without_panics(|| {
            let machine = self.target.machine(self.variant, wish.vector_bits.unwrap_or(512));
            let may_be_items = wish.lanes.map_or(wish.width != Some(1), Lanes::are_items);
            // For lanes from components, a requested width caps the size of a register.
            let is_packed = wish.lanes == Some(Lanes::Components);
            let machine = machine.limited_to(
                wish.width.filter(|_| is_packed).map_or(512, |it| 32 * u16::from(it.clamp(4, 16))),
            );
            let lanes = if may_be_items { Lanes::X } else { wish.lanes.unwrap_or(Lanes::Scalar) };
            let mut survey =
                self.prepare(if machine.has_vectors { lanes } else { Lanes::Scalar }, 0, machine)?;
            let Prepared { run_length, schedule, uses_sub_groups, .. } = &survey.prepared;
            let has_vectors = *run_length > 0 && schedule.regions.len() == 1 && !uses_sub_groups;
            let packed = (has_vectors && !wish.is_forcing() && !self.variant.quick).then(|| {
                self.prepare(Lanes::Components, 0, machine.limited_to(32 * u16::from(*run_length)))
            });
            let packed = packed.transpose()?.map(|it| it.prepared);
            let setting = (machine, self.extent);
            survey.candidates = strategy::list(
                &survey.prepared,
                packed.as_ref(),
                self.variant,
                setting,
                items,
                wish,
            );
            if let Some(model) = &self.hooks.cost_model {
                let function = &self.module.functions[self.kernel.function];
                survey
                    .candidates
                    .iter_mut()
                    .for_each(|it| it.cost = model(it, function, &self.extent));
                survey.candidates.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            }
            Ok(survey)
        })
    }

    fn prepare(self, lanes: Lanes, block: u16, machine: Machine) -> Result<Survey<'a>, Error> {
        let (mut layout, mut tables) = (Layout::new(), Tables::default());
        let prepared = prepare::prepare(self, (lanes, block, machine), &mut layout, &mut tables)?;
        Ok(Survey { subject: self, prepared, layout, tables, candidates: Vec::new() })
    }
}

impl Survey<'_> {
    /// The strategies, best guess first. There is at least one.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// Whether all work-items of a group reach the same barriers, whatever memory holds.
    pub fn keeps_in_step(&self) -> bool {
        self.prepared.schedule.is_certain
    }

    /// Compiles the best guess. The target is this machine.
    pub fn compile(self) -> Result<Compiled, Error> {
        let Subject { module, variant, target, .. } = self.subject;
        without_panics(|| {
            let (job, functions) = self.assemble(false)?;
            let trampoline =
                if job.tables.has_rescues { trampoline(target, job.machine)? } else { 0 };
            Compiled::new(
                target.isa(job.machine),
                &functions,
                (job.layout, job.tables),
                module.host_calls.clone(),
                job.explanation,
                variant.clone(),
                trampoline,
            )
        })
    }

    /// The text of one stage of compiling the best guess.
    pub fn emit(self, stage: Stage) -> Result<String, Error> {
        let Subject { module, target, .. } = self.subject;
        without_panics(|| {
            if stage == Stage::Asm {
                let (job, functions) = self.assemble(true)?;
                let refusal =
                    job.explanation.not_widened.map(|it| format!("; not widened: {it}\n"));
                let listings = functions.iter().map(|f| format!("{}:\n{}", f.name, f.listing));
                return Ok(refusal.into_iter().chain(listings).collect());
            }
            let strategy = self.candidates[0].strategy;
            let mut job = self.vectorize(strategy)?;
            if stage == Stage::Graph {
                return Ok(text::graph(module, &job.functions));
            }
            let count = 0..job.functions.len();
            let print = |index: usize| match stage {
                Stage::Clif => {
                    format!(
                        "; {}\n{}",
                        job.functions[index].name.clone(),
                        job.lower(index, target).0
                    )
                }
                _ => text::print_function(module, &job.functions[index]),
            };
            Ok(count.map(print).collect())
        })
    }

    fn vectorize(self, strategy: Strategy) -> Result<Job, Error> {
        let subject @ Subject { module, kernel, variant, target, extent, .. } = self.subject;
        let advice = if self.prepared.lanes.are_items() {
            strategy::advice(&self.prepared, extent)
        } else {
            Vec::new()
        };
        let machine = target.machine(variant, strategy.vector_bits);
        let is_ready = self.prepared.lanes == strategy.lanes
            || self.prepared.lanes.are_items() && strategy.lanes.are_items();
        let is_ready = is_ready && strategy.block == 0;
        let Survey { prepared, mut layout, mut tables, .. } = if is_ready {
            self
        } else {
            subject.prepare(strategy.lanes, strategy.block, machine)?
        };
        let (mut functions, mut explanation) =
            vectorize::vectorize(&prepared, variant, (strategy, machine), &mut layout, &mut tables);
        (explanation.advice, explanation.specialized) = (advice, variant.facts.describe(kernel));
        for function in &mut functions {
            finish::finish(function, machine, variant.quick, &mut layout, &mut explanation.remarks);
            if cfg!(debug_assertions) {
                verifier::verify_vectorized(module, function).map_err(Error::internal)?;
            }
        }
        explanation.remarks.retain(|(position, _)| position.line != 0);
        explanation.remarks.sort_unstable();
        explanation.remarks.dedup();
        Ok(Job { machine, layout, tables, functions, explanation })
    }

    /// Compiles the best guess to machine code. If widening refuses an instruction, it starts again
    /// with narrower registers.
    fn assemble(mut self, is_listed: bool) -> Result<(Job, Vec<Assembly>), Error> {
        let subject @ Subject { module, target, .. } = self.subject;
        let (mut strategy, mut refusal) = (self.candidates[0].strategy, None);
        loop {
            let mut job = self.vectorize(strategy)?;
            job.explanation.not_widened = refusal;
            let (count, machine) = (0..job.functions.len(), job.machine);
            let assemble = |index: usize| {
                let lowered = job.lower(index, target);
                let (name, isa) = (&job.functions[index].name, (&**target.isa(machine), machine));
                assemble::assemble(
                    name,
                    lowered,
                    isa,
                    is_listed.then_some(module),
                    subject.hooks.keeps_lines,
                )
            };
            match count.map(assemble).collect() {
                Ok(functions) => return Ok((job, functions)),
                Err(Failure::Error(error)) => return Err(error),
                Err(Failure::NotWidened(widen::Refusal(instruction))) => {
                    (strategy.vector_bits, refusal) = (strategy.vector_bits / 2, Some(instruction));
                    self = subject.prepare(
                        strategy.lanes,
                        0,
                        machine.limited_to(strategy.vector_bits),
                    )?;
                }
            }
        }
    }
}

/// A kernel on its way through the later stages.
struct Job {
    machine: Machine,
    layout: Layout,
    tables: Tables,
    /// The function that runs work-groups, then its helpers.
    functions: Vec<Function>,
    explanation: Explanation,
}

impl Job {
    fn lower(
        &mut self,
        index: usize,
        target: &Target,
    ) -> (cranelift_codegen::ir::Function, lower::Notes) {
        let isa = (&**target.isa(self.machine), self.machine);
        lower::lower(&self.functions[index], index == 0, isa, &mut self.layout)
    }
}

/// The address of [`vectorize::trampoline`], which all kernels with such registers share.
fn trampoline(target: &Target, machine: Machine) -> Result<usize, Error> {
    static CODE: [OnceLock<run::Code>; 3] = [const { OnceLock::new() }; 3];
    let slot = &CODE[usize::from(machine.vector_bits() / 256)];
    if let Some(code) = slot.get() {
        return Ok(code.addresses[0]);
    }
    // It is not compiled under the lock, which a `fork` could leave held.
    let (function, isa) = (vectorize::trampoline(), target.isa(machine));
    let lowered = lower::lower(&function, false, (&**isa, machine), &mut Layout::new());
    let assembly = match assemble::assemble(&function.name, lowered, (&**isa, machine), None, false)
    {
        Ok(assembly) => assembly,
        Err(Failure::Error(error)) => return Err(error),
        Err(Failure::NotWidened(widen::Refusal(instruction))) => {
            return Err(Error::Internal(instruction));
        }
    };
    let code = run::Code::new(isa, &[assembly])?;
    Ok(slot.get_or_init(|| code).addresses[0])
}

/// A bug here or in Cranelift must not take the host down.
fn without_panics<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Err(Error::internal(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic")))
    })
}
