//! Shares a launch's work-groups among threads.
//!
//! Each thread starts on a stretch of its own, the same from launch to launch so that its cache
//! stays warm. It takes that in shrinking chunks, and then helps with the others' stretches.
//!
//! Groups that may wait for each other are instead taken one at a time and in order, by all the
//! threads at once. So as many of them as there are threads are sure to run side by side.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use cranecl_codegen::Compiled;
use cranecl_ir::analysis::Does;
use cranecl_ir::{Launch, Position, Stop};
use smallvec::SmallVec;

use super::cache::Forecast;
use super::pool;
use super::scratch::Scratch;
use crate::float_mode::FloatMode;
use crate::optimized::Optimized;
use crate::process::{lock, with_stack};
use crate::stop::{Reason, raise};
use crate::{Pool, Settings};

/// The work that is worth a thread.
const WORTH_A_THREAD: Duration = Duration::from_micros(12);
/// The work that is worth a chunk.
const NANOSECONDS_PER_CHUNK: f64 = 3000.0;
/// Code without loops looks at the stop flag only between chunks.
const MOST_ITEMS_PER_CHUNK: u64 = 1 << 20;
/// Stack for calls that leave compiled code.
const HOST_STACK: usize = 64 << 10;

/// Code, and how to run it.
pub(super) struct Dispatch<'a> {
    pub(super) code: &'a Compiled,
    pub(super) threads: usize,
    /// The bytes of scratch memory that they may have together. One thread always runs.
    pub(super) memory: usize,
    /// The caller's threads, which take the place of our workers.
    pub(super) pool: Option<&'a Pool>,
    pub(super) forecast: Forecast,
    /// Whether the time per item may be far from what is expected.
    pub(super) has_loops: bool,
    /// Whether a group may not end until another has run.
    pub(super) may_wait: bool,
    pub(super) flushes_subnormals: bool,
}

/// What the threads of one launch share.
struct Work<'a> {
    dispatch: &'a Dispatch<'a>,
    launch: &'a Launch<'a>,
    scratch_size: usize,
    stretches: SmallVec<[Stretch; 8]>,
    least_chunk: u64,
    most_chunk: u64,
    failure: Mutex<Option<Stop>>,
}

/// Groups that nobody has taken yet.
#[repr(align(128))]
struct Stretch {
    next: AtomicU64,
    end: u64,
}

impl<'a> Dispatch<'a> {
    /// For one thread, and with no limit on memory.
    pub(super) fn new(
        code: &'a Compiled,
        kernel: &Optimized,
        settings: &'a Settings,
        forecast: Forecast,
    ) -> Self {
        let may_wait = kernel.does.contains(Does::WAIT);
        Self {
            code,
            threads: 1,
            memory: usize::MAX,
            // Only our own threads are sure to run side by side.
            pool: settings.pool.as_ref().filter(|_| !may_wait),
            forecast,
            has_loops: kernel.does.contains(Does::LOOP),
            may_wait,
            flushes_subnormals: kernel.module.flushes_subnormals,
        }
    }

    /// Runs every group, or only those whose index within their stretch is in `rows`. Gives the
    /// number of threads that were asked to take part.
    ///
    /// # Safety
    /// As for [`Compiled::run`], but for the scratch memory.
    pub(super) unsafe fn run(
        &self,
        launch: &Launch<'_>,
        rows: Option<Range<u64>>,
    ) -> Result<usize, Stop> {
        let (groups, local_size) = (launch.geometry.groups(), launch.geometry.local_size);
        let group_items: u64 = local_size.iter().product();
        let per_group = self.forecast.nanoseconds_per_item * group_items as f64;
        let most_threads = groups.min(self.threads as u64);
        let worth = (per_group * groups as f64) as u64 / WORTH_A_THREAD.as_nanos() as u64;
        // More threads are recruited only between chunks, and a loop that has not been timed may
        // make the first chunk very long.
        let least_threads = if self.has_loops && !self.forecast.is_measured { 2 } else { 1 };
        let threads =
            if rows.is_some() { most_threads } else { worth.max(least_threads).min(most_threads) };
        let (threads, stretches, most_chunk) = match self.may_wait {
            true => (most_threads, 1, 1),
            false => (threads, threads, (MOST_ITEMS_PER_CHUNK / group_items).max(1)),
        };
        let least_chunk = match (threads, self.has_loops && most_threads > 1) {
            (_, true) => {
                ((NANOSECONDS_PER_CHUNK / per_group) as u64).min(groups / (4 * most_threads))
            }
            (1, false) => groups,
            (_, false) => (NANOSECONDS_PER_CHUNK / per_group) as u64,
        };
        let least_chunk =
            least_chunk.min(rows.as_ref().map_or(groups, |it| (it.end - it.start) / 4));
        let bound =
            |index: u64| (u128::from(groups) * u128::from(index) / u128::from(stretches)) as u64;
        let rows = rows.unwrap_or(0..groups);
        let stretch = |index| {
            let [start, end] =
                [rows.start, rows.end].map(|row| (bound(index) + row).min(bound(index + 1)));
            Stretch { next: start.into(), end }
        };
        let work = Work {
            dispatch: self,
            launch,
            scratch_size: self.code.scratch_size(local_size, launch.objects),
            stretches: (0..stretches).map(stretch).collect(),
            least_chunk: least_chunk.clamp(1, most_chunk),
            most_chunk,
            failure: Mutex::default(),
        };

        let affordable = (self.memory / work.scratch_size).max(1);
        let [threads, most_threads] = [threads, most_threads].map(|it| affordable.min(it as usize));
        let scratch = work.scratch().ok_or(Stop::OutOfMemory(work.scratch_size as u64))?;
        // SAFETY: our caller's promise, and the scratch memory is this thread's.
        let lead =
            |goes_on: &mut dyn FnMut() -> bool| unsafe { work.take_part(0, &scratch, goes_on) };
        let help = |number| {
            // A thread that gets no memory leaves its share to the others.
            if let Some(scratch) = work.scratch() {
                // SAFETY: as above.
                unsafe { work.take_part(number, &scratch, &mut || true) };
            }
        };
        // The launch may prove longer than expected, or workers may come free.
        let is_long =
            |begun: Option<Instant>| begun.is_some_and(|it| it.elapsed() > 2 * WORTH_A_THREAD);
        let team_size = match self.pool {
            Some(pool) => {
                let begun = (threads < most_threads).then(Instant::now);
                if threads == 1 {
                    lead(&mut || !is_long(begun));
                }
                let size = if work.is_over() {
                    1
                } else if threads == 1 {
                    most_threads
                } else {
                    threads
                };
                if size > 1 {
                    pool.0(size, &help);
                }
                // A pool may have left work undone.
                lead(&mut || true);
                size
            }
            None => pool::with_team(&help, |team| {
                team.recruit(threads);
                if self.may_wait {
                    team.insist(threads);
                }
                let begun = (team.size() < most_threads).then(Instant::now);
                lead(&mut || {
                    if is_long(begun) {
                        team.recruit(most_threads);
                    }
                    true
                });
                team.size()
            }),
        };
        lock(&work.failure).take().map_or(Ok(team_size), Err)
    }
}

impl Work<'_> {
    fn scratch(&self) -> Option<Scratch> {
        Scratch::take(self.scratch_size, self.dispatch.code.variant().safety.stops_at_faults())
    }

    /// Whether every group has been taken.
    fn is_over(&self) -> bool {
        self.stretches.iter().all(|it| it.next.load(Ordering::Relaxed) >= it.end)
    }

    /// Runs chunks until none is left. After each it asks whether it `goes_on`.
    ///
    /// # Safety
    /// As for [`Dispatch::run`], and `scratch` is from [`Self::scratch`].
    unsafe fn take_part(
        &self,
        number: usize,
        scratch: &Scratch,
        goes_on: &mut dyn FnMut() -> bool,
    ) {
        let code = self.dispatch.code;
        let (earlier, later) = self.stretches.split_at(number % self.stretches.len());
        let chunks = later.iter().chain(earlier).flat_map(|s| std::iter::from_fn(|| self.take(s)));
        let run = || {
            let (_mode, mut workspace) =
                (FloatMode::enter(self.dispatch.flushes_subnormals), code.workspace(0));
            for groups in chunks {
                if self.launch.stop.load(Ordering::Relaxed) != 0 {
                    return Err(Stop::Interrupted(Position::default()));
                }
                // SAFETY: our caller's promise; the scratch memory is this thread's and fits.
                unsafe { code.run(self.launch, scratch.as_ptr(), &mut workspace, groups) }?;
                if self.stretches.len() == 1 && self.is_over() || !goes_on() {
                    break;
                }
            }
            Ok(())
        };
        let stack = code.stack_size() + HOST_STACK;
        // Only `with_stack` can panic here, when it gets no memory.
        let run = AssertUnwindSafe(|| with_stack(stack, run));
        if let Err(stop) = panic::catch_unwind(run).unwrap_or(Err(Stop::OutOfMemory(stack as u64)))
        {
            // In this order, so that the interruptions that we cause do not hide their cause.
            let mut failure = lock(&self.failure);
            failure.take_if(|it| *it == Stop::Interrupted(Position::default()));
            failure.get_or_insert(stop);
            raise(self.launch.stop, Reason::Failed);
        }
    }

    fn take(&self, stretch: &Stretch) -> Option<Range<u64>> {
        let left = stretch.end.checked_sub(stretch.next.load(Ordering::Relaxed) + 1)? + 1;
        let size = (left / 8).clamp(self.least_chunk, self.most_chunk);
        let start = stretch.next.fetch_add(size, Ordering::Relaxed);
        (start < stretch.end).then(|| start..stretch.end.min(start + size))
    }
}
