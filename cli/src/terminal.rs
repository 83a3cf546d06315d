//! The standard streams, their colours, and signals.

use std::io::{IsTerminal, Write, stderr, stdout};
use std::sync::{LazyLock, Mutex, MutexGuard};

use annotate_snippets::Renderer;
use cranecl_runtime::Cancel;
use cranecl_runtime::process::lock;

use crate::failure::{Failure, Outcome};

/// Cancelled by Ctrl-C.
pub static INTERRUPT: LazyLock<Cancel> = LazyLock::new(Cancel::default);

static EXIT_LOCK: Mutex<()> = Mutex::new(());

/// Makes a closed pipe end the process quietly, and Ctrl-C end it at the first safe moment.
#[cfg(unix)]
pub fn handle_signals() -> Outcome {
    use std::sync::Arc;
    use std::sync::atomic::AtomicBool;

    use signal_hook::consts::{SIGINT, SIGPIPE, SIGTERM};
    use signal_hook::{flag, iterator::Signals, low_level};

    let install = || {
        flag::register_conditional_default(SIGPIPE, Arc::new(true.into()))?;
        // A second Ctrl-C waits for nothing.
        let was_interrupted = Arc::new(AtomicBool::new(false));
        flag::register_conditional_default(SIGINT, was_interrupted.clone())?;
        flag::register(SIGINT, was_interrupted)?;
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        std::thread::Builder::new().spawn(move || {
            if let Some(signal) = signals.forever().next() {
                INTERRUPT.cancel();
                let _exit = delay_exit();
                _ = low_level::emulate_default_handler(signal);
            }
        })
    };
    install().map(drop).map_err(|error| Failure::new(format!("cannot handle signals: {error}")))
}

/// Makes Ctrl-C end the process at the first safe moment, with the status that Windows would give.
#[cfg(windows)]
pub fn handle_signals() -> Outcome {
    const STATUS_CONTROL_C_EXIT: u32 = 0xc000_013a;
    let interrupt = || {
        INTERRUPT.cancel();
        let _exit = delay_exit();
        std::process::exit(STATUS_CONTROL_C_EXIT as i32)
    };
    ctrlc::set_handler(interrupt)
        .map_err(|error| Failure::new(format!("cannot handle Ctrl-C: {error}")))
}

/// Leaves the exit to the signal's thread after Ctrl-C, so that the shell learns of the signal.
pub fn yield_to_interrupt() {
    while INTERRUPT.is_cancelled() {
        std::thread::park();
    }
}

/// While the guard lives, Ctrl-C only cancels [`INTERRUPT`].
pub fn delay_exit() -> MutexGuard<'static, ()> {
    lock(&EXIT_LOCK)
}

/// Writes a result to standard output.
pub fn print(text: impl AsRef<[u8]>) -> Outcome {
    let mut stdout = stdout().lock();
    let written = stdout.write_all(text.as_ref()).and_then(|()| stdout.flush());
    // Windows has no signal for a closed pipe.
    if cfg!(windows)
        && written.as_ref().is_err_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe)
    {
        std::process::exit(1);
    }
    written.map_err(|error| Failure::new(format!("cannot write to standard output: {error}")))
}

/// Writes whole lines to standard error, or nothing for no text.
pub fn remark(text: &str) {
    if !text.is_empty() {
        _ = writeln!(stderr(), "{}", text.trim_end());
    }
}

/// Whether standard error takes colours.
pub fn is_coloured() -> bool {
    stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub fn error_heading() -> &'static str {
    if is_coloured() { "\x1b[1;91merror\x1b[0m:" } else { "error:" }
}

/// Draws reports for standard error.
pub fn renderer() -> Renderer {
    if is_coloured() { Renderer::styled() } else { Renderer::plain() }
}
