//! Starts threads, on the cores that the whole process has.

use std::sync::OnceLock;
use std::thread::{self, Thread};
use std::{io, mem, ptr};

use super::FULL_STACK;
use affinity::Affinity;

/// The cores, and how many of them a quota lets the process use, as they were at the first call.
fn found() -> &'static (Affinity, usize) {
    static FOUND: OnceLock<(Affinity, usize)> = OnceLock::new();
    let count = || thread::available_parallelism().map_or(1, usize::from);
    // The work is not done under the lock, which a `fork` could leave held.
    FOUND.get().unwrap_or_else(|| {
        let all = Affinity::of_process();
        let count_there = move || {
            all.adopt();
            count()
        };
        let elsewhere = || thread::Builder::new().spawn(count_there).ok()?.join().ok();
        let usable = (!all.is_own()).then(elsewhere).flatten().unwrap_or_else(count);
        FOUND.get_or_init(|| (all, usable))
    })
}

/// How many cores the process can use, however the calling thread is pinned.
pub fn cores() -> usize {
    found().1
}

/// Starts a thread that leaves the process's signals to the host's own threads.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP};
    let builder = thread::Builder::new().name(name.into()).stack_size(FULL_STACK);
    let affinity = found().0;
    let body = move || {
        affinity.adopt();
        body()
    };
    // SAFETY: zeros are a valid `sigset_t`, and the calls only read and write these two locals.
    // The new thread inherits the mask, and ours is put back.
    unsafe {
        let (mut blocked, mut found) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut blocked);
        // These concern the thread that gets them.
        for signal in [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF] {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut found);
        let handle = builder.spawn(body);
        libc::pthread_sigmask(libc::SIG_SETMASK, &found, ptr::null_mut());
        Ok(handle?.thread().clone())
    }
}

#[cfg(target_os = "linux")]
mod affinity {
    use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

    #[derive(Clone, Copy)]
    pub struct Affinity(Option<CpuSet>);

    impl Affinity {
        /// The cores on which any of the process's threads may run.
        pub fn of_process() -> Self {
            let Ok(mut all) = sched_getaffinity(None) else { return Self(None) };
            let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
            let ids =
                tasks.filter_map(|task| Pid::from_raw(task.file_name().to_str()?.parse().ok()?));
            for cores in ids.filter_map(|id| sched_getaffinity(Some(id)).ok()) {
                if cores != all {
                    (0..CpuSet::MAX_CPU)
                        .filter(|&core| cores.is_set(core))
                        .for_each(|core| all.set(core));
                }
            }
            Self(Some(all))
        }

        pub fn is_own(self) -> bool {
            self.0 == sched_getaffinity(None).ok()
        }

        /// If the system refuses, the thread keeps what it inherited.
        pub fn adopt(self) {
            _ = self.0.map(|cores| sched_setaffinity(None, &cores));
        }
    }
}

/// Elsewhere a thread inherits no affinity from its creator.
#[cfg(not(target_os = "linux"))]
mod affinity {
    #[derive(Clone, Copy)]
    pub struct Affinity;

    impl Affinity {
        pub fn of_process() -> Self {
            Self
        }

        pub fn is_own(self) -> bool {
            true
        }

        pub fn adopt(self) {}
    }
}
