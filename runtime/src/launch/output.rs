//! Serves a launch's `printf` calls.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use cranecl_ir::{Host, HostCallData};

use crate::Printer;
use crate::float_mode::FloatMode;
use crate::process::lock;

/// How much is gathered before it is passed on, so that endless printing needs no more memory.
const BATCH: usize = 64 << 10;
/// What `printf` returns when it fails.
const FAILED: u64 = u32::MAX as u64;

/// The text that a launch has printed and that has not been passed on.
pub(super) struct Output<'a> {
    printer: Option<&'a Printer>,
    pending: Mutex<Vec<u8>>,
}

impl<'a> Output<'a> {
    pub(super) fn new(printer: Option<&'a Printer>) -> Self {
        Self { printer, pending: Mutex::default() }
    }

    pub(super) fn finish(&self) {
        let pending = lock(&self.pending);
        if !pending.is_empty() {
            self.deliver(&pending);
        }
    }

    /// Says whether the text was taken.
    fn deliver(&self, text: &[u8]) -> bool {
        let Some(printer) = self.printer else {
            let mut stdout = std::io::stdout().lock();
            return stdout.write_all(text).and_then(|()| stdout.flush()).is_ok();
        };
        printer.0(text);
        true
    }

    fn print(&self, call: &HostCallData, arguments: &[u64]) -> bool {
        let text = crate::pending::render_printf(call, arguments);
        let mut pending = lock(&self.pending);
        pending.extend(text);
        pending.len() < BATCH || self.deliver(&std::mem::take(&mut *pending))
    }
}

impl Host for Output<'_> {
    fn call(&self, call: &HostCallData, arguments: &[u64]) -> u64 {
        let _mode = FloatMode::enter(false);
        // A panic cannot unwind through compiled code.
        let print = AssertUnwindSafe(|| call.name == "printf" && self.print(call, arguments));
        if panic::catch_unwind(print).unwrap_or(false) { 0 } else { FAILED & call.result.mask() }
    }
}
