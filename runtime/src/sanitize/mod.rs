//! Sanitized launches: an instrumented copy of the kernel runs, and a [`Detector`] hears its events.
//!
//! Work-groups run one after another on one thread, so the same input always gives the same
//! findings. Only a kernel whose work-items may wait for each other gets more threads.

mod detector;
mod finding;
mod history;
mod order;
mod unwritten;
mod visit;

use std::sync::{Arc, Mutex};

use cranecl_ir::analysis::Does;
use cranecl_ir::sanitize::{self, Buffers, Site};
use rustc_hash::FxHashMap;

use crate::argument::{Role, Words};
use crate::process::{lock, shielded};
use crate::{
    Error, Kernel, Lanes, Log, NdRange, Patience, Safety, Settings, Specialization, Tuning, Wish,
};
pub(crate) use detector::Detector;
pub use finding::{Finding, FindingKind, Place};
pub(crate) use history::Arena;
pub use unwritten::{Tracked, Unwritten};

/// A launch of about this many instructions repays code for its own sizes and arguments.
const WORTH_SPECIALIZING: f64 = 2e7;

/// Passes an event to a [`Detector`].
pub(crate) type Hearing<'a> = &'a (dyn Fn(&mut cranecl_ir::Packet<'_>) + Sync);

/// The instrumented copies of one kernel, by which of its buffers overlap or have unwritten bytes.
#[derive(Default)]
pub(crate) struct Copies(Mutex<FxHashMap<Buffers, Arc<Instrumented>>>);

pub(crate) struct Instrumented {
    pub(crate) kernel: Kernel,
    sites: Vec<Site>,
    /// Whether work-items may wait for each other, and so get more than one thread.
    may_wait: bool,
}

impl Kernel {
    /// The copy for these arguments, the words that it takes, and the settings to run it with.
    pub(crate) fn sanitized(
        &self,
        (range, mut words): (&NdRange, Words),
        tracked: &[Tracked<'_>],
        settings: &Settings,
    ) -> Result<(Arc<Instrumented>, Words, Settings), Error> {
        let is_unwritten = |index: usize| {
            let (start, size) = (words.bits[index], words.objects[index].size);
            words.roles[index] == Role::Memory
                && tracked.iter().any(|it| it.has_unwritten(start..start + size))
        };
        let buffers = Buffers {
            alias_classes: words.alias_classes(),
            are_unwritten: (0..words.bits.len()).map(is_unwritten).collect(),
        };
        let (patience, known) =
            (Patience::new(settings), lock(&self.copies().0).get(&buffers).cloned());
        let optimized = &self.launcher(settings.minimal_inlining, &patience)?.optimized;
        let may_wait = optimized.does.contains(Does::WAIT);
        let copy = match known {
            Some(copy) => copy,
            None => {
                let (kernel, key) = (self.clone(), buffers.clone());
                let copy = Arc::new(patience.run(move || kernel.instrument(&buffers, may_wait))?);
                lock(&self.copies().0).entry(key).or_insert(copy).clone()
            }
        };
        words
            .local_sizes()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|size| words.push_shadow(size));

        // Nothing that is chosen here may depend on a timing or on the number of threads.
        let is_long = optimized.cost * range.items() as f64 > WORTH_SPECIALIZING
            || optimized.does.intersects(Does::SUB_GROUPS);
        let is_scalar = settings.strategy.lanes.is_some_and(|it| !it.are_items())
            || settings.strategy.width == Some(1);
        let settings = Settings {
            safety: Safety::Checked,
            threads: if copy.may_wait { settings.threads } else { Some(1) },
            strategy: Wish {
                lanes: Some(if is_scalar { Lanes::Scalar } else { Lanes::X }),
                block: Some(0),
                rows: Some(1),
                ..settings.strategy
            },
            tuning: Tuning::Off,
            minimal_inlining: false,
            specialization: match settings.specialization {
                Specialization::Auto if is_long => Specialization::Always,
                Specialization::Auto => Specialization::Never,
                chosen => chosen,
            },
            ..settings.clone()
        };
        Ok((copy, words, settings))
    }

    fn instrument(&self, buffers: &Buffers, may_wait: bool) -> Result<Instrumented, Error> {
        let mut module =
            crate::extract(self.program().module(), std::slice::from_ref(self.definition()));
        let refuse = |cause: String| {
            Error::Compile(Log::error(format!("{} cannot be sanitized: {cause}", self.subject())))
        };
        let sites = shielded(|| sanitize::instrument(&mut module, buffers))?
            .map_err(|it| refuse(it.to_string()))?;
        if sites.len() > history::MOST_SITES {
            return Err(refuse(format!(
                "it has over {} accesses once its calls are inlined",
                history::MOST_SITES
            )));
        }
        Ok(Instrumented {
            kernel: Kernel::new(self.program().sharing_variables(module)?, 0),
            sites,
            may_wait,
        })
    }
}
