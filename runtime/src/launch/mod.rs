//! A launch: test the arguments, make a plan, find code, and share out the groups.
//!
//! `plan` turns the NDRange into work-groups, and `cache` says which variant to run or compile. The
//! variant's `tuner` picks a strategy for each share of the groups, which `dispatch` then spreads
//! over threads. No lock is held while code is compiled or run.

mod background;
mod cache;
mod children;
mod code;
mod dispatch;
mod grouping;
mod guard;
mod history;
mod interpret;
mod launcher;
mod output;
mod parts;
mod plan;
mod pool;
mod prepared;
mod report;
mod scratch;
mod trial;
mod tuner;

use std::time::{Duration, Instant};

use cranecl_ir::interpreter::Profile;
use cranecl_ir::{Launch, Stop};

use crate::argument::Words;
use crate::process::with_stack;
use crate::sanitize::{Arena, Detector, Hearing};
use crate::stop::{Patience, StopFlag};
use crate::{
    Argument, Buffer, Error, FaultReport, Kernel, Lanes, NdRange, Safety, Settings, Specialization,
    Strategy, Target, Tracked, Wish, footprint, limits,
};
use cache::Cache;
use children::{Family, Parent};
use code::Request;
pub(crate) use code::general_variant;
pub use guard::Guardian;
use guard::Watch;
pub(crate) use launcher::Launcher;
use output::Output;
use plan::{Plan, Shape};
pub use pool::{default_threads, parallel_for};
pub use prepared::Prepared;
pub use report::Report;
pub use tuner::Rival;

/// The stack that launching takes, apart from compiling and from the kernel itself.
const LAUNCH_STACK: usize = 128 << 10;

/// What a kernel may reach besides its arguments.
#[derive(Clone, Copy, Default)]
pub struct Reach<'a> {
    /// The buffers that stored pointers may lead to. They are not null, and do not overlap.
    pub indirect: &'a [Buffer],
    /// Who knows of more for a guarded launch, and hears of its mistakes.
    pub guardian: Option<&'a dyn Guardian>,
    /// For a sanitized launch, the allocations that may have bytes which nobody has written.
    pub tracked: &'a [Tracked<'a>],
}

/// What a running kernel calls on to enqueue, to judge a stray access, and to be sanitized.
#[derive(Clone, Copy)]
struct Services<'a> {
    parent: Option<Parent<'a>>,
    guardian: Option<&'a dyn Guardian>,
    tracked: &'a [Tracked<'a>],
    detector: Option<Hearing<'a>>,
}

impl Kernel {
    /// The local size that the kernel sees in a launch of `range`.
    pub fn local_size(&self, range: &NdRange) -> Result<[u64; 3], Error> {
        Ok(grouping::as_given(&self.accept_range(range)?).local_size)
    }

    /// Runs the kernel over `range`, and returns when every work-item has finished or stopped.
    ///
    /// # Safety
    /// Each [`Buffer`] is null or describes initialized memory that lives until the
    /// return. Nothing else writes that memory meanwhile, or reads it if it is writable. If the
    /// launch is unchecked and compiled, the kernel is correct: it stays inside its objects,
    /// writes only writable ones, and reaches each barrier with its whole group.
    pub unsafe fn launch(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        settings: &Settings,
    ) -> Result<Report, Error> {
        // SAFETY: the caller makes the same promises.
        unsafe { self.launch_reaching(range, arguments, Reach::default(), settings) }
    }

    /// As [`Self::launch`], for a kernel that may reach more than its arguments.
    ///
    /// # Safety
    /// As for [`Self::launch`], also of the memory that `reach` names.
    pub unsafe fn launch_reaching(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        reach: Reach<'_>,
        settings: &Settings,
    ) -> Result<Report, Error> {
        // SAFETY: the caller makes the same promises.
        with_stack(LAUNCH_STACK, || unsafe { self.run_family(range, arguments, reach, settings) })
    }

    /// Runs the kernel and all that it enqueues.
    ///
    /// # Safety
    /// As for [`Self::launch_reaching`].
    #[inline(never)]
    unsafe fn run_family(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        Reach { indirect, guardian, tracked }: Reach<'_>,
        settings: &Settings,
    ) -> Result<Report, Error> {
        settings.validate()?;
        let (range, mut words) = self.accept(range, arguments)?;
        words.set_indirect(indirect);
        // SAFETY: the caller's promises hold until we return.
        let family = || unsafe { Family::new(self, arguments, &words, settings, guardian) };
        let family = self.program().0.enqueues.then(family).transpose()?;
        let mut profile = (settings.interpret && settings.profile).then(Profile::new);
        let services = Services {
            parent: family.as_ref().map(Family::founder),
            guardian,
            tracked,
            detector: None,
        };
        // SAFETY: the caller makes the same promises.
        let mut report = unsafe { self.run(range, words, settings, services, profile.as_mut()) }?;
        report.profile = profile;
        if let Some(family) = &family {
            report.own_end = Some(report.started + report.run_time);
            family.run(&mut report, tracked)?;
        }
        Ok(report)
    }

    /// Runs the kernel, but not what it enqueues.
    ///
    /// # Safety
    /// As for [`Self::launch_reaching`], and `range` and `words` are from [`Self::accept`].
    unsafe fn run(
        &self,
        range: NdRange,
        words: Words,
        settings: &Settings,
        services: Services<'_>,
        profile: Option<&mut Profile>,
    ) -> Result<Report, Error> {
        let begun = Instant::now();
        let mut report = Report::new(begun, range.local.unwrap_or([1; 3]));
        if range.items() == 0 {
            return Ok(report);
        }
        if settings.safety == Safety::Sanitized {
            // SAFETY: the caller makes the same promises.
            return unsafe { self.run_sanitized(range, words, settings, services, profile) };
        }
        let threads = settings.threads.unwrap_or_else(default_threads);
        let shape = Shape::new(range, threads, &words);
        if settings.interpret {
            let plan = Plan::as_given(&shape);
            report.local_size = grouping::as_given(&range).local_size;
            let needed = self.memory_for(report.local_size.iter().product(), words.local_sizes());
            if needed > self.program().spare_memory() as u64 {
                return Err(self.lacks_memory(needed));
            }
            self.execute(&plan, &words, settings, services, &mut report, |launch, _| {
                // SAFETY: the caller vouches for the buffers, and the program owns its globals.
                unsafe { interpret::run(self, &plan, launch, &words, profile) }
            })?;
            return Ok(report);
        }
        let (patience, memory) = (Patience::new(settings), self.program().spare_memory());
        let launcher = self.launcher(settings.minimal_inlining, &patience)?;
        let (plans, frugal) = (launcher.plans(shape), std::cell::OnceCell::new());
        let mut request = Request::new(settings, &plans, &words, memory);
        let (mut tuner, mut forecast) = launcher.find_code(&request, &patience, &mut report)?;
        if memory != usize::MAX && tuner.scratch_size(&request) > memory {
            // Each lane has private memory of its own, so scalar code may still fit.
            let strategy = Wish { lanes: Some(Lanes::Scalar), ..Wish::default() };
            request.settings = frugal.get_or_init(|| Settings { strategy, ..settings.clone() });
            (tuner, forecast) = launcher.find_code(&request, &patience, &mut report)?;
            if tuner.scratch_size(&request) > memory {
                return Err(self.lacks_memory(tuner.scratch_size(&request) as u64));
            }
        }
        let plan = plans.along_x();
        self.execute(plan, &words, settings, services, &mut report, |launch, report| {
            // SAFETY: the caller vouches for the buffers, and for the kernel if it is unchecked.
            unsafe { launcher.run(&request, (tuner, forecast), launch, report) }
        })?;
        report.compile_time = report.started - begun;
        launcher.record(range.items(), &report);
        Ok(report)
    }

    /// Runs an instrumented copy of the kernel, whose events go to a [`Detector`].
    ///
    /// # Safety
    /// As for [`Self::run`].
    unsafe fn run_sanitized(
        &self,
        range: NdRange,
        words: Words,
        settings: &Settings,
        services: Services<'_>,
        profile: Option<&mut Profile>,
    ) -> Result<Report, Error> {
        let begun = Instant::now();
        let range = NdRange { local: Some(grouping::as_given(&range).local_size), ..range };
        let (copy, words, settings) =
            self.sanitized((&range, words), services.tracked, settings)?;
        let arena = Arena::default();
        let detector = Detector::new(
            (self, &copy),
            (&range, &words),
            (services.tracked, &arena),
            settings.listener.as_ref(),
        )?;
        let hear = |packet: &mut cranecl_ir::Packet<'_>| detector.hear(packet);
        let (services, spent) = (Services { detector: Some(&hear), ..services }, begun.elapsed());
        // SAFETY: the caller's promises, and the copy is checked.
        let report = unsafe { copy.kernel.run(range, words, &settings, services, profile) }?;
        detector.finish().map(|()| Report { compile_time: report.compile_time + spent, ..report })
    }

    /// The strategy that a launch would start with on the baseline machine of a target triple, if it
    /// were specialized. It touches no memory.
    pub fn first_guess(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        triple: &str,
        settings: &Settings,
    ) -> Result<Strategy, Error> {
        let ((range, words), launcher) = (
            self.accept(range, arguments)?,
            self.launcher(settings.minimal_inlining, &Patience::default())?,
        );
        let threads = settings.threads.unwrap_or_else(default_threads);
        let plans = launcher.plans(Shape::new(range, threads, &words));
        let settings = Settings { specialization: Specialization::Always, ..settings.clone() };
        let order = Cache::default().order(
            &launcher.optimized,
            &Request::new(&settings, &plans, &words, usize::MAX),
            None,
            Duration::ZERO,
        );
        order.first_guess(&Target::from_triple(triple)?)
    }

    /// Tests a range and arguments as [`Self::launch`] does, without touching any memory.
    pub fn check(&self, range: &NdRange, arguments: &[Argument<'_>]) -> Result<(), Error> {
        self.accept(range, arguments).map(drop)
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
        let mut range = *range;
        self.complete_range(&mut range).map(|()| range)
    }

    /// Tests a range and fills it in. It works in place, as copies are much of a prepared launch.
    #[inline]
    fn complete_range(&self, range: &mut NdRange) -> Result<(), Error> {
        range.check(self.required_local_size(), self.program().0.needs_uniform_groups)?;
        if range.local.is_none() && self.has_sub_groups() && range.items() != 0 {
            range.local = grouping::in_sub_groups(range, self.sub_group_size());
        }
        Ok(())
    }

    /// Gives `run` what every launch needs, times it, and describes why it stopped.
    fn execute(
        &self,
        plan: &Plan,
        words: &Words,
        settings: &Settings,
        services: Services<'_>,
        report: &mut Report,
        run: impl FnOnce(&Launch<'_>, &mut Report) -> Result<(), Stop>,
    ) -> Result<(), Error> {
        let globals = &self.program().globals()?.addresses;
        let mut output = Output::new(settings, self.program().0.host.as_ref(), services.parent);
        output.detector = services.detector;
        let stop = StopFlag::arm(settings)?;
        let (geometry, arguments, objects) = (plan.parts[0], &words.bits[..], &words.objects[..]);
        let watch = Watch::new(self, services.guardian, geometry.dimensions);
        let launch = Launch {
            guard: Some(&watch),
            geometry,
            arguments,
            objects,
            indirect: &words.indirect,
            globals,
            host: &output,
            stop: stop.flag(),
        };
        report.started = Instant::now();
        let outcome = run(&launch, report);
        report.run_time = report.started.elapsed();
        output.finish()?;
        outcome.map_err(|reason| self.stopped(reason, Some(&stop), geometry.dimensions))?;
        watch.finish()
    }

    /// The error of a launch that did not finish.
    #[cold]
    fn stopped(&self, reason: Stop, stop: Option<&StopFlag<'_>>, dimensions: u32) -> Error {
        let module = self.program().module();
        match reason {
            Stop::Fault(fault) => Error::Fault(
                FaultReport::new(fault, module, &self.definition().name, dimensions).into(),
            ),
            Stop::Interrupted(position) => {
                stop.map_or(Error::Cancelled, |it| it.error(crate::fault::place(module, position)))
            }
            Stop::OutOfMemory(bytes) => Error::OutOfMemory { bytes },
        }
    }

    #[cold]
    fn lacks_memory(&self, needed: u64) -> Error {
        let (name, spare) = (self.subject(), self.program().spare_memory());
        Error::Resources(format!(
            "{name} needs {needed} bytes of local and private memory for this launch; \
             the memory limit leaves {spare}"
        ))
    }

    #[inline]
    fn check_local_memory(&self, words: &Words) -> Result<(), Error> {
        let (needed, limit) = (
            footprint::total(words.local_sizes().chain([self.local_memory()])),
            limits::LOCAL_MEMORY,
        );
        if needed <= limit {
            return Ok(());
        }
        let name = self.name();
        Err(Error::Resources(format!(
            "kernel `{name}` needs {needed} bytes of local memory; the limit is {limit}"
        )))
    }
}
