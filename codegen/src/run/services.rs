//! The Rust functions that compiled code calls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cranecl_ir::analysis::Shape;
use cranecl_ir::{Column, HostCall, Op, Packet, eval};

use super::{Call, Entry};
use crate::frame::Service;
use crate::tables::{Event, Operand};

/// The [`Entry`] that calls a function.
macro_rules! entry {
    ($function:path) => {{
        #[cfg(target_arch = "x86_64")]
        entry!($function, "sysv64");
        #[cfg(not(target_arch = "x86_64"))]
        entry!($function, "C");
        shim
    }};
    ($function:path, $convention:literal) => {
        unsafe extern $convention fn shim(frame: *mut u8, first: u64, second: u64) -> u64 {
            // SAFETY: only compiled code calls an entry, with its frame.
            unsafe { $function(frame, first, second) }
        }
    };
}

pub(super) const RESCUE: Entry = entry!(super::rescue::rescue);

pub(super) fn entry(service: Service) -> Entry {
    match service {
        Service::Host => entry!(host),
        Service::Event => entry!(event),
        Service::Arithmetic => entry!(arithmetic),
        Service::Turn => entry!(turn),
    }
}

/// # Safety
/// `frame` is that of a run in progress.
pub(super) unsafe fn call<'a>(frame: *mut u8) -> &'a Call<'a> {
    // SAFETY: the header starts with the address of the run's `Call`.
    unsafe { &**frame.cast::<*const Call<'a>>() }
}

/// `request` is a [`HostCall`] with the argument count above it, and `words` is where they lie.
unsafe fn host(frame: *mut u8, request: u64, words: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    let offsets = (words as i64..).step_by(8).take((request >> 32) as usize);
    let arguments: smallvec::SmallVec<[u64; 8]> =
        offsets.map(|offset| call.read::<u64>(offset)).collect();
    let data = &call.compiled.host_calls[HostCall::from_u32(request as u32)];
    // A panic cannot unwind through compiled code, and must not end the process.
    catch_unwind(AssertUnwindSafe(|| call.launch.host.call(data, &arguments))).unwrap_or(0)
}

unsafe fn event(frame: *mut u8, number: u64, _: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    let Event { lanes, operands, result } = &call.compiled.tables.events[number as usize];
    let active = call.operand(*lanes, 0);
    if active == 0 {
        return 0;
    }
    let count = 64 - active.leading_zeros() as usize;
    let column = |operand: Operand| match operand {
        // SAFETY: compiled code has put a value for each lane at this aligned place, and now waits.
        Operand::Spilled(offset, ty, Shape::Varying) => unsafe {
            let start = frame.offset(offset as isize);
            match ty.bits() {
                64 => Column::Wide(std::slice::from_raw_parts(start.cast(), count)),
                _ => Column::Narrow(std::slice::from_raw_parts(start.cast(), count)),
            }
        },
        Operand::Spilled(_, _, Shape::Strided(step)) => {
            Column::Steps(call.operand(operand, 0), step)
        }
        Operand::Constant(bits) => Column::Steps(bits, 0),
    };
    let mut room;
    let results = match result {
        Some(_) => {
            room = [0; 64];
            &mut room[..count]
        }
        None => &mut [],
    };
    let mut packet = Packet {
        thread: frame.addr(),
        site: call.operand(operands[0], 0) as usize,
        active,
        operands: [column(operands[1]), column(operands[2]), column(operands[3])],
        results,
    };
    _ = catch_unwind(AssertUnwindSafe(|| call.launch.host.hear(&mut packet)));
    if let Some((offset, ty)) = *result {
        let size = ty.bits() as usize / 8;
        for (lane, bits) in packet.results.iter().enumerate() {
            // SAFETY: the frame has room at this offset for a value in each lane.
            unsafe {
                frame
                    .offset(offset as isize)
                    .add(lane * size)
                    .copy_from_nonoverlapping(bits.to_le_bytes().as_ptr(), size)
            };
        }
    }
    0
}

unsafe fn arithmetic(frame: *mut u8, request: u64, words: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    let operand = |index: i64| call.read::<u64>(words as i64 + 8 * index);
    match call.compiled.tables.software[request as usize] {
        (Op::Unary(op, _), ty) => eval::unary(op, ty, operand(0)),
        (_, ty) => eval::fma(ty, operand(0), operand(1), operand(2)),
    }
}

unsafe fn turn(frame: *mut u8, last: u64, _: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    call.workspace.borrow_mut().advance(call, last as i64) as u64
}
