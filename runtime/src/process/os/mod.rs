//! The calls that differ between operating systems. Each system's module has the same functions.

#[cfg(target_os = "linux")]
mod affinity;
#[cfg(unix)]
mod limits;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod own;

#[cfg(target_os = "linux")]
pub(super) use affinity::Affinity;
pub use own::*;

/// What the system says of the processor, as far as it does.
#[derive(Debug, Default)]
pub struct Processor {
    /// The model.
    pub name: Option<String>,
    /// The clock.
    pub megahertz: Option<u32>,
    /// The size of a cache that is large enough to tile for.
    pub cache_bytes: Option<u64>,
}

/// Outside Linux, a thread inherits no affinity from its creator.
#[cfg(not(target_os = "linux"))]
#[derive(Clone, Copy)]
pub(super) struct Affinity;

#[cfg(not(target_os = "linux"))]
impl Affinity {
    pub fn of_process() -> Self {
        Self
    }

    pub fn is_own(self) -> bool {
        true
    }

    pub fn adopt(self) {}
}
