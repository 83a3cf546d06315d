//! Helps a packet whose check has failed and that may yet go on.
//!
//! A lookup may only have missed its cache. In guarded code the packet's access is then made here,
//! lane by lane. Each byte is read or written if the kernel may stray to it. Otherwise it reads as
//! zero, and is not written.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use cranecl_ir::{Cell, FaultKind, Op, Touch, Type, Unit, eval};

use super::Call;
use super::fault::Finding;
use super::objects::{Span, allows};
use crate::frame::{Owner, header, status};
use crate::tables::Site;

/// # Safety
/// Only the trampoline calls it, with the frame of a run whose header names a site.
pub(super) unsafe fn rescue(frame: *mut u8, _: u64, _: u64) -> u64 {
    // SAFETY: our caller's promise.
    let call = unsafe { super::services::call(frame) };
    let number = call.read::<u64>(header!(site).into()) as usize;
    let site = &call.compiled.tables.sites[number];
    let (mut last, mut outcome) = (Span::default(), status::DONE);
    for lane in call.suspects(site) {
        let finding = call.examine(site, lane, &mut last);
        if !call.compiled.variant.safety.stops_at_faults() {
            let reached =
                finding.fault.map_or(u128::MAX, |_| call.tolerate(number, lane, &finding));
            // SAFETY: `examine` or `tolerate` found those bytes in live memory that allows the access.
            unsafe { call.access(site, lane, finding.address, reached) };
        } else if finding.fault.is_some() {
            outcome = status::fault(number as u32);
        }
    }
    if let (Some(cache), false) = (site.evidence.cache, last.0.is_empty()) {
        call.write(cache.into(), last.0.start);
        call.write(i64::from(cache) + 8, last.0.end - last.0.start + 1 - u64::from(site.bytes));
    }
    call.write(header!(status).into(), outcome);
    0
}

impl Call<'_> {
    /// Tells the guard of a lane's mistake. Gives a bit for each byte that it may still access.
    fn tolerate(&self, number: usize, lane: u32, finding: &Finding) -> u128 {
        let (site, address) = (&self.compiled.tables.sites[number], finding.address);
        let Site { bytes, is_write, .. } = *site;
        let room = |address| self.launch.guard?.room(address);
        // Only chance puts local memory near a buffer, so a pointer into one of the two may never
        // stray into the other.
        let is_local = |address| self.local_memory().any(|it| it.0.contains(&address));
        let is_akin = |address| {
            finding.traced.is_none_or(|(owner, _)| is_local(self.start(owner)) == is_local(address))
        };
        let is_harmless = |address: u64, bytes: u32| {
            let padded = room(address)
                .map(|it| (it.contents.start - it.spare..it.contents.end + it.spare, it.writable));
            let mut spans = padded
                .into_iter()
                .chain(self.local_memory())
                .chain(self.shared_objects().map(|it| it.1));
            spans.any(|span| allows(&span, address, bytes, is_write)) && is_akin(address)
        };
        let reached = match (finding.fault, finding.traced) {
            (Some(FaultKind::Misaligned | FaultKind::DivergentBarrier), _) => u128::MAX,
            (_, Some((Owner::Slot(..), _))) => 0,
            _ if is_harmless(address, bytes) => u128::MAX,
            // Accesses are joined by some strategies only, so a joined one must do what its parts would.
            _ if site.is_aligned
                || !(is_harmless(address, 1)
                    || is_harmless(address.wrapping_add(u64::from(bytes) - 1), 1)) =>
            {
                0
            }
            _ => (0..bytes)
                .map(|it| u128::from(is_harmless(address.wrapping_add(it.into()), 1)) << it)
                .sum(),
        };
        // A sub-buffer may reach all of its parent.
        let is_in_parent = finding.fault == Some(FaultKind::OutOfBounds)
            && finding.traced.zip(room(address)).is_some_and(|((owner, _), it)| {
                it.contents.contains(&self.start(owner))
                    && allows(&(it.contents, it.writable), address, bytes, is_write)
            });
        if !is_in_parent {
            self.note(number, reached == u128::MAX, || self.fault(site, lane, finding));
        }
        reached
    }

    /// Tells the guard of the first such mistake at a site.
    pub(super) fn note(
        &self,
        site: usize,
        tolerated: bool,
        fault: impl FnOnce() -> cranecl_ir::Fault,
    ) {
        if let Some(guard) =
            self.launch.guard.filter(|_| self.noted.borrow_mut().insert((site, tolerated)))
        {
            // A panic cannot unwind through compiled code.
            _ = catch_unwind(AssertUnwindSafe(|| guard.note(fault(), tolerated)));
        }
    }

    /// Makes one lane's access to the bytes that `reached` has a bit for.
    ///
    /// # Safety
    /// Those bytes are live, and allow it.
    unsafe fn access(&self, site: &Site, lane: u32, address: u64, reached: u128) {
        let evidence = &site.evidence;
        let Some(op) = &evidence.access else { return };
        let (place, size) =
            (ptr::with_exposed_provenance_mut::<u8>(address as usize), site.bytes as usize);
        let value = |index: usize| self.operand(evidence.values[index], lane);
        let unit = Touch::of(op).map_or(Unit::Quad, |touch| touch.unit);
        let cell = unit.cell();
        let (is_run, part_size) = (matches!(unit, Unit::Run(..)), cell.bytes() as usize);
        let each_reached = (0..size).filter(|byte| reached >> byte & 1 == 1);
        let mut bytes = [0; 128];
        let staged =
            evidence.staging.map(|start| (0..size).zip(start + i64::from(lane * site.bytes)..));
        match op {
            Op::Atomic(..) | Op::CompareExchange(..) if reached == 0 => {}
            Op::Atomic(..) | Op::CompareExchange(..) => {
                let change = |old: u64| match *op {
                    Op::Atomic(kind, ..) => kind
                        .as_binary()
                        .map_or(value(0), |it| eval::binary(it, cell.ty(), old, value(0))),
                    _ if old == value(0) & u64::MAX >> (64 - 8 * size) => value(1),
                    _ => old,
                };
                // SAFETY: our caller's promise; an atomic reaches all of its bytes or none.
                let old = unsafe { update(place, size, change) };
                bytes[..8].copy_from_slice(&old.to_le_bytes());
            }
            _ if site.is_write => {
                if let Some(staged) = staged {
                    staged.for_each(|(index, offset)| bytes[index] = self.read::<u8>(offset) as u8);
                } else {
                    for (index, part) in bytes[..size].chunks_mut(part_size).enumerate() {
                        let bits = if is_run {
                            self.operand(evidence.values[0], index as u32)
                        } else {
                            value(index)
                        };
                        part.copy_from_slice(&bits.to_le_bytes()[..part_size]);
                    }
                }
                // SAFETY: our caller's promise.
                each_reached
                    .for_each(|it| unsafe { place.wrapping_add(it).write_volatile(bytes[it]) });
                return;
            }
            // SAFETY: our caller's promise.
            _ if reached == u128::MAX => unsafe { place.copy_to(bytes.as_mut_ptr(), size) },
            _ => each_reached.for_each(|it| {
                // SAFETY: our caller's promise.
                bytes[it] = unsafe { place.wrapping_add(it).read_volatile() };
            }),
        }
        staged.into_iter().flatten().for_each(|(index, offset)| self.write(offset, bytes[index]));
        for (index, part) in bytes[..size].chunks(part_size).enumerate() {
            let (result, lane) = if is_run { (0, index as u32) } else { (index, lane) };
            let Some(&offset) = evidence.results.get(result) else { return };
            let bits = part.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let bits = match cell {
                Cell::S8 => bits as i8 as u64,
                Cell::S16 => bits as i16 as u64,
                _ => bits,
            };
            // The result of a uniform load is taken from lane 0, which may not be active.
            let first = self.suspects(site).next() == Some(lane);
            for lane in [i64::from(lane)].into_iter().chain(first.then_some(0)) {
                match cell.ty().as_int() {
                    Type::I64 => self.write(offset + 8 * lane, bits),
                    _ => self.write(offset + 4 * lane, bits as u32),
                }
            }
        }
    }

    fn write<T>(&self, offset: i64, value: T) {
        // SAFETY: every caller passes an offset from the layout, and the frame outlives the call.
        unsafe { self.frame.offset(offset as isize).cast::<T>().write_unaligned(value) }
    }
}

/// Replaces the `size` bytes at `place` atomically, and gives what they were.
///
/// # Safety
/// They are live and writable.
unsafe fn update(place: *mut u8, size: usize, change: impl Fn(u64) -> u64) -> u64 {
    /// Every atomic on a misaligned cell comes here, so a lock can stand in for the processor's.
    static MISALIGNED: Mutex<()> = Mutex::new(());
    macro_rules! aligned {
        ($atomic:ty) => {{
            let old = <$atomic>::from_ptr(place.cast())
                .try_update(SeqCst, SeqCst, |old| Some(change(old.into()) as _));
            old.unwrap_or_else(|old| old).into()
        }};
    }
    // SAFETY: our caller's promise, and the first three cases are aligned.
    unsafe {
        match place.addr().is_multiple_of(size).then_some(size) {
            Some(2) => aligned!(AtomicU16),
            Some(4) => aligned!(AtomicU32),
            Some(_) => aligned!(AtomicU64),
            None => {
                let (_turn, mut old) = (MISALIGNED.lock(), [0; 8]);
                place.copy_to(old.as_mut_ptr(), size);
                place.copy_from(change(u64::from_le_bytes(old)).to_le_bytes().as_ptr(), size);
                u64::from_le_bytes(old)
            }
        }
    }
}
