//! Choosing passes, and writing new ones.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use cranecl_runtime::ir::analysis::Cfg;
use cranecl_runtime::ir::schedule::{self, Schedule};

use super::{Builder, Function, Op, Value, refusal};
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
pub struct Pipeline(Result<Schedule, schedule::Error>);

impl Default for Pipeline {
    fn default() -> Self {
        Self(Ok(Schedule::default()))
    }
}

impl Pipeline {
    /// No passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a pass that `cranecl opt --list-passes` names. `default` is the usual pipeline.
    pub fn pass(self, name: &str) -> Self {
        Self(self.0.and_then(|mut schedule| schedule.push(name).map(|()| schedule)))
    }

    /// Appends a pass of your own, which is run on each function. See [`rewrite`].
    pub fn custom(
        mut self,
        name: &str,
        pass: impl Fn(&mut Function) + Send + Sync + 'static,
    ) -> Self {
        if let Ok(schedule) = &mut self.0 {
            schedule.push_custom(name, pass);
        }
        self
    }

    /// The program after these passes. Unless the last is `default`, its launches add only the
    /// passes that code generation needs.
    pub fn apply(&self, program: &Program) -> Result<Program, Error> {
        let mut module = program.0.module().clone();
        self.0.as_ref().map_err(refusal)?.prepare(&mut module).map_err(refusal)?;
        Ok(Program(program.0.with_module(module)?))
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
        let schedule = self.0.as_ref().map_err(refusal)?;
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
