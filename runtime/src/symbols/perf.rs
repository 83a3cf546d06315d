//! Writes perf's jitdump format, version 1.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use cranecl_codegen::Symbol;
use rustix::mm::{MapFlags, ProtFlags, mmap};
use rustix::time::{ClockId, clock_gettime};

use super::ELF_MACHINE;

const MAGIC: u32 = 0x4a69_5444;
const HEADER_BYTES: u32 = 40;
const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;

/// The file, and the process that it belongs to: a child of a `fork` stays out of it.
static DUMP: OnceLock<(File, u32)> = OnceLock::new();

pub(super) fn is_started() -> bool {
    DUMP.get().is_some()
}

pub(super) fn start(folder: &Path) -> io::Result<()> {
    if is_started() {
        return Ok(());
    }
    let process = std::process::id();
    let path = folder.join(format!("jit-{process}.dump"));
    _ = std::fs::remove_file(&path);
    let mut file = File::options().read(true).append(true).create_new(true).open(path)?;
    let words = [MAGIC, 1, HEADER_BYTES, ELF_MACHINE.into(), 0, process].map(u32::to_ne_bytes);
    file.write_all(&[words.concat(), [now(), 0].map(u64::to_ne_bytes).concat()].concat())?;
    let protection = ProtFlags::READ | ProtFlags::EXEC;
    // SAFETY: the mapping is new and is never used. perf learns of the file by seeing it made.
    unsafe { mmap(std::ptr::null_mut(), 1, protection, MapFlags::PRIVATE, &file, 0) }?;
    _ = DUMP.set((file, process));
    Ok(())
}

pub(super) fn record(symbols: &[Symbol], paths: &[String]) {
    let Some((file, process)) = DUMP.get().filter(|it| it.1 == std::process::id()) else { return };
    let mut records = Vec::new();
    let mut add = |kind: u32, body: Vec<u8>| {
        records.extend([kind, 16 + body.len() as u32].map(u32::to_ne_bytes).concat());
        records.extend(now().to_ne_bytes().into_iter().chain(body));
    };
    for symbol in symbols {
        let (start, size) = (symbol.address as u64, symbol.code.len() as u64);
        let mut lines: Vec<_> = symbol.source_lines(paths.len()).collect();
        // The last entry only ends the one before it.
        lines.extend(lines.last().map(|&(_, file, line)| (size, file, line)));
        let mut body = [start, lines.len() as u64].map(u64::to_ne_bytes).concat();
        for (offset, file, line) in lines {
            body.extend((start + offset).to_ne_bytes());
            body.extend([line, 0].map(u32::to_ne_bytes).concat());
            body.extend(paths[file].bytes().chain([0]));
        }
        add(DEBUG_INFO, body);
        let mut body = [*process; 2].map(u32::to_ne_bytes).concat();
        // The last word only has to differ from one function to the next.
        body.extend([start, start, size, now()].map(u64::to_ne_bytes).concat());
        body.extend(symbol.name.bytes().chain([0]).chain(symbol.code.iter().copied()));
        add(CODE_LOAD, body);
    }
    // One write keeps different threads' records apart. If it fails, the launch still goes on.
    _ = { file }.write_all(&records);
}

fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
