//! The Rust functions that compiled code calls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cranecl_ir::{HostCall, Op, eval};

use super::{Call, Entry};
use crate::frame::{FAULT_INDICES, Header, Owner, Service, header, status};

pub(super) fn entry(service: Service) -> Entry {
    match service {
        Service::Host => host,
        Service::Lookup => lookup,
        Service::Arithmetic => arithmetic,
        Service::Turn => turn,
    }
}

/// # Safety
/// `frame` is that of a run in progress.
unsafe fn call<'a>(frame: *mut u8) -> &'a Call<'a> {
    // SAFETY: the header starts with the address of the run's `Call`.
    unsafe { &**frame.cast::<*const Call<'a>>() }
}

/// `request` is a [`HostCall`] with the argument count above it, and `words` is where they lie.
unsafe extern "C" fn host(frame: *mut u8, request: u64, words: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    let offsets = (words as i64..).step_by(8).take((request >> 32) as usize);
    let arguments: Vec<u64> = offsets.map(|offset| call.read::<u64>(offset)).collect();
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
    // SAFETY: only compiled code calls this, with its frame, whose header nothing else uses meanwhile.
    let (call, header) = unsafe { (call(frame), &mut *frame.cast::<Header>()) };
    call.schedule.borrow_mut().advance(call, header, last as i64) as u64
}

/// Tests the addresses of the `active` lanes against all of the launch's memory.
unsafe extern "C" fn lookup(frame: *mut u8, site: u64, active: u64) -> u64 {
    // SAFETY: only compiled code calls this, with its frame.
    let call = unsafe { call(frame) };
    let data = &call.compiled.tables.sites[site as usize];
    let mut last = (0..0, false);
    for lane in (0..64 - active.leading_zeros()).filter(|lane| active >> lane & 1 == 1) {
        let address = call.read::<u64>(FAULT_INDICES + 8 * i64::from(lane));
        let allows = |(range, is_writable): &(std::ops::Range<u64>, bool)| {
            range.contains(&address)
                && range.end - address >= data.bytes.into()
                && (*is_writable || !data.is_write)
        };
        if allows(&last) {
            continue;
        }
        let private = call.private_object(address).map(|range| (range, true));
        let shared = call.shared_objects().map(|(_, range, is_writable)| (range, is_writable));
        let mut objects = private.into_iter().chain(call.indirect_object(address)).chain(shared);
        let Some(object) = objects.find(allows) else {
            // SAFETY: the word lies in the header.
            unsafe { frame.add(header!(fault_lanes) as usize).cast::<u64>().write(1 << lane) };
            return status::FAULT as u64 + site;
        };
        last = object;
    }
    status::DONE as u64
}

impl Call<'_> {
    /// The objects that are not private, with their addresses and whether they are writable.
    pub(super) fn shared_objects(
        &self,
    ) -> impl Iterator<Item = (Owner, std::ops::Range<u64>, bool)> {
        let owners = self.compiled.tables.reachable.iter();
        owners.map(|&owner| {
            let (start, (size, is_writable)) = (self.start(owner), self.extent(owner));
            (owner, start..start + size, is_writable)
        })
    }

    /// The only indirect object that could hold `address`, and whether it is writable.
    fn indirect_object(&self, address: u64) -> Option<(std::ops::Range<u64>, bool)> {
        let objects = self.launch.indirect;
        let &(start, object) = objects[..objects.partition_point(|it| it.0 <= address)].last()?;
        Some((start..start + object.size, object.writable))
    }

    /// The copy of a private object that holds `address`.
    fn private_object(&self, address: u64) -> Option<std::ops::Range<u64>> {
        let layout = &self.compiled.layout;
        let (offset, contexts) =
            (address.wrapping_sub(self.frame as u64), self.compiled.contexts(self.launch));
        let in_context = contexts
            .contains(&(offset as usize))
            .then(|| (offset - contexts.start as u64) % layout.context_size);
        self.compiled.tables.private.iter().find_map(|copies| {
            let offset = if copies.in_context { in_context? } else { offset };
            let distance = offset.wrapping_sub(copies.offset as u64);
            let start = address.wrapping_sub(distance % copies.stride);
            (distance < copies.stride * copies.count).then(|| start..start + copies.size)
        })
    }
}
