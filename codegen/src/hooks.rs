//! What an experiment or a profiler adds to code generation.

use std::sync::Arc;

use cranecl_ir::analysis::{CallGraph, Does};
use cranecl_ir::{Function, Kernel, Module, verifier};

use crate::{Candidate, Error, Extent};

/// The default adds nothing.
#[derive(Clone, Default)]
pub struct Hooks {
    /// Named passes that run on a kernel's function once the launch's facts are in it.
    pub late_passes: Vec<(String, Arc<LatePass>)>,
    /// Gives each candidate another cost.
    pub cost_model: Option<Arc<CostModel>>,
    /// Whether code keeps the source position of each instruction.
    pub keeps_lines: bool,
}

type LatePass = dyn Fn(&mut Function, &Module) + Send + Sync;
type CostModel = dyn Fn(&Candidate, &Function, &Extent) -> f64 + Send + Sync;

/// The private memory that a late pass may add. The program's limits were tested without it.
const SPARE_PRIVATE_BYTES: u64 = 1 << 16;

impl Hooks {
    /// Runs the late passes on `function`, which stands for `kernel`'s, and verifies what each leaves.
    pub(crate) fn run_late_passes(
        &self,
        function: &mut Function,
        module: &Module,
        kernel: &Kernel,
    ) -> Result<(), Error> {
        // The work-groups have been laid out for what the kernel did before.
        let settled = Does::PAUSE
            | Does::SUB_GROUPS
            | Does::LOCAL_VARIABLE
            | Does::GROUP_QUERY
            | Does::EXTENT_QUERY;
        let before = CallGraph::of_kernels(module)[kernel.function].clone();
        let mut changed = module.clone();
        for (name, pass) in &self.late_passes {
            pass(function, module);
            changed.functions[kernel.function] = function.clone();
            let refuse = |problem: String| Error::Pass(name.clone(), problem);
            verifier::verify(&changed).map_err(|error| refuse(format!("left {error}")))?;
            let after = &CallGraph::of_kernels(&changed)[kernel.function];
            if (after.does - before.does).intersects(settled) {
                return Err(refuse(
                    "added a use of the work-group or the range, too late for this launch".into(),
                ));
            } else if after.private_bytes > before.private_bytes + SPARE_PRIVATE_BYTES {
                return Err(refuse(format!(
                    "added over {SPARE_PRIVATE_BYTES} bytes of private memory"
                )));
            }
        }
        Ok(())
    }
}
