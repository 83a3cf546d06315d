//! Linux and macOS.

use std::{mem, ptr};

use super::Processor;
pub use super::limits::memory_limit;

/// Has three functions called around each `fork`: before it, in the parent and in the child.
///
/// # Safety
/// The last only does what the child of a threaded process may.
pub(crate) unsafe fn on_fork([before, in_parent, in_child]: [extern "C" fn(); 3]) {
    // SAFETY: the caller's promise.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Runs `spawn` so that the thread which it starts leaves the process's signals to the host's own.
pub(crate) fn as_guest<T>(spawn: impl FnOnce() -> T) -> T {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP};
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
        let handle = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, &found, ptr::null_mut());
        handle
    }
}

/// The ends of this thread's stack. The main thread's lies above every fibre, and is slow to ask for.
#[cfg(target_os = "linux")]
pub(crate) fn own_stack() -> Option<(usize, usize)> {
    if rustix::thread::gettid().as_raw_pid() as u32 == std::process::id() {
        return None;
    }
    let (mut attributes, mut lowest, mut size) = (mem::MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once the first call has filled them in.
    unsafe {
        (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0).then(|| {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            (lowest.addr(), lowest.addr() + size)
        })
    }
}

/// The ends of this thread's stack.
#[cfg(target_os = "macos")]
pub(crate) fn own_stack() -> Option<(usize, usize)> {
    // SAFETY: both calls only read the running thread's own record.
    let (highest, size) = unsafe {
        let own = libc::pthread_self();
        (libc::pthread_get_stackaddr_np(own).addr(), libc::pthread_get_stacksize_np(own))
    };
    Some((highest - size, highest))
}

/// Writes out what C's library holds back of standard output.
pub fn flush_c_output() {
    unsafe extern "C" {
        #[cfg_attr(target_os = "macos", link_name = "__stdoutp")]
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the stream is the C library's own, and flushing takes its lock.
    unsafe { libc::fflush(stdout) };
}

/// Describes the processor.
#[cfg(target_os = "linux")]
pub fn processor() -> Processor {
    let facts = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let fields = || facts.lines().filter_map(|line| line.split_once(':'));
    let field =
        |wanted| fields().find(|(name, _)| name.trim() == wanted).map(|(_, value)| value.trim());
    Processor {
        name: field("model name").map(String::from),
        megahertz: field("cpu MHz").and_then(|it| it.split('.').next()?.parse().ok()),
        cache_bytes: field("cache size")
            .and_then(|it| Some(it.strip_suffix(" KB")?.parse::<u64>().ok()? << 10)),
    }
}

/// Describes the processor.
#[cfg(target_os = "macos")]
pub fn processor() -> Processor {
    let ask = |name: &std::ffi::CStr| {
        let (mut bytes, mut size) = ([0u8; 256], 255);
        // SAFETY: the call writes at most `size` bytes, and sets nothing.
        let status = unsafe {
            libc::sysctlbyname(
                name.as_ptr(),
                bytes.as_mut_ptr().cast(),
                &mut size,
                ptr::null_mut(),
                0,
            )
        };
        (status == 0).then_some(bytes)
    };
    let number = |name| ask(name)?.first_chunk().copied().map(u64::from_le_bytes);
    let text = |bytes: [u8; 256]| String::from_utf8_lossy(&bytes).trim_end_matches('\0').into();
    Processor {
        name: ask(c"machdep.cpu.brand_string").map(text),
        megahertz: number(c"hw.cpufrequency").map(|hertz| (hertz / 1_000_000) as u32),
        cache_bytes: number(c"hw.l2cachesize"),
    }
}
