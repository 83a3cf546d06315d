//! A kernel that is compiled once for every later launch.
//!
//! Invariant: on one thread and with no time limit or cancel, a launch that succeeds allocates nothing,
//! takes no lock and makes no system call, unless the kernel prints or needs a large stack.
//!
//! There are two variants. The usual one is fully optimized. The general one, which is quick to
//! compile, takes the rest: objects or ids of 2 GiB and more, and groups of several sizes.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Instant;

use cranecl_codegen::{Compiled, Facts, Variant, Wish, Workspace};
use cranecl_ir::analysis::Does;
use cranecl_ir::passes::reshape::Form;
use cranecl_ir::{Geometry, Launch, Object, Op, Request, Stop};
use smallvec::{SmallVec, smallvec};

use super::code::{Code, Order, general_variant};
use super::dispatch::Dispatch;
use super::grouping::{self, Regrouping, VISIBLE_GROUP};
use super::output::Output;
use super::plan::{Plans, Shape, hidden_value};
use super::tuner::Tuner;
use super::{Report, parts};
use crate::argument::Words;
use crate::float_mode::FloatMode;
use crate::optimized::Optimized;
use crate::process::with_stack;
use crate::stop::{Patience, StopFlag};
use crate::{Argument, Error, Kernel, Lanes, Memory, NdRange, RangeProblem, Settings, limits};

/// Code that needs no more stack than this runs on the caller's, without a test of what is left.
const MODEST_STACK: usize = 32 << 10;
/// The scratch memory that is touched beforehand, so that no launch waits for its pages.
const RESIDENT: usize = 1 << 20;

/// Compiled code, and the memory for one launch at a time.
pub struct Prepared {
    shared: Arc<Shared>,
    words: Words,
    scratch: Memory,
    workspaces: [Workspace; 2],
    /// From the last launch that could use threads.
    nanoseconds_per_item: Option<f64>,
}

struct Shared {
    kernel: Kernel,
    optimized: Arc<Optimized>,
    settings: Settings,
    /// The usual variant, and the general one.
    codes: [Arc<Code>; 2],
    /// The size that every group has, if the kernel can tell and the caller has named one.
    local: Option<[u64; 3]>,
    scratch_size: usize,
    report: Report,
}

impl Kernel {
    /// Compiles for launches of any size, in the way that suits `typical`. `overlaps` says of each
    /// parameter whether its argument may share written memory with another.
    pub fn prepare(
        &self,
        typical: &NdRange,
        overlaps: &[bool],
        settings: &Settings,
    ) -> Result<Prepared, Error> {
        settings.validate()?;
        let (begun, patience) = (Instant::now(), Patience::new(settings));
        let optimized = self.launcher(settings.minimal_inlining, &patience)?.optimized.clone();
        let mut settings = Settings { threads: settings.threads.or(Some(1)), ..settings.clone() };
        self.refuse_unprepared(&optimized, &settings)?;
        self.program().globals()?;
        let (mut range, sees_groups) = (self.accept_range(typical)?, optimized.sees_groups());
        let local =
            typical.local.or(self.required_local_size()).and(range.local).filter(|_| sees_groups);
        range.global = range.global.map(|size| size.max(1));
        // Blocked loops and stacked rows need groups of a known size.
        if local.is_none() {
            (settings.strategy.block, settings.strategy.rows) = (None, None);
        }
        let shape = Shape::new(range, settings.threads.unwrap_or(1), &Words::default());
        let is_divisible = !sees_groups
            && !is_direct(&settings)
            && optimized.does.contains(Does::EXTENT_QUERY)
            && !optimized.callees_do.contains(Does::EXTENT_QUERY);
        let has_parts = local.is_some() && !self.program().0.needs_uniform_groups;
        let forms = |has_parts: bool| {
            [(Form::Divisible, is_divisible), (Form::Part, has_parts)]
                .into_iter()
                .filter_map(|(form, is_needed)| is_needed.then_some(form))
        };
        let facts = Facts { alias_classes: Some(self.alias_classes(overlaps)), ..Facts::default() };
        let order = |forms, variant: Variant, wish| Order {
            plans: Arc::new(Plans::fixed(&optimized, shape, forms)),
            kernel: optimized.clone(),
            fixes: [local.is_some() && !variant.quick, false, false],
            variant,
            offsets: Vec::new(),
            wish,
        };
        let general = Variant { quick: true, ..general_variant(&settings, facts.clone()) };
        let general = Arc::new(
            order(forms(has_parts), general, Wish::default()).compile_patiently(&patience)?,
        );
        let usual = general_variant(&settings, Facts { small: true, ..facts });
        let order = order(forms(false), usual, settings.strategy);
        let usual = Arc::new(order.compile_patiently(&patience)?);

        let needs = |code: &Code, local_size| code.compiled.scratch_size(local_size, &[]);
        let needs = match local {
            Some(size) => [needs(&usual, size), needs(&general, size)],
            None if sees_groups => {
                let typical = needs(&usual, grouping::as_given(&range).local_size);
                [
                    typical.max(needs(&usual, [VISIBLE_GROUP, 1, 1])),
                    needs(&general, [1, VISIBLE_GROUP, 1]),
                ]
            }
            None => [needs(&usual, [1; 3]), needs(&general, [1; 3])],
        };
        let has_arguments = self.params().iter().any(|param| param.kind.is_local());
        let arguments = if has_arguments { limits::LOCAL_MEMORY as usize } else { 0 };
        let scratch_size = needs[0].max(needs[1]).saturating_add(arguments);
        let mut report = Report::new(Instant::now(), grouping::as_given(&range).local_size);
        (report.compile_time, report.has_compiled) = (begun.elapsed(), true);
        report.threads = shape.threads;
        report.code = Some((Arc::new(Tuner::new(order, usual.clone())), usual.clone()));
        Prepared::new(Arc::new(Shared {
            kernel: self.clone(),
            optimized,
            settings,
            codes: [usual, general],
            local,
            scratch_size: scratch_size.min(self.program().spare_memory()),
            report,
        }))
    }

    fn refuse_unprepared(&self, optimized: &Optimized, settings: &Settings) -> Result<(), Error> {
        let module = &optimized.module;
        let enqueues = |op: &Op| matches!(*op, Op::Host(call, _) if Request::named(&module.host_calls[call].name).is_some());
        let mut values = module.functions.values().flat_map(|function| function.values.values());
        let reason = match settings.interpret {
            _ if settings.listener.is_some() => "a sanitized launch allocates as it runs",
            true => "the interpreter compiles nothing",
            false if values.any(|data| enqueues(&data.op)) => "it enqueues work of its own",
            false => return Ok(()),
        };
        Err(Error::Settings(format!("{} cannot be prepared: {reason}", self.subject())))
    }

    /// One class for all the words of the parameters that overlap.
    fn alias_classes(&self, overlaps: &[bool]) -> Vec<u32> {
        let words = self.params().iter().zip(overlaps);
        let words = words.flat_map(|(param, &overlaps)| vec![overlaps; param.kind.words().len()]);
        let mut first = None;
        let class = |(index, overlaps)| if overlaps { *first.get_or_insert(index) } else { index };
        let classes: Vec<u32> = (0..).zip(words).map(class).collect();
        if first.is_some() { classes } else { Vec::new() }
    }
}

/// Whether a launch is a plain call, with nothing to share out or to interrupt.
fn is_direct(settings: &Settings) -> bool {
    settings.threads == Some(1) && !settings.is_interruptible()
}

impl Prepared {
    fn new(shared: Arc<Shared>) -> Result<Self, Error> {
        let size = if is_direct(&shared.settings) { shared.scratch_size } else { 0 };
        let mut scratch = Memory::aligned(size, Compiled::SCRATCH_ALIGN)?;
        std::hint::black_box(&mut scratch.bytes_mut()[..size.min(RESIDENT)]).fill(0);
        let own: usize = shared.kernel.params().iter().map(|it| it.kind.words().len()).sum();
        let hidden = shared.codes.iter().map(|code| code.hidden.len()).max().unwrap_or(0);
        let items = shared.local.map_or(VISIBLE_GROUP, |size| size.iter().product());
        Ok(Self {
            words: Words::with_capacity(own + hidden),
            scratch,
            workspaces: shared.codes.each_ref().map(|code| code.compiled.workspace(items as usize)),
            nanoseconds_per_item: None,
            shared,
        })
    }

    /// The same code with memory of its own.
    pub fn try_clone(&self) -> Result<Self, Error> {
        Self::new(self.shared.clone())
    }

    /// The kernel that it runs.
    pub fn kernel(&self) -> &Kernel {
        &self.shared.kernel
    }

    /// How it was compiled.
    pub fn report(&self) -> &Report {
        &self.shared.report
    }

    /// Runs the kernel over `range`, which it fills in.
    ///
    /// # Safety
    /// As for [`Kernel::launch`]. There is an argument for each parameter, none of them
    /// [`Argument::Within`], and each value has its parameter's size, or lacks only the fourth of
    /// three components. Arguments overlap only as [`Kernel::prepare`] was told.
    pub unsafe fn launch(
        &mut self,
        range: &mut NdRange,
        arguments: &[Argument<'_>],
    ) -> Result<(), Error> {
        let Shared { kernel, optimized, settings, codes, .. } = &*self.shared;
        let words = &mut self.words;
        words.refill(kernel.params(), arguments)?;
        kernel.check_local_memory(words)?;
        self.shared.complete_range(range)?;
        if range.items() == 0 {
            return Ok(());
        }
        let sees_groups = optimized.sees_groups();
        // A kernel that cannot tell how it is grouped runs as one group.
        let local_size =
            if sees_groups { grouping::as_given(range).local_size } else { range.global };
        let (dimensions, global_offset, global_size) =
            (range.dimensions, range.offset, range.global);
        let whole = Geometry { dimensions, global_offset, global_size, local_size };
        let needs = |code: &Code| code.compiled.scratch_size(whole.local_size, &words.objects);
        let (mut index, mut needed) = (0, needs(&codes[0]));
        let is_uniform = !sees_groups || range.is_uniform();
        if !(is_uniform && words.is_small(range) && needed <= self.shared.scratch_size) {
            (index, needed) = (1, needs(&codes[1]));
        }
        if needed > self.shared.scratch_size {
            return Err(kernel.lacks_memory(needed as u64));
        }
        let code = &*codes[index];
        for &hidden in &code.hidden {
            words.bits.push(hidden_value(&whole, words, hidden));
            words.objects.push(Object::default());
        }
        let output = Output::new(settings, kernel.program().0.host.as_ref(), None);
        let mut launch = Launch {
            geometry: whole,
            arguments: &words.bits,
            objects: &words.objects,
            indirect: &[],
            globals: &kernel.program().globals()?.addresses,
            host: &output,
            stop: &AtomicU32::new(0),
            guard: None,
        };
        if !is_direct(settings) {
            let (stop, time) = (StopFlag::arm(settings)?, &mut self.nanoseconds_per_item);
            launch.stop = stop.flag();
            // SAFETY: the variant's facts hold, and our caller vouches for the memory.
            let outcome = unsafe { self.shared.share_out(code, range, launch, time) };
            output.finish()?;
            return outcome.map_err(|reason| kernel.stopped(reason, Some(&stop), range.dimensions));
        }
        if optimized.has_own_memory() {
            self.scratch.bytes_mut()[..needed].fill(0);
        }
        let (scratch, workspace) = (self.scratch.as_ptr(), &mut self.workspaces[index]);
        let mut run = |launch: &Launch<'_>| {
            let groups = if sees_groups { launch.geometry.groups() } else { 1 };
            // SAFETY: as above. The scratch memory is ours alone, and large enough for any part.
            unsafe { code.compiled.run(launch, scratch, workspace, 0..groups) }
        };
        let mut run_all = || {
            let _mode = FloatMode::enter(optimized.module.flushes_subnormals);
            if is_uniform {
                return run(&launch);
            }
            parts::split(whole)
                .into_iter()
                .try_for_each(|geometry| run(&Launch { geometry, ..launch }))
        };
        let outcome = match code.compiled.stack_size() {
            ..=MODEST_STACK => run_all(),
            bytes => with_stack(bytes + MODEST_STACK, run_all),
        };
        output.finish()?;
        outcome.map_err(|reason| kernel.stopped(reason, None, range.dimensions))
    }
}

impl Shared {
    #[inline]
    fn complete_range(&self, range: &mut NdRange) -> Result<(), Error> {
        let is_given = range.local.is_some();
        if !is_given && self.local.is_some() {
            range.local = self.local;
        }
        self.kernel.complete_range(range)?;
        if !is_given || range.local == self.local || !self.optimized.sees_groups() {
            return Ok(());
        }
        let used = ..range.dimensions as usize;
        let describe = |size: [u64; 3]| format!("the local size {:?}", &size[used]);
        let [given, own] =
            [range.local, self.local].map(|it| it.map_or("no local size".into(), describe));
        let name = self.kernel.name();
        let message = format!("kernel `{name}` was prepared for {own}, and cannot take {given}");
        Err(Error::Range(RangeProblem::LocalSize, message))
    }

    /// Runs the groups as an ordinary launch does, and updates `nanoseconds_per_item`.
    ///
    /// # Safety
    /// As for [`Dispatch::run`].
    unsafe fn share_out(
        &self,
        code: &Code,
        range: &NdRange,
        launch: Launch<'_>,
        nanoseconds_per_item: &mut Option<f64>,
    ) -> Result<(), Stop> {
        let (does, threads) = (self.optimized.does, self.settings.threads.unwrap_or(1));
        let parts: SmallVec<[Geometry; 8]> = if self.optimized.sees_groups() {
            parts::split(launch.geometry)
        } else {
            let how = Regrouping {
                threads: threads as u64,
                has_loops: does.contains(Does::LOOP),
                has_packets: code.strategy().lanes == Lanes::X,
                is_divisible: !self.optimized.callees_do.contains(Does::EXTENT_QUERY),
            };
            let (main, rest) = grouping::regroup(range, how);
            rest.map_or_else(|| smallvec![main], |rest| smallvec![main, rest])
        };
        let forecast = self.optimized.forecast(*nanoseconds_per_item);
        let dispatch = Dispatch::new(&code.compiled, &self.optimized, &self.settings, forecast);
        let dispatch =
            Dispatch { threads, memory: self.kernel.program().spare_memory(), ..dispatch };
        let (begun, mut used) = (Instant::now(), 1);
        for geometry in parts {
            // SAFETY: our caller's promise.
            used = used.max(unsafe { dispatch.run(&Launch { geometry, ..launch }, None) }?);
        }
        let nanoseconds = begun.elapsed().as_nanos() as f64 * used as f64;
        *nanoseconds_per_item = Some(nanoseconds / range.items() as f64);
        Ok(())
    }
}
