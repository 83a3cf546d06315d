//! Serves a launch's host calls, and gathers what it prints.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, OnceLock, PoisonError};

use cranecl_ir::{Column, Host, HostCallData, Packet, Request, sanitize};

use super::children::Parent;
use crate::float_mode::FloatMode;
use crate::process::lock;
use crate::sanitize::Hearing;
use crate::{Error, Settings, SharedHost};

/// How much is gathered before it is passed on, so that endless printing needs no more memory.
const BATCH: usize = 64 << 10;
/// What a call gives when it fails: -1, as `printf` has it.
const FAILED: u64 = u64::MAX;

/// The text that a launch has printed and that has not been passed on.
pub(super) struct Output<'a> {
    settings: &'a Settings,
    host: Option<&'a SharedHost>,
    parent: Option<Parent<'a>>,
    pub(super) detector: Option<Hearing<'a>>,
    printer: cranecl_stdlib::Printer,
    /// Where the first trap was met.
    trap: OnceLock<String>,
    pending: Mutex<Vec<u8>>,
    /// The name of the first host function that failed. None is called after it.
    failed: OnceLock<String>,
    /// Why standard output did not take some text.
    unwritten: OnceLock<std::io::Error>,
}

impl<'a> Output<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        host: Option<&'a SharedHost>,
        parent: Option<Parent<'a>>,
    ) -> Self {
        Self {
            settings,
            host,
            parent,
            detector: None,
            printer: Default::default(),
            trap: OnceLock::new(),
            pending: Mutex::default(),
            failed: OnceLock::new(),
            unwritten: OnceLock::new(),
        }
    }

    #[inline]
    pub(super) fn finish(mut self) -> Result<(), Error> {
        let pending =
            std::mem::take(self.pending.get_mut().unwrap_or_else(PoisonError::into_inner));
        if !pending.is_empty() {
            self.deliver(&pending);
        }
        if let Some(place) = self.trap.get() {
            return Err(Error::System(format!("the kernel called `__builtin_trap` at {place}")));
        } else if let Some(error) = self.unwritten.get() {
            return Err(Error::System(format!("cannot write the output of `printf`: {error}")));
        }
        self.failed.get().map_or(Ok(()), |name| {
            Err(Error::System(format!("the host function `{name}` panicked or is missing")))
        })
    }

    /// Says whether the text was taken.
    fn deliver(&self, text: &[u8]) -> bool {
        let Some(printer) = &self.settings.printer else {
            let mut stdout = std::io::stdout().lock();
            let written = stdout.write_all(text).and_then(|()| stdout.flush());
            return written.map_err(|error| self.unwritten.set(error)).is_ok();
        };
        printer.0(text);
        true
    }

    fn print(&self, call: &HostCallData, arguments: &[u64]) -> Option<u64> {
        let (result, text) = self.printer.call(call, arguments);
        let mut pending = lock(&self.pending);
        pending.extend(text);
        (pending.len() < BATCH || self.deliver(&std::mem::take(&mut *pending))).then_some(result)
    }
}

impl Host for Output<'_> {
    fn hear(&self, packet: &mut Packet<'_>) {
        let hear = AssertUnwindSafe(|| self.detector.inspect(|hear| hear(packet)));
        if panic::catch_unwind(hear).is_err() {
            self.failed.get_or_init(|| "sanitizer".into());
        }
    }

    fn call(&self, call: &HostCallData, arguments: &[u64]) -> u64 {
        let _mode = FloatMode::enter(false);
        // A panic cannot unwind through compiled code.
        let serve = AssertUnwindSafe(|| match call.name.as_str() {
            "printf" => self.print(call, arguments),
            HostCallData::TRAP => {
                self.trap.get_or_init(|| String::from_utf8_lossy(&call.text).into());
                Some(0)
            }
            sanitize::EVENT => {
                let (operands, results) =
                    ([1, 2, 3].map(|it| Column::Steps(arguments[it], 0)), &mut [0]);
                self.hear(&mut Packet {
                    thread: 0,
                    site: arguments[0] as usize,
                    active: 1,
                    operands,
                    results: &mut results[..call.result.bits().min(1) as usize],
                });
                Some(results[0])
            }
            name if let Some(request) = Request::named(name) => {
                self.parent?.call(request, &call.text, arguments)
            }
            _ => self
                .host
                .filter(|_| self.failed.get().is_none())
                .map(|host| host.0.call(call, arguments)),
        });
        let result = panic::catch_unwind(serve).ok().flatten();
        if result.is_none() && call.name != "printf" {
            self.failed.get_or_init(|| call.name.clone());
        }
        result.unwrap_or(FAILED) & call.result.mask()
    }
}
