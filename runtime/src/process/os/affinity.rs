//! The cores that threads may run on, which on Linux they inherit from their creator.

use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

#[derive(Clone, Copy)]
pub struct Affinity(Option<CpuSet>);

impl Affinity {
    /// The cores on which any of the process's threads may run.
    pub fn of_process() -> Self {
        let Ok(mut all) = sched_getaffinity(None) else { return Self(None) };
        let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        let ids = tasks.filter_map(|task| Pid::from_raw(task.file_name().to_str()?.parse().ok()?));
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
