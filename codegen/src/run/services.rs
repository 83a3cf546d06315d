//! The Rust functions that compiled code calls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cranecl_ir::{HostCall, Op, eval};

use super::{Call, Entry};
use crate::frame::Service;

pub(super) fn entry(service: Service) -> Entry {
    match service {
        Service::Host => host,
        Service::Arithmetic => arithmetic,
        Service::Turn => turn,
    }
}

/// # Safety
/// `frame` is that of a run in progress.
pub(super) unsafe fn call<'a>(frame: *mut u8) -> &'a Call<'a> {
    // SAFETY: the header starts with the address of the run's `Call`.
    unsafe { &**frame.cast::<*const Call<'a>>() }
}

/// `request` is a [`HostCall`] with the argument count above it, and `words` is where they lie.
unsafe extern "C" fn host(frame: *mut u8, request: u64, words: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    let offsets = (words as i64..).step_by(8).take((request >> 32) as usize);
    let arguments: smallvec::SmallVec<[u64; 8]> =
        offsets.map(|offset| call.read::<u64>(offset)).collect();
    let data = &call.compiled.host_calls[HostCall::from_u32(request as u32)];
    // A panic cannot unwind through compiled code, and must not end the process.
    catch_unwind(AssertUnwindSafe(|| call.launch.host.call(data, &arguments))).unwrap_or(0)
}

unsafe extern "C" fn arithmetic(frame: *mut u8, request: u64, words: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    let operand = |index: i64| call.read::<u64>(words as i64 + 8 * index);
    match call.compiled.tables.software[request as usize] {
        (Op::Unary(op, _), ty) => eval::unary(op, ty, operand(0)),
        (_, ty) => eval::fma(ty, operand(0), operand(1), operand(2)),
    }
}

unsafe extern "C" fn turn(frame: *mut u8, last: u64, _: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    call.workspace.borrow_mut().advance(call, last as i64) as u64
}
