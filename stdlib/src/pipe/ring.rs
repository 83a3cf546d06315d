//! How a pipe lies in memory, and what a reservation is.
//!
//! A header of `ulong`s comes before the packets. The counters of its two ends count packets from
//! the pipe's creation, and so never wrap. A reservation id holds its number of packets in the high
//! half, and in the low half one more than the slot of the first. 0 is no reservation.

use cranecl_ir::Element::{Uint, Ulong};
use cranecl_ir::{AtomicOp, ImageAccess, Op, Space, Type};

use crate::template::{Cond, Expr, Ptr};
use crate::{Call, Ty};

/// The bytes before the first packet: a cache line for the sizes, and one for each end.
pub const HEADER_BYTES: usize = 192;

// Indices into the header.
const PACKET_BYTES: usize = 0;
const CAPACITY: usize = 1;
const WRITING_END: usize = 8;
const READING_END: usize = 16;

// Indices into an end.
const RESERVED: usize = 0;
const COMMITTED: usize = 1;
/// Every packet before this one is committed, so the other end may have it.
const RELEASED: usize = 2;

/// The bytes that a pipe takes. All but its [`header`] may start with any contents.
pub fn size(packet_bytes: u32, capacity: u32) -> u64 {
    HEADER_BYTES as u64 + u64::from(packet_bytes) * u64::from(capacity)
}

/// The first bytes of an empty pipe.
pub fn header(packet_bytes: u32, capacity: u32) -> [u8; HEADER_BYTES] {
    let mut header = [0; HEADER_BYTES];
    for (index, number) in [(PACKET_BYTES, packet_bytes), (CAPACITY, capacity)] {
        header[8 * index..][..8].copy_from_slice(&u64::from(number).to_le_bytes());
    }
    header
}

/// A pipe, seen from one of its ends.
#[derive(Clone, Copy)]
pub(super) struct Ring<'b> {
    header: Ptr<'b>,
    is_written: bool,
}

pub(super) fn is_valid(id: Expr<'_>) -> Cond<'_> {
    id.ne(0)
}

impl<'b> Ring<'b> {
    /// The first argument of a call.
    pub fn of(call: &Call<'b>) -> Self {
        let Ty::Pipe(access, _) = call.overload.params[0] else { unreachable!("not a pipe") };
        let header = Ptr::new(call.emitter, call.words(0)[0], Space::Global, Ulong);
        Self { header, is_written: access != ImageAccess::ReadOnly }
    }

    pub fn capacity(self) -> Expr<'b> {
        self.header.at(CAPACITY).load()
    }

    /// How many packets could be read just now.
    pub fn length(self) -> Expr<'b> {
        let taken = self.counter(READING_END, RESERVED).load();
        let given = self.counter(WRITING_END, RELEASED).load();
        (given.max(taken) - taken).min(self.capacity()).cast(Uint)
    }

    /// The id of a reservation of the next `count` packets, or 0 if there are not so many.
    pub fn reserve(self, count: Expr<'b>) -> Expr<'b> {
        let (b, count, capacity) = (count.emitter(), count.cast(Ulong), self.capacity());
        let reserved = self.own(RESERVED);
        // Read after each `start`, so that a refusal means that the packets were lacking just then.
        let limit = || match self.is_written {
            true => self.counter(READING_END, RELEASED).load() + capacity,
            false => self.counter(WRITING_END, RELEASED).load(),
        };
        let [start, is_won] = b.repeat(
            [reserved.load(), b.constant(Uint, 0)],
            |[start, is_won]| is_won.eq(0) & (start + count).le(limit()),
            |[start, _]| {
                let found = reserved.compare_exchange(start, start + count);
                [found, found.eq(start).to_number(Uint)]
            },
        );
        // No packet may be touched before the limit has been read.
        b.push(Op::Fence, Type::Void);
        is_won.ne(0).select((count << 32) | (start % capacity + 1), 0)
    }

    pub fn commit(self, id: Expr<'b>) {
        let count = id >> 32;
        let committed = self.own(COMMITTED).atomic(AtomicOp::Add, count) + count;
        // Read second, so it is no less than it was when `committed` was true.
        let reserved = self.own(RESERVED).load();
        committed.ge(reserved).then(|| {
            self.own(RELEASED).atomic(AtomicOp::UMax, reserved);
        });
    }

    /// The address of a reservation's packet, and whether there is such a packet.
    pub fn packet(self, id: Expr<'b>, index: Expr<'b>) -> (Ptr<'b>, Cond<'b>) {
        let (index, capacity) = (index.cast(Ulong), self.capacity());
        let unwrapped = (id.cast(Uint) - 1).cast(Ulong) + index;
        let slot = unwrapped.lt(capacity).select(unwrapped, unwrapped - capacity);
        let offset = slot * self.header.at(PACKET_BYTES).load() + HEADER_BYTES;
        (self.header.offset(offset), index.lt(id >> 32) & slot.lt(capacity))
    }

    fn own(self, index: usize) -> Ptr<'b> {
        self.counter(if self.is_written { WRITING_END } else { READING_END }, index)
    }

    fn counter(self, end: usize, index: usize) -> Ptr<'b> {
        self.header.at(end + index).volatile()
    }
}
