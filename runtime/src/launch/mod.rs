//! A launch: test the arguments, group the work-items, find code, and share out the groups.

mod children;
mod dispatch;
mod grouping;
mod interpret;
mod output;
mod parts;
mod pool;
mod scratch;
mod variants;

use std::fmt::Write;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use cranecl_codegen::{Compiled, Explanation};
use cranecl_ir::interpreter::Profile;
use cranecl_ir::{Geometry, Launch, Position, SourceFile, Stop};

use crate::argument::{Role, Words};
use crate::optimized::Optimized;
use crate::process::{lock, shielded};
use crate::reshape::Form;
use crate::stop::StopFlag;
use crate::{
    Argument, Buffer, Error, FaultReport, Kernel, NdRange, Settings, Stage, Target, limits, footprint,
};
pub(crate) use children::ENQUEUE_PREFIX;
use children::{Family, Parent};
use dispatch::Dispatch;
use grouping::Plan;
use output::Output;
pub use pool::{default_threads, parallel_for};
pub(crate) use variants::general_variant;
use variants::{Request, Variants};

/// Rows shorter than this leave most lanes idle.
const NARROW: u64 = 4;
/// A launch of fewer work-items keeps the kernel as it is.
const WORTH_RESHAPING: u64 = 32;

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
    /// Whether this launch generated code.
    pub compiled: bool,
    /// The size of the work-groups that ran. A kernel that cannot tell may have been regrouped.
    pub local_size: [u64; 3],
    /// The most threads that took part.
    pub threads: usize,
    /// What each source line did, if the settings asked the interpreter for it.
    pub profile: Option<Profile>,
    code: Option<Arc<Compiled>>,
    /// The form of the kernel that the code was made from.
    form: Option<Arc<Optimized>>,
    is_transposed: bool,
}

/// An optimized kernel, with its code and what its launches have taught us.
pub(crate) struct Launcher {
    pub(crate) optimized: Arc<Optimized>,
    variants: Mutex<Variants>,
    /// The last range and thread count, with their plan. Looking for divisors takes microseconds.
    planned: Mutex<Option<(NdRange, usize, Plan)>>,
    /// The other forms of the kernel, once a launch has needed them.
    divisible: OnceLock<Box<Launcher>>,
    transposed: OnceLock<Box<Launcher>>,
    offset: OnceLock<Box<Launcher>>,
    part: OnceLock<Box<Launcher>>,
    /// With the first local size that was too narrow.
    ungrouped: OnceLock<([u64; 3], Box<Launcher>)>,
}

impl Kernel {
    /// Runs the kernel over `range`, and returns when every work-item has finished or stopped.
    ///
    /// # Safety
    /// Each [`Buffer`] is null or describes initialized memory that lives until the
    /// return. Nothing else writes that memory meanwhile, or reads it if it is writable. Unless the
    /// launch is checked or interpreted, the kernel is correct: it stays inside its objects,
    /// writes only writable ones, and reaches each barrier with its whole group.
    pub unsafe fn launch(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        settings: &Settings,
    ) -> Result<Report, Error> {
        // SAFETY: the caller makes the same promises.
        unsafe { self.launch_reaching(range, arguments, &[], settings) }
    }

    /// As [`Self::launch`], for a kernel that may also follow stored pointers into `indirect`.
    ///
    /// # Safety
    /// As for [`Self::launch`], also of those buffers, which are not null and do not overlap.
    pub unsafe fn launch_reaching(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        indirect: &[Buffer],
        settings: &Settings,
    ) -> Result<Report, Error> {
        settings.validate()?;
        let (range, mut words) = self.accept(range, arguments)?;
        words.set_indirect(indirect);
        // SAFETY: the caller's promises hold until we return.
        let family = || unsafe { Family::new(self, arguments, &words, settings) };
        let family = self.program().0.enqueues.then(family).transpose()?;
        let mut profile = (settings.interpret && settings.profile).then(Profile::new);
        let parent = family.as_ref().map(Family::founder);
        // SAFETY: the caller makes the same promises.
        let mut report = unsafe { self.run(range, words, settings, parent, profile.as_mut()) }?;
        report.profile = profile;
        if let Some(family) = &family {
            report.own_end = Some(report.started + report.run_time);
            family.run(&mut report)?;
        }
        Ok(report)
    }

    /// Runs the kernel, but not what it enqueues.
    ///
    /// # Safety
    /// As for [`Self::launch_reaching`], and `range` and `words` are from [`Self::accept`].
    unsafe fn run(
        &self,
        mut range: NdRange,
        mut words: Words,
        settings: &Settings,
        parent: Option<Parent<'_>>,
        mut profile: Option<&mut Profile>,
    ) -> Result<Report, Error> {
        let begun = Instant::now();
        let mut report = Report::new(begun, range.local.unwrap_or([1; 3]));
        if range.items() == 0 {
            return Ok(report);
        }
        if settings.interpret {
            let geometry = grouping::as_given(&range);
            report.local_size = geometry.local_size;
            let part = (!range.is_uniform()).then_some(Form::Part);
            if part.is_some() {
                words.push_whole(geometry);
            }
            let forms = words.has_offsets.then_some(Form::Offset).into_iter().chain(part);
            let module = interpret::reshaped(self, forms);
            self.execute(geometry, &words, settings, parent, &mut report, |launch| {
                parts::split(geometry).into_iter().try_for_each(|geometry| {
                    let launch = Launch { geometry, ..*launch };
                    // SAFETY: the caller vouches for the buffers, and the program owns its globals.
                    unsafe {
                        interpret::run(
                            self,
                            module.as_ref(),
                            &launch,
                            &words,
                            profile.as_deref_mut(),
                        )
                    }
                })
            })?;
            return Ok(report);
        }

        let threads = settings.threads.unwrap_or_else(default_threads);
        let mut launcher = self.launcher(settings.minimal_inlining)?;
        if words.has_offsets {
            launcher = launcher.cached(&launcher.offset, Form::Offset);
        }
        let (plan, parts);
        let mut edges: &[Geometry] = &[];
        if !range.is_uniform() && launcher.optimized.traits.sees_groups {
            let whole = grouping::as_given(&range);
            launcher = launcher.cached(&launcher.part, Form::Part);
            words.push_whole(whole);
            parts = parts::split(whole);
            plan = Plan { main: parts[0], rest: parts.get(1).copied() };
            edges = parts.get(2..).unwrap_or_default();
        } else {
            range.local = range.local.filter(|_| range.is_uniform());
            (launcher, range, report.is_transposed) = launcher.best_form(range);
            plan = launcher.plan(&range, threads);
            if plan.rest.is_some() && launcher.optimized.traits.sees_extent {
                launcher = launcher.cached(&launcher.divisible, Form::Divisible);
                words.push_integers([range.offset[0], range.global[0]]);
            }
        }
        let has_sub_groups = launcher.optimized.traits.has_sub_groups;
        let request =
            Request { settings, has_sub_groups, range: &range, plan: &plan, words: &words };
        let choice = lock(&launcher.variants).choose(&launcher.optimized, &request)?;
        let mut dispatch = Dispatch {
            code: &choice.code,
            threads,
            nanoseconds_per_item: choice.nanoseconds_per_item,
            is_measured: choice.is_measured,
            has_loops: launcher.optimized.traits.has_loops,
            may_wait: launcher.optimized.traits.may_wait,
            flushes_subnormals: self.program().0.flushes_subnormals,
        };
        let mut threads_used = 1;
        self.execute(plan.main, &words, settings, parent, &mut report, |launch| {
            // SAFETY: the variant was chosen for this plan and these words. The caller vouches for
            // the buffers, and for the kernel if it is unchecked.
            threads_used = unsafe { dispatch.run(launch) }?;
            dispatch.threads = threads_used;
            plan.rest.iter().chain(edges).try_for_each(|&geometry| {
                // SAFETY: as above. With a rest, the variant assumes nothing of the geometry.
                unsafe { dispatch.run(&Launch { geometry, ..*launch }) }.map(drop)
            })
        })?;
        lock(&launcher.variants).record(range.items(), report.run_time, threads_used);
        report.compile_time = report.started - begun;
        report.compiled = choice.is_new;
        report.local_size = plan.main.local_size;
        report.threads = threads_used;
        (report.code, report.form) = (Some(choice.code), Some(launcher.optimized.clone()));
        if report.is_transposed {
            report.local_size.swap(0, 1);
        }
        Ok(report)
    }

    /// Tests a range and arguments as [`Self::launch`] does, without touching any memory.
    pub fn check(&self, range: &NdRange, arguments: &[Argument<'_>]) -> Result<(), Error> {
        self.accept(range, arguments).map(drop)
    }

    /// What was vectorized in a launch of this kernel and why, a line for each place.
    pub fn explain(&self, report: &Report) -> String {
        let Some(explanation) = report.explanation() else {
            return format!("kernel `{}` was not compiled\n", self.name());
        };
        let place = |position| place(&self.program().module().files, position);
        let (name, bits) = (self.name(), explanation.vector_bits);
        let mut text = format!("kernel `{name}`: {bits}-bit registers, ");
        _ = writeln!(text, "local size {:?}, threads: {}", report.local_size, report.threads);
        for note in report.notes() {
            _ = writeln!(text, "note: {note}");
        }
        for region in &explanation.regions {
            let verdict = match region.width {
                1 => "not vectorized".into(),
                width => format!("vectorized at width {width}"),
            };
            _ = writeln!(text, "{}{verdict}: {}", place(region.position), region.reason);
        }
        for (position, remark) in &explanation.remarks {
            _ = writeln!(text, "{}note: {remark}", place(*position));
        }
        text
    }

    /// One stage of the code that a launch of this kernel ran; nothing if it ran none.
    pub fn emit_launched(&self, report: &Report, stage: Stage) -> Result<String, Error> {
        let Some((code, optimized)) = report.code.as_ref().zip(report.form.as_ref()) else {
            return Ok(String::new());
        };
        let variant = code.variant();
        let (kernel, target) = (optimized.kernel(), Target::host()?);
        Ok(shielded(|| cranecl_codegen::emit(&optimized.module, kernel, variant, &target, stage))??)
    }

    fn accept(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
    ) -> Result<(NdRange, Words), Error> {
        let words = Words::new(self.definition(), arguments)?;
        let range = self.accept_range(range)?;
        self.check_local_memory(&words)?;
        Ok((range, words))
    }

    fn accept_range(&self, range: &NdRange) -> Result<NdRange, Error> {
        let mut range =
            range.checked(self.required_local_size(), self.program().0.needs_uniform_groups)?;
        if range.local.is_none() && self.has_sub_groups() && range.items() != 0 {
            range.local = grouping::in_sub_groups(&range, self.sub_group_size());
        }
        Ok(range)
    }

    /// Gives `run` what every launch needs, times it, and describes why it stopped.
    fn execute(
        &self,
        geometry: Geometry,
        words: &Words,
        settings: &Settings,
        parent: Option<Parent<'_>>,
        report: &mut Report,
        run: impl FnOnce(&Launch<'_>) -> Result<(), Stop>,
    ) -> Result<(), Error> {
        let globals = &self.program().globals()?.addresses;
        let output = Output::new(settings, self.program().0.host.as_ref(), parent);
        let stop = StopFlag::arm(settings)?;
        let (arguments, objects) = (&words.bits[..], &words.objects[..]);
        let launch = Launch {
            geometry,
            arguments,
            objects,
            indirect: &words.indirect,
            globals,
            host: &output,
            stop: stop.flag(),
        };
        report.started = Instant::now();
        let outcome = run(&launch);
        report.run_time = report.started.elapsed();
        output.finish()?;
        outcome.map_err(|reason| match reason {
            Stop::Fault(mut fault) => {
                if report.is_transposed {
                    fault.work_item.swap(0, 1);
                }
                let module = self.program().module();
                Error::Fault(
                    FaultReport::new(fault, module, self.name(), geometry.dimensions).into(),
                )
            }
            Stop::Interrupted => stop.error(),
            Stop::OutOfMemory(bytes) => Error::OutOfMemory { bytes },
        })
    }

    fn check_local_memory(&self, words: &Words) -> Result<(), Error> {
        let objects = words.roles.iter().zip(&words.objects);
        let sizes =
            objects.filter(|(role, _)| **role == Role::Local).map(|(_, object)| object.size);
        let (needed, limit) =
            (footprint::total(sizes.chain([self.local_memory()])), limits::LOCAL_MEMORY);
        if needed <= limit {
            return Ok(());
        }
        let name = self.name();
        Err(Error::Resources(format!(
            "kernel `{name}` needs {needed} bytes of local memory; the limit is {limit}"
        )))
    }
}

impl Launcher {
    pub(crate) fn new(optimized: Optimized) -> Self {
        Self {
            optimized: Arc::new(optimized),
            variants: Mutex::default(),
            planned: Mutex::default(),
            divisible: OnceLock::new(),
            transposed: OnceLock::new(),
            offset: OnceLock::new(),
            part: OnceLock::new(),
            ungrouped: OnceLock::new(),
        }
    }

    fn plan(&self, range: &NdRange, threads: usize) -> Plan {
        let mut planned = lock(&self.planned);
        match *planned {
            Some((last, last_threads, plan)) if last == *range && last_threads == threads => plan,
            _ => {
                let plan = grouping::plan(range, &self.optimized.traits, threads as u64);
                *planned = Some((*range, threads, plan));
                plan
            }
        }
    }

    fn cached<'a>(&self, cache: &'a OnceLock<Box<Self>>, form: Form) -> &'a Self {
        cache.get_or_init(|| self.reshaped(form))
    }

    /// The form that fills packets best, with its range and whether x and y have changed places.
    fn best_form(&self, mut range: NdRange) -> (&Self, NdRange, bool) {
        let (mut launcher, traits) = (self, &self.optimized.traits);
        if let Some(local @ [..NARROW, _, _]) = range.local
            && traits.sees_groups
            && !(traits.cooperates || traits.may_wait)
            && range.items() >= WORTH_RESHAPING
        {
            let (size, ungrouped) =
                self.ungrouped.get_or_init(|| (local, self.reshaped(Form::Ungrouped(local))));
            if *size == local {
                launcher = ungrouped;
            }
        }
        let (traits, [columns, rows, _]) = (&launcher.optimized.traits, range.global);
        let is_better =
            if columns < NARROW { rows > columns } else { traits.prefers_y && rows >= 2 * NARROW };
        if traits.sees_groups || !is_better || range.items() < WORTH_RESHAPING {
            return (launcher, range, false);
        }
        for sizes in [&mut range.global, &mut range.offset].into_iter().chain(&mut range.local) {
            sizes.swap(0, 1);
        }
        (launcher.cached(&launcher.transposed, Form::Transposed), range, true)
    }

    fn reshaped(&self, form: Form) -> Box<Self> {
        Box::new(Self::new(self.optimized.reshaped(form)))
    }
}

impl Report {
    fn new(started: Instant, local_size: [u64; 3]) -> Self {
        Self {
            started,
            compile_time: Duration::ZERO,
            run_time: Duration::ZERO,
            own_end: None,
            compiled: false,
            local_size,
            threads: 1,
            profile: None,
            code: None,
            form: None,
            is_transposed: false,
        }
    }

    /// What holds for the code as a whole: what it was specialized on, and what stood in its way.
    pub fn notes(&self) -> Vec<String> {
        let Some(explanation) = self.explanation() else { return Vec::new() };
        let facts = &explanation.specialized;
        let specialized =
            (!facts.is_empty()).then(|| format!("specialized on {}", facts.join(", ")));
        let transposed = self.is_transposed.then(|| "packets run along y".into());
        let refused = explanation
            .not_widened
            .as_ref()
            .map(|found| format!("not widened past 128 bits because of `{found}`"));
        [specialized, transposed, refused].into_iter().flatten().collect()
    }

    /// How the code that ran was compiled. `None` if the launch was empty or interpreted.
    pub fn explanation(&self) -> Option<&Explanation> {
        self.code.as_deref().map(Compiled::explanation)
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

/// `FILE:LINE:COLUMN: `, or nothing if the position is unknown.
fn place(files: &[SourceFile], Position { file, line, column }: Position) -> String {
    match files.get(usize::from(file)) {
        Some(file) if line != 0 => format!("{}:{line}:{column}: ", file.name),
        _ => String::new(),
    }
}
