//! Which bytes of a buffer nobody has written yet.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cranecl_ir::sanitize::Touch;
use cranecl_ir::{Column, Packet};

use crate::{Error, Memory};

/// A bit for each byte of an allocation, which is set once the host or a kernel has written it.
pub struct Unwritten {
    bits: Memory,
    size: u64,
}

/// An allocation whose bytes are tracked, by its address.
#[derive(Clone, Copy)]
pub struct Tracked<'a>(pub u64, pub &'a Unwritten);

impl Unwritten {
    /// None of `size` bytes has been written.
    pub fn new(size: usize) -> Result<Self, Error> {
        Ok(Self { bits: Memory::zeroed(8 * size.div_ceil(64))?, size: size as u64 })
    }

    /// Notes a write to these offsets.
    pub fn write(&self, bytes: Range<u64>) {
        self.words(bytes)
            .filter(|(word, mask)| word.load(Relaxed) & mask != *mask)
            .for_each(|(word, mask)| _ = word.fetch_or(mask, Relaxed));
    }

    /// Each word that has bits for these offsets, with those bits.
    #[inline]
    fn words(&self, Range { start, end }: Range<u64>) -> impl Iterator<Item = (&AtomicU64, u64)> {
        // SAFETY: the memory is ours, is aligned for any type, and is only ever used as atomics.
        let words = unsafe {
            std::slice::from_raw_parts(self.bits.as_ptr().cast::<AtomicU64>(), self.bits.size() / 8)
        };
        let end = end.min(self.size);
        (start / 64..if start < end { end.div_ceil(64) } else { 0 }).map(move |index| {
            let (low, high) =
                (start.saturating_sub(64 * index), (64 * (index + 1)).saturating_sub(end));
            (&words[index as usize], (u64::MAX << low) & (u64::MAX >> high))
        })
    }
}

impl Tracked<'_> {
    #[inline]
    pub(crate) fn has_unwritten(&self, addresses: Range<u64>) -> bool {
        self.1.words(self.offsets(addresses)).any(|(word, mask)| word.load(Relaxed) & mask != mask)
    }

    /// Notes a write to these addresses.
    #[inline]
    pub fn write(&self, addresses: Range<u64>) {
        self.1.write(self.offsets(addresses));
    }

    fn offsets(&self, addresses: Range<u64>) -> Range<u64> {
        addresses.start.saturating_sub(self.0)..addresses.end.saturating_sub(self.0)
    }
}

/// Sets, in each lane's result, the bits of the accessed bytes that nobody has written. If the
/// access is a write, those bytes then count as written.
#[inline(never)]
pub(super) fn track(all: &[Tracked<'_>], touch: Touch, packet: &mut Packet<'_>) {
    let (addresses, bytes) = (packet.operands[1], u64::from(touch.bytes));
    let are_adjacent = matches!(addresses, Column::Steps(_, step) if step == bytes as i64);
    let mut lanes = packet.active;
    while lanes != 0 {
        let first = lanes.trailing_zeros() as usize;
        let count = if are_adjacent { (lanes >> first).trailing_ones() as usize } else { 1 };
        lanes &= !(u64::MAX >> (64 - count) << first);
        let run = addresses.get(first)..addresses.get(first) + count as u64 * bytes;
        for tracked in all.iter().filter(|it| it.has_unwritten(run.clone())) {
            for (lane, result) in packet.results.iter_mut().enumerate().skip(first).take(count) {
                let address = addresses.get(lane);
                let unwritten = (0..bytes)
                    .filter(|byte| tracked.has_unwritten(address + byte..address + byte + 1));
                *result |= unwritten.fold(0, |bits, byte| bits | 0xff << (8 * byte));
            }
            if touch.is_write {
                tracked.write(run.clone());
            }
        }
    }
}
