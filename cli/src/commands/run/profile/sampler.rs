//! Notes where the running threads are, on a timer of processor time. It can be started once.

use std::ffi::{c_int, c_void};
use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cranecl_runtime::Symbol;

const MOST_SAMPLES: usize = 1 << 18;
/// The system may round this up to its own tick.
const INTERVAL_MICROSECONDS: libc::suseconds_t = 1000;

/// The addresses of each function, and whether its time belongs to its caller, as a builtin's does.
static FUNCTIONS: OnceLock<Vec<(Range<usize>, bool)>> = OnceLock::new();
static SAMPLES: [AtomicUsize; MOST_SAMPLES] = [const { AtomicUsize::new(0) }; MOST_SAMPLES];
static INSIDE: AtomicUsize = AtomicUsize::new(0);
static OUTSIDE: AtomicUsize = AtomicUsize::new(0);

/// A running timer. The code of the symbols has to outlive it.
pub struct Sampler<'a>(std::marker::PhantomData<&'a [Symbol]>);

impl<'a> Sampler<'a> {
    pub fn start(symbols: &'a [Symbol]) -> io::Result<Self> {
        let function = |(index, it): (usize, &Symbol)| {
            (it.address..it.address + it.code.len(), index > 0 && it.lines.is_empty())
        };
        _ = FUNCTIONS.set(symbols.iter().enumerate().map(function).collect());
        // SAFETY: zeros are a valid `sigaction`, and the handler only reads memory and uses atomics.
        let status = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_tick as extern "C" fn(_, _, _) as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(libc::SIGPROF, &action, std::ptr::null_mut())
        };
        if status != 0 || set_timer(INTERVAL_MICROSECONDS) != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self(std::marker::PhantomData))
    }

    /// The samples in compiled code so far.
    pub fn count(&self) -> usize {
        INSIDE.load(Relaxed).min(MOST_SAMPLES)
    }

    /// The address of each sample in compiled code, and the number of the others.
    pub fn stop(self) -> (Vec<usize>, usize) {
        (SAMPLES[..self.count()].iter().map(|it| it.load(Relaxed)).collect(), OUTSIDE.load(Relaxed))
    }
}

impl Drop for Sampler<'_> {
    fn drop(&mut self) {
        set_timer(0);
    }
}

fn set_timer(microseconds: libc::suseconds_t) -> c_int {
    let time = libc::timeval { tv_sec: 0, tv_usec: microseconds };
    let timer = libc::itimerval { it_interval: time, it_value: time };
    // SAFETY: the new value is valid, and the old one is not asked for.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) }
}

extern "C" fn on_tick(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: with `SA_SIGINFO`, the third argument is the interrupted context.
    let [mut address, mut frame] = unsafe { counter_and_frame(&*context.cast()) };
    let function = |address: usize| FUNCTIONS.get()?.iter().find(|it| it.0.contains(&address));
    while let Some((_, true)) = function(address) {
        // SAFETY: compiled code keeps frame pointers, and only compiled code calls such a function.
        // The frame is its own or, at its first and last instructions, its caller's.
        [frame, address] = unsafe { *std::ptr::with_exposed_provenance::<[usize; 2]>(frame) };
    }
    match function(address) {
        // A tick arrives once the slow instruction has ended, so it points to the next one.
        Some((range, _)) => {
            let slot = SAMPLES.get(INSIDE.fetch_add(1, Relaxed));
            slot.into_iter().for_each(|it| it.store(range.start.max(address - 1), Relaxed));
        }
        None => _ = OUTSIDE.fetch_add(1, Relaxed),
    }
}

/// # Safety
/// `context` is one that the system has filled in.
unsafe fn counter_and_frame(context: &libc::ucontext_t) -> [usize; 2] {
    let machine = &context.uc_mcontext;
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    return [libc::REG_RIP, libc::REG_RBP].map(|it| machine.gregs[it as usize] as usize);
    #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
    return [machine.pc as usize, machine.regs[29] as usize];
    #[cfg(target_os = "macos")]
    {
        // SAFETY: the caller's promise.
        let state = unsafe { &(**machine).__ss };
        #[cfg(target_arch = "x86_64")]
        return [state.__rip as usize, state.__rbp as usize];
        #[cfg(target_arch = "aarch64")]
        return [state.__pc as usize, state.__fp as usize];
    }
}
