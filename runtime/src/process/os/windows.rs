//! Windows.

use std::ptr;

use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::GetCurrentThreadStackLimits;

use super::Processor;

/// # Safety
/// Nothing is asked, as Windows has no `fork`.
pub(crate) unsafe fn on_fork(_: [extern "C" fn(); 3]) {}

/// Runs `spawn`, and keeps this library loaded from then on, as the thread may outlive a `FreeLibrary`.
pub(crate) fn as_guest<T>(spawn: impl FnOnce() -> T) -> T {
    static INSIDE: u16 = 0;
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the name is taken for an address, and only the handle is written.
    unsafe { GetModuleHandleExW(flags, &INSIDE, &mut ptr::null_mut()) };
    spawn()
}

/// The ends of this thread's stack.
pub(crate) fn own_stack() -> Option<(usize, usize)> {
    /// Windows keeps the last pages for reporting an overflow.
    const RESERVED: usize = 64 << 10;
    let (mut lowest, mut highest) = (0, 0);
    // SAFETY: it writes only these two.
    unsafe { GetCurrentThreadStackLimits(&mut lowest, &mut highest) };
    Some((lowest + RESERVED, highest))
}

/// The machine's memory.
pub fn memory_limit() -> u64 {
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the record says how long it is.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    status.ullTotalPhys
}

/// Writes out what C's library holds back, if the host uses the same one as we do.
pub fn flush_c_output() {
    // SAFETY: a null stream stands for all of them.
    unsafe { libc::fflush(ptr::null_mut()) };
}

/// Describes the processor.
pub fn processor() -> Processor {
    let key = windows_registry::LOCAL_MACHINE
        .open(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0")
        .ok();
    Processor {
        name: key
            .as_ref()
            .and_then(|it| Some(it.get_string("ProcessorNameString").ok()?.trim().into())),
        megahertz: key.and_then(|it| it.get_u32("~MHz").ok()),
        cache_bytes: None,
    }
}
