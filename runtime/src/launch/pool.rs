//! The worker threads, which every launch of the process shares.
//!
//! A caller offers its job to idle workers and does the work itself meanwhile. When it runs out of
//! work it withdraws the offers that were not taken, so it never waits for a thread to wake.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use crate::limits;
use crate::process::{PerProcess, cores, spawn};

/// How long a thread spins before it sleeps. Waking costs tens of microseconds.
const SPIN_TIME: Duration = Duration::from_micros(200);

static POOL: PerProcess<Pool> = PerProcess::new();

/// The threads that a launch uses by default: one for each core that the process may run on.
pub fn default_threads() -> usize {
    cores().min(limits::THREADS)
}

/// Calls `part` once with each number below `parts`, on up to `threads` threads. It must not panic.
pub fn parallel_for(threads: Option<usize>, parts: usize, part: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    let work = |_| {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers.take_while(|&number| number < parts).for_each(part);
    };
    with_team(&work, |team| {
        team.recruit(threads.unwrap_or_else(default_threads).min(parts).min(limits::THREADS));
        work(0);
    });
}

struct Pool {
    /// Each is started when it is first wanted, and is `None` if the system refused.
    workers: Box<[OnceLock<Option<Worker>>]>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { workers: (1..limits::THREADS).map(|_| OnceLock::new()).collect() }
    }
}

struct Worker {
    mailbox: &'static Mailbox,
    thread: Thread,
}

/// On a cache line of its own, as its worker spins on it.
#[derive(Default)]
#[repr(align(128))]
struct Mailbox {
    /// Null when the worker is idle, [`BUSY`] while it works, and otherwise an offer.
    job: AtomicPtr<Job<'static>>,
    asleep: AtomicBool,
}

const BUSY: *mut Job<'static> = ptr::dangling_mut();

struct Job<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    /// Offers that are neither withdrawn nor finished. The job outlives them all.
    outstanding: AtomicUsize,
    caller: Thread,
}

/// The workers that have been asked to help one caller.
pub(super) struct Team<'a> {
    job: &'a Job<'a>,
    offers: SmallVec<[(usize, &'static Mailbox); 16]>,
}

/// Runs `lead` on this thread. Each worker that it recruits calls `work` with its number, which is
/// from 1 up. Returns when all of them have returned. `work` must not unwind.
pub(super) fn with_team<T>(
    work: &(dyn Fn(usize) + Sync),
    lead: impl FnOnce(&mut Team<'_>) -> T,
) -> T {
    let job = Job { work, outstanding: AtomicUsize::new(0), caller: thread::current() };
    lead(&mut Team { job: &job, offers: SmallVec::new() })
}

impl Team<'_> {
    /// The caller and those asked so far.
    pub(super) fn size(&self) -> usize {
        1 + self.offers.len()
    }

    /// Asks those of the first `size - 1` workers that are idle and have not been asked.
    pub(super) fn recruit(&mut self, size: usize) {
        self.ask(size, size.saturating_sub(1));
    }

    /// Reaches `size` even if other launches hold the usual workers, by starting further ones.
    pub(super) fn insist(&mut self, size: usize) {
        self.ask(size, usize::MAX);
    }

    fn ask(&mut self, size: usize, candidates: usize) {
        for (index, slot) in POOL.get().workers.iter().enumerate().take(candidates) {
            if self.size() >= size {
                return;
            }
            let Some(Worker { mailbox, thread }) = slot.get_or_init(|| Worker::start(index + 1))
            else {
                continue;
            };
            if !mailbox.job.load(Ordering::Relaxed).is_null()
                || self.offers.iter().any(|offer| offer.0 == index)
            {
                continue;
            }
            self.job.outstanding.fetch_add(1, Ordering::Relaxed);
            if !mailbox.replace(ptr::null_mut(), self.address()) {
                self.job.outstanding.fetch_sub(1, Ordering::Relaxed);
                continue;
            }
            self.offers.push((index, mailbox));
            if mailbox.asleep.load(Ordering::SeqCst) {
                thread.unpark();
            }
        }
    }

    fn address(&self) -> *mut Job<'static> {
        ptr::from_ref(self.job).cast_mut().cast()
    }
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        for (_, mailbox) in &self.offers {
            if mailbox.replace(self.address(), ptr::null_mut()) {
                self.job.outstanding.fetch_sub(1, Ordering::Relaxed);
            }
        }
        let is_done = || self.job.outstanding.load(Ordering::Acquire) == 0;
        if !spin_until(is_done) {
            while !is_done() {
                thread::park();
            }
        }
    }
}

impl Worker {
    fn start(number: usize) -> Option<Self> {
        let mailbox: &Mailbox = Box::leak(Box::default());
        let thread = spawn("cranecl-worker", move || mailbox.serve(number)).ok()?;
        Some(Self { mailbox, thread })
    }
}

impl Mailbox {
    fn replace(&self, old: *mut Job<'static>, new: *mut Job<'static>) -> bool {
        self.job.compare_exchange(old, new, Ordering::SeqCst, Ordering::Relaxed).is_ok()
    }

    fn serve(&self, number: usize) {
        let has_offer = || !self.job.load(Ordering::SeqCst).is_null();
        loop {
            if !spin_until(has_offer) {
                // A caller posts and then reads the flag, so one of us sees the other.
                self.asleep.store(true, Ordering::SeqCst);
                if !has_offer() {
                    thread::park();
                }
                self.asleep.store(false, Ordering::Relaxed);
            }
            let job = self.job.load(Ordering::Relaxed);
            if job.is_null() || !self.replace(job, BUSY) {
                continue;
            }
            // SAFETY: we took the offer, so its team waits until we lower `outstanding`. Nothing of
            // the job's is borrowed after that.
            let (work, caller, outstanding) =
                unsafe { ((*job).work, (*job).caller.clone(), &(*job).outstanding) };
            work(number);
            self.job.store(ptr::null_mut(), Ordering::Release);
            if outstanding.fetch_sub(1, Ordering::Release) == 1 {
                caller.unpark();
            }
        }
    }
}

/// Waits for a short while, and says whether the condition came true.
fn spin_until(condition: impl Fn() -> bool) -> bool {
    let mut begun = None;
    loop {
        for _ in 0..128 {
            if condition() {
                return true;
            }
            std::hint::spin_loop();
        }
        if begun.get_or_insert_with(Instant::now).elapsed() > SPIN_TIME {
            return false;
        }
        // The thread that we wait for may need this core.
        thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callers_at_once_each_finish_their_own_work() {
        let caller = || {
            for _ in 0..300 {
                let sum = AtomicUsize::new(0);
                parallel_for(Some(4), 500, &|part| _ = sum.fetch_add(part, Ordering::Relaxed));
                assert_eq!(sum.into_inner(), 499 * 500 / 2);
            }
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(caller))));
    }
}
