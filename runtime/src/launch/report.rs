//! What a launch did, and how that is explained.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cranecl_codegen::{Explanation, Lanes, Subject};
use cranecl_ir::Position;
use cranecl_ir::interpreter::Profile;

use super::Rival;
use super::code::{Code, item_lanes, reshape};
use super::tuner::Tuner;
use crate::fault::{counted, place};
use crate::process::shielded;
use crate::{Error, Kernel, Stage, Target};

/// What a launch did.
#[derive(Clone)]
pub struct Report {
    /// When the kernel began to run, after any compiling.
    pub started: Instant,
    /// The time spent on optimizing the kernel and generating code for this launch.
    pub compile_time: Duration,
    /// The time for which the kernel ran, with all that it enqueued.
    pub run_time: Duration,
    /// When the kernel itself ended, if its program can enqueue others.
    pub own_end: Option<Instant>,
    /// Whether this launch is the first to run its code.
    pub is_first_run: bool,
    /// Whether it compiled code itself, and so had to wait.
    pub has_compiled: bool,
    /// The size of the work-groups that ran. A kernel that cannot tell may have been regrouped.
    pub local_size: [u64; 3],
    /// The most threads that took part.
    pub threads: usize,
    /// What each source line did, if the settings asked the interpreter for it.
    pub profile: Option<Profile>,
    /// The variant, and the code of it that ran.
    pub(super) code: Option<(Arc<Tuner>, Arc<Code>)>,
}

impl Kernel {
    /// What was vectorized in a launch of this kernel and why, a line for each place.
    pub fn explain(&self, report: &Report) -> String {
        let Some(explanation) = report.explanation() else {
            return format!("kernel `{}` was not compiled\n", self.name());
        };

        let mut text = format!("kernel `{}`: {}\n", self.name(), report.headline());
        for note in report.notes() {
            _ = writeln!(text, "note: {note}");
        }
        for region in &explanation.regions {
            _ = writeln!(text, "{}{region}", self.prefix(region.position));
        }
        for (position, remark) in &explanation.remarks {
            _ = writeln!(text, "{}note: {remark}", self.prefix(*position));
        }
        text + &self.rivals_and_advice(report)
    }

    /// The end of an explanation: the other strategies with their times, and advice on the source.
    pub fn rivals_and_advice(&self, report: &Report) -> String {
        let mut text = String::new();
        let (mut rivals, own) = (report.rivals(), report.explanation().map(|it| it.strategy));
        rivals.sort_by(|a, b| {
            a.measured.unwrap_or(f64::MAX).total_cmp(&b.measured.unwrap_or(f64::MAX))
        });
        for Rival { strategy, expected, measured } in rivals {
            let milliseconds = 1e3 * report.run_time.as_secs_f64();
            let verdict = match measured {
                _ if Some(strategy) == own => format!("{milliseconds:.3} ms, in use"),
                Some(ratio) => format!("{:.3} ms, {ratio:.2} times as long", milliseconds * ratio),
                None => format!("not timed; guessed to take {expected:.2} times as long"),
            };
            _ = writeln!(text, "strategy {:32} {verdict}", strategy.to_string());
        }
        for (position, advice) in report.explanation().iter().flat_map(|it| &it.advice) {
            _ = writeln!(text, "{}advice: {advice}", self.prefix(*position));
        }
        text
    }

    /// `FILE:LINE:COLUMN: `, or nothing if the position is unknown.
    fn prefix(&self, position: Position) -> String {
        place(self.program().module(), position).map_or(String::new(), |it| it + ": ")
    }

    /// One stage of the code that a launch of this kernel ran; nothing if it ran none.
    pub fn emit_launched(&self, report: &Report, stage: Stage) -> Result<String, Error> {
        let Some((tuner, code)) = &report.code else { return Ok(String::new()) };
        let (variant, strategy, target) =
            (code.compiled.variant(), code.strategy(), &Target::host()?);
        Ok(shielded(|| {
            let (module, _) = &reshape(&tuner.order.kernel, &code.forms);
            let (kernel, extent) = (&module.kernels[0], Default::default());

            Subject { module, kernel, variant, target, extent, hooks: &tuner.order.kernel.hooks }
                .survey(item_lanes(strategy.lanes), strategy.into())?
                .emit(stage)
        })??)
    }
}

impl Report {
    pub(super) fn new(started: Instant, local_size: [u64; 3]) -> Self {
        Self {
            started,
            compile_time: Duration::ZERO,
            run_time: Duration::ZERO,
            own_end: None,
            is_first_run: false,
            has_compiled: false,
            local_size,
            threads: 1,
            profile: None,
            code: None,
        }
    }

    /// The strategy, the groups and the threads, in a line.
    pub fn headline(&self) -> String {
        let Some(Explanation { strategy, .. }) = self.explanation() else { return String::new() };
        let ([x, y, z], bits) = (self.local_size, strategy.vector_bits);
        let threads = counted(self.threads as u64, "thread");
        format!("strategy {strategy}; {bits}-bit registers, groups of {x}x{y}x{z}, {threads}")
    }

    /// What holds for the code as a whole: what it was specialized on, and what stood in its way.
    pub fn notes(&self) -> Vec<String> {
        let Some(explanation) = self.explanation() else { return Vec::new() };
        let facts = &explanation.specialized;
        let specialized =
            (!facts.is_empty()).then(|| format!("specialized on {}", facts.join(", ")));
        let is_quick = self.code.as_ref().is_some_and(|(_, code)| code.compiled.variant().quick);
        let quick = is_quick.then(|| {
            "this is quick code for a short launch; better code follows once that pays".into()
        });
        let direction = match explanation.strategy.lanes {
            Lanes::Y => Some("packets run along y".into()),
            Lanes::Groups => Some("packets run across work-groups".into()),
            _ => None,
        };
        let refused = (explanation.not_widened.as_ref())
            .map(|found| format!("the registers are narrower because of `{found}`"));
        [quick, specialized, direction, refused].into_iter().flatten().collect()
    }

    /// How the code that ran was compiled. `None` if the launch was empty or interpreted.
    pub fn explanation(&self) -> Option<&Explanation> {
        self.code.as_ref().map(|(_, code)| code.compiled.explanation())
    }

    /// The functions of the code that ran, if the program keeps their lines.
    pub fn symbols(&self) -> &[crate::Symbol] {
        self.code.as_ref().map_or(&[], |(_, code)| code.compiled.symbols())
    }

    /// The strategies that were open to the launch, its own among them.
    pub fn rivals(&self) -> Vec<Rival> {
        self.code.as_ref().map_or(Vec::new(), |(tuner, code)| tuner.rivals(code.strategy()))
    }
}

impl std::fmt::Debug for Report {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Report")
            .field("compile_time", &self.compile_time)
            .field("run_time", &self.run_time)
            .finish_non_exhaustive()
    }
}
