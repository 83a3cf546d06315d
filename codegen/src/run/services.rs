//! The Rust functions that compiled code calls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cranecl_ir::analysis::Shape;
use cranecl_ir::{HostCall, Op, Packet, eval};

use super::{Call, Entry};
use crate::frame::Service;
use crate::tables::{Event, Operand};

pub(super) fn entry(service: Service) -> Entry {
    match service {
        Service::Host => host,
        Service::Event => event,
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

unsafe extern "C" fn event(frame: *mut u8, number: u64, _: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    let Event { lanes, operands, result } = &call.compiled.tables.events[number as usize];
    let active = call.operand(*lanes, 0);
    if active == 0 {
        return 0;
    }
    let (workspace, count) = (&mut *call.workspace.borrow_mut(), active.count_ones() as usize);
    let [items, first, second, results] =
        &mut **workspace.lanes.get_or_insert_with(|| Box::new([[0; 64]; 4]));
    for (room, &operand) in [&mut *items, &mut *first, &mut *second].into_iter().zip(&operands[1..])
    {
        call.gather(operand, active, room);
    }
    let (site, results) =
        ([call.operand(operands[0], 0)], &mut results[..if result.is_some() { count } else { 0 }]);
    results.fill(0);
    let mut packet = Packet {
        thread: frame.addr(),
        operands: [&site, &items[..count], &first[..count], &second[..count]],
        results,
    };
    _ = catch_unwind(AssertUnwindSafe(|| call.launch.host.hear(&mut packet)));
    if let Some((offset, ty)) = *result {
        let size = ty.bits() as usize / 8;
        for (lane, bits) in (0..64).filter(|lane| active >> lane & 1 == 1).zip(packet.results) {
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

impl Call<'_> {
    /// Puts the bits of each active lane at the start of `room`.
    #[inline]
    fn gather(&self, operand: Operand, active: u64, room: &mut [u64; 64]) {
        let spanned = &mut room[..64 - active.leading_zeros() as usize];
        let lanes = spanned.iter_mut().zip(0..);
        match operand {
            Operand::Spilled(offset, ty, Shape::Varying) if ty.bits() == 64 => {
                lanes.for_each(|(it, lane)| *it = self.read::<u64>(offset + 8 * lane))
            }
            Operand::Spilled(offset, _, Shape::Varying) => {
                lanes.for_each(|(it, lane)| *it = self.read::<u32>(offset + 4 * lane))
            }
            Operand::Spilled(_, ty, Shape::Strided(stride)) => {
                let (mut bits, mask) = (self.operand(operand, 0), ty.mask());
                spanned
                    .iter_mut()
                    .for_each(|it| (*it, bits) = (bits & mask, bits.wrapping_add_signed(stride)));
            }
            Operand::Constant(bits) => spanned.fill(bits),
        }
        let (mut rest, mut count) =
            (if active & active.wrapping_add(1) == 0 { 0 } else { active }, 0);
        while rest != 0 {
            room[count] = room[rest.trailing_zeros() as usize];
            (rest, count) = (rest & (rest - 1), count + 1);
        }
    }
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
