//! Prints what sanitized launches find, each mistake once, and a count when the process ends.

use std::collections::HashMap;
use std::sync::Mutex;

use cranecl_runtime::process::{PerProcess, lock};
use cranecl_runtime::{Finding, FindingKind};

use crate::settings;

static FOUND: PerProcess<Mutex<HashMap<String, FindingKind>>> = PerProcess::new();

pub(crate) fn hear(finding: &Finding) {
    static COUNTS_AT_EXIT: std::sync::Once = std::sync::Once::new();
    if lock(FOUND.get()).insert(finding.key(), finding.kind).is_none() {
        settings::print(&finding.to_string());
    }
    // SAFETY: the handler does not unwind, and the driver is never unloaded.
    COUNTS_AT_EXIT.call_once(|| _ = unsafe { libc::atexit(print_count) });
}

extern "C" fn print_count() {
    let kinds: Vec<_> = lock(FOUND.get()).values().copied().collect();
    if !kinds.is_empty() {
        settings::print(&FindingKind::count(&kinds));
    }
}
