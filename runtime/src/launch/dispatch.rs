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
use cranecl_ir::{Geometry, Launch, Position, Stop};
use smallvec::SmallVec;

use super::pool;
use super::scratch::Scratch;
use crate::float_mode::FloatMode;
use crate::process::{lock, with_stack};
use crate::stop::{Reason, raise};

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
    pub(super) nanoseconds_per_item: f64,
    pub(super) is_measured: bool,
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

impl Dispatch<'_> {
    /// Runs every group, or some `rows` of each thread's stretch. Gives the number of threads that
    /// were asked to.
    ///
    /// # Safety
    /// As for [`Compiled::run`], but for the scratch memory.
    pub(super) unsafe fn run(
        &self,
        launch: &Launch<'_>,
        rows: Option<Range<u64>>,
    ) -> Result<usize, Stop> {
        let Geometry { global_size, local_size, .. } = launch.geometry;
        let group_items: u64 = local_size.iter().product();
        let groups = global_size.iter().product::<u64>() / group_items;
        let per_group = self.nanoseconds_per_item * group_items as f64;
        let most_threads = groups.min(self.threads as u64);
        let worth = (per_group * groups as f64) as u64 / WORTH_A_THREAD.as_nanos() as u64;
        // Help is called only between chunks, and an unknown loop may make the first one endless.
        let least_threads = if self.has_loops && !self.is_measured { 2 } else { 1 };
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
            scratch_size: self.code.scratch_size(launch),
            stretches: (0..stretches).map(stretch).collect(),
            least_chunk: least_chunk.clamp(1, most_chunk),
            most_chunk,
            failure: Mutex::default(),
        };

        let scratch = work.scratch().ok_or(Stop::OutOfMemory(work.scratch_size as u64))?;
        let help = |number| {
            // A worker that gets no memory leaves its share to the others.
            if let Some(scratch) = work.scratch() {
                // SAFETY: our caller's promise.
                unsafe { work.take_part(number, &scratch, || ()) };
            }
        };
        let team_size = pool::with_team(&help, |team| {
            team.recruit(threads as usize);
            if self.may_wait {
                team.insist(threads as usize);
            }
            // The launch may prove longer than expected, or workers may come free.
            let begun = ((team.size() as u64) < most_threads).then(Instant::now);
            let look_for_help = || {
                if begun.is_some_and(|begun| begun.elapsed() > 2 * WORTH_A_THREAD) {
                    team.recruit(most_threads as usize);
                }
            };
            // SAFETY: our caller's promise.
            unsafe { work.take_part(0, &scratch, look_for_help) };
            team.size()
        });
        lock(&work.failure).take().map_or(Ok(team_size), Err)
    }
}

impl Work<'_> {
    fn scratch(&self) -> Option<Scratch> {
        Scratch::take(self.scratch_size, self.dispatch.code.variant().safety.stops_at_faults())
    }

    /// Runs chunks until none is left, and calls `between_chunks` before each but the first.
    ///
    /// # Safety
    /// As for [`Dispatch::run`], and `scratch` is from [`Self::scratch`].
    unsafe fn take_part(&self, number: usize, scratch: &Scratch, mut between_chunks: impl FnMut()) {
        let code = self.dispatch.code;
        let (earlier, later) = self.stretches.split_at(number % self.stretches.len());
        let chunks = later.iter().chain(earlier).flat_map(|s| std::iter::from_fn(|| self.take(s)));
        let run = || {
            let _mode = FloatMode::enter(self.dispatch.flushes_subnormals);
            chunks.enumerate().try_for_each(|(index, groups)| {
                if self.launch.stop.load(Ordering::Relaxed) != 0 {
                    return Err(Stop::Interrupted(Position::default()));
                }
                if index > 0 {
                    between_chunks();
                }
                // SAFETY: our caller's promise; the scratch memory is this thread's and fits.
                unsafe { code.run(self.launch, scratch.as_ptr(), groups) }
            })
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
