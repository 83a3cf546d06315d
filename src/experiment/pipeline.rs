//! Choosing passes, and writing new ones.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cranecl_runtime::Hooks;
use cranecl_runtime::ir::analysis::Cfg;
use cranecl_runtime::ir::schedule::{self, Schedule};
use cranecl_runtime::ir::{Module, text};

use super::context::Access;
use super::{Builder, Candidate, Context, Function, Linkage, Op, Value, refusal};
use crate::{Error, Program, Settings};

/// Passes in order, to use in place of the usual pipeline.
///
/// ```
/// use cranecl::experiment::{BinaryOp, Op, Pipeline, rewrite};
///
/// let program = cranecl::Program::build("kernel void k(global int *x) { x[0] -= x[1]; }")?;
/// let pipeline = Pipeline::new()
///     .pass("promote")
///     .custom("swap", |function| {
///         rewrite(function, |builder, op| match *op {
///             Op::Binary(BinaryOp::Sub, a, b) => Some(builder.binary(BinaryOp::Sub, b, a)),
///             _ => None,
///         })
///     })
///     .pass("default");
/// let culprit = pipeline.first_wrong_pass(&program, |program, settings| {
///     let mut x = [5, 3];
///     program.kernel("k")?.launch_with(1, (&mut x,), settings)?;
///     Ok(x)
/// })?;
/// assert_eq!(culprit.as_deref(), Some("swap"));
/// # Ok::<(), cranecl::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Pipeline {
    schedule: Result<Schedule, schedule::Error>,
    hooks: Hooks,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self { schedule: Ok(Schedule::default()), hooks: Hooks::default() }
    }
}

impl Pipeline {
    /// No passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a pass that `cranecl opt --list-passes` names. `default` is the usual pipeline.
    pub fn pass(self, name: &str) -> Self {
        let schedule = self.schedule.and_then(|mut it| it.push(name).map(|()| it));
        Self { schedule, ..self }
    }

    /// Appends a pass of your own, which is run on each function. See [`rewrite`].
    pub fn custom(self, name: &str, pass: impl Fn(&mut Function) + Send + Sync + 'static) -> Self {
        self.custom_in_context(name, move |function, _| pass(function))
    }

    /// As [`Self::custom`], for a pass that looks at callees, or adds functions or tables.
    pub fn custom_in_context(
        mut self,
        name: &str,
        pass: impl Fn(&mut Function, &mut Context<'_>) + Send + Sync + 'static,
    ) -> Self {
        let Ok(schedule) = &mut self.schedule else { return self };
        schedule.push_custom(name, move |module| {
            for id in module.functions.keys() {
                let mut function = module.functions[id].clone();
                if function.linkage != Linkage::Imported {
                    pass(&mut function, &mut Context(Access::Open(module)));
                    module.functions[id] = function;
                }
            }
        });
        self
    }

    /// Adds a pass that runs on a kernel whenever it is compiled for a launch. The sizes and arguments
    /// that the code is specialized on are constants by then, and the optimizer runs again afterwards.
    ///
    /// The work-groups are laid out before that, so the pass must not add a barrier, a `local` variable or
    /// a query about the group. The interpreter and program binaries do without the pass.
    pub fn after_specializing(
        mut self,
        name: &str,
        pass: impl Fn(&mut Function, &Context<'_>) + Send + Sync + 'static,
    ) -> Self {
        let pass = move |function: &mut Function, module: &Module| {
            pass(function, &Context(Access::Settled(module)))
        };
        self.hooks.late_passes.push((name.into(), Arc::new(pass)));
        self
    }

    /// Replaces the cost model. A launch starts with the candidate of the lowest cost, and keeps it
    /// if [`Settings::tune`] is off. [`Settings::strategy`] forces one outright.
    pub fn cost_model(
        mut self,
        cost: impl Fn(&Candidate<'_>) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.hooks.cost_model = Some(Arc::new(move |candidate, function, extent| {
            cost(&Candidate { candidate, function, extent })
        }));
        self
    }

    /// The program after these passes. Unless the last is `default`, its launches add only the
    /// passes that code generation needs.
    pub fn apply(&self, program: &Program) -> Result<Program, Error> {
        let mut module = program.0.module().clone();
        self.schedule.as_ref().map_err(refusal)?.prepare(&mut module).map_err(refusal)?;
        let Hooks { late_passes, cost_model, .. } = self.hooks.clone();
        Ok(Program(program.0.with_hooks(module, |hooks| {
            hooks.late_passes.extend(late_passes);
            hooks.cost_model = cost_model.or(hooks.cost_model.take());
        })?))
    }

    /// Gives `watch` the name of each pass, those inside `default` too, and the IR text after it.
    pub fn trace(&self, program: &Program, mut watch: impl FnMut(&str, &str)) -> Result<(), Error> {
        let mut show = |event: schedule::Event<'_>| watch(event.pass, &text::print(event.module));
        let schedule = self.schedule.as_ref().map_err(refusal)?;
        schedule.run(&mut program.0.module().clone(), Some(&mut show)).map_err(refusal)
    }

    /// Names the first pass after which `run` fails, or gives another result than for `program`.
    ///
    /// `run` should launch with the settings that it is given. They choose the interpreter, and a
    /// time limit that ends a loop which a pass has made endless.
    pub fn first_wrong_pass<T: PartialEq>(
        &self,
        program: &Program,
        mut run: impl FnMut(&Program, &Settings) -> Result<T, Error>,
    ) -> Result<Option<String>, Error> {
        let schedule = self.schedule.as_ref().map_err(refusal)?;
        let settings = Settings::new().interpret(true);
        let begun = Instant::now();
        let expected = run(program, &settings)?;
        let settings = settings.timeout(20 * begun.elapsed() + Duration::from_secs(2));
        let culprit = schedule.first_wrong(program.0.module(), |module| {
            let changed = program.0.with_module(module.clone()).map_err(Error::from);
            let found = changed.and_then(|changed| run(&Program(changed), &settings));
            (!found.is_ok_and(|found| found == expected)).then_some(())
        });
        match culprit {
            Ok(culprit) => Ok(culprit.map(|culprit| culprit.pass)),
            Err(schedule::Error::Invalid(pass, _)) => Ok(Some(pass)),
            Err(error) => Err(refusal(error)),
        }
    }
}

/// Offers each instruction but phis to `replace`, definitions before uses.
///
/// The builder appends just before the instruction, and must stay in its block. If `replace` gives a
/// value, that takes the instruction's place.
pub fn rewrite(
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder<'_>, &Op) -> Option<Value>,
) {
    let mut replaced = HashMap::new();
    let order = Cfg::new(function).order().to_vec();
    for &block in &order {
        for value in std::mem::take(&mut function.blocks[block].values) {
            let data = &mut function.values[value];
            data.op.map_operands(|operand| *replaced.get(&operand).unwrap_or(&operand));
            let (op, position) = (data.op.clone(), data.position);
            let mut builder = Builder { function, block, position };
            let is_phi = matches!(op, Op::Phi(_));
            match if is_phi { None } else { replace(&mut builder, &op) } {
                Some(new) => drop(replaced.insert(value, new)),
                None => function.blocks[block].values.push(value),
            }
        }
    }
    let current = |operand| *replaced.get(&operand).unwrap_or(&operand);
    for block in order {
        function.blocks[block].terminator.map_operands(current);
        for phi in function.phis(block).to_vec() {
            function.values[phi].op.map_operands(current);
        }
    }
}
