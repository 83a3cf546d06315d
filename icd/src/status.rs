//! Failures, which are the specification's error codes.

use std::panic::{self, AssertUnwindSafe};

use opencl_sys::*;

/// A value, or a negative `CL_` code.
pub(crate) type Result<T = ()> = std::result::Result<T, cl_int>;

/// Fails with `code` unless `rule` holds.
pub(crate) fn ensure(rule: bool, code: cl_int) -> Result {
    if rule { Ok(()) } else { Err(code) }
}

/// Turns a panic into an error, so that a bug of ours does not end the application.
pub(crate) fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(CL_OUT_OF_RESOURCES))
}
