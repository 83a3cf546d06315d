//! Tells debuggers and profilers which source line each machine instruction came from.

#[cfg(feature = "debugger")]
mod gdb;
#[cfg(target_os = "linux")]
mod perf;

use std::path::Path;

use cranecl_codegen::Symbol;
use cranecl_ir::SourceFile;

/// Keeps code known to a debugger until it is dropped.
#[derive(Default)]
pub(crate) struct Announcement {
    #[cfg(feature = "debugger")]
    _entry: Option<gdb::Registration>,
}

/// Announces code that keeps its lines, and is about to run.
pub(crate) fn announce(symbols: &[Symbol], files: &[SourceFile]) -> Announcement {
    if symbols.is_empty() {
        return Announcement::default();
    }
    // Both tools open the files themselves, perhaps from another folder.
    let path = |file: &SourceFile| match std::fs::canonicalize(&file.name) {
        Ok(path) => path.display().to_string(),
        Err(_) if file.name.is_empty() => "<source>".into(),
        Err(_) => file.name.replace('\0', ""),
    };
    #[cfg_attr(
        not(any(target_os = "linux", feature = "debugger")),
        allow(unused, reason = "no tool reads them")
    )]
    let paths: Vec<_> = files.iter().map(path).collect();
    #[cfg(target_os = "linux")]
    perf::record(symbols, &paths);
    Announcement {
        #[cfg(feature = "debugger")]
        _entry: gdb::Registration::new(symbols, &paths),
    }
}

/// From now on, writes all code and its lines to `jit-PID.dump` in `folder`, for `perf inject`.
pub fn record_for_perf(folder: &Path) -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    return perf::start(folder);
    #[cfg(not(target_os = "linux"))]
    Err(std::io::Error::other(format!(
        "perf runs only on Linux, so `{}` gets no file",
        folder.display()
    )))
}

/// Whether all code has to keep its lines.
pub(crate) fn are_recorded() -> bool {
    #[cfg(target_os = "linux")]
    return perf::is_started();
    #[cfg(not(target_os = "linux"))]
    false
}

/// The number of this machine in an ELF header.
#[cfg(any(target_os = "linux", feature = "debugger"))]
const ELF_MACHINE: u16 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
