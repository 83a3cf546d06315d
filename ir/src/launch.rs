//! What a launch is given, and how it can end early. Compiled code and the interpreter share it.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use crate::{Host, Position};

/// An NDRange. Unused dimensions have size 1 and offset 0, and each local size divides the global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the argument of `clEnqueueNDRangeKernel`")]
pub struct Geometry {
    pub dimensions: u32,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
}

impl Geometry {
    /// The number of work-groups.
    pub fn groups(&self) -> u64 {
        self.global_size.iter().product::<u64>() / self.local_size.iter().product::<u64>()
    }
}

/// The extent of the memory behind a pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Object {
    /// The size in bytes; 0 for a null pointer.
    pub size: u64,
    /// Whether a checked launch lets the kernel write it.
    pub writable: bool,
}

/// Everything that one launch reads. The threads of a launch share it.
pub struct Launch<'a> {
    /// The NDRange.
    pub geometry: Geometry,
    /// The bits of each parameter of the kernel's IR function. Ignored for a `local` pointer.
    pub arguments: &'a [u64],
    /// For each of those that is a pointer, its object. For a `local` one, the size to set aside.
    pub objects: &'a [Object],
    /// The addresses and extents of further objects, which only stored pointers lead to. They are
    /// in rising order and do not overlap each other.
    pub indirect: &'a [(u64, Object)],
    /// The address of each of the module's globals. Ignored for a `local` one.
    pub globals: &'a [u64],
    /// Who serves `printf`.
    pub host: &'a dyn Host,
    /// Set to anything but 0 to stop an interruptible variant.
    pub stop: &'a AtomicU32,
    /// Who decides about the stray accesses of a guarded variant.
    pub guard: Option<&'a dyn Guard>,
}

/// An [event](crate::sanitize) that several work-items raise at once.
pub struct Packet<'a> {
    /// The same number for all events of one thread.
    pub thread: usize,
    /// The number of its site.
    pub site: usize,
    /// A bit for each lane that raises it. There is at least one.
    pub active: u64,
    /// The work-item's linear local id, and the event's two operands.
    pub operands: [Column<'a>; 3],
    /// Room for each lane's result, which starts as zero; empty if there is no result.
    pub results: &'a mut [u64],
}

/// An operand of a [`Packet`] in each lane. The bits above the operand's type mean nothing.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    /// Its value in lane 0, and what each further lane adds.
    Steps(u64, i64),
    /// Values of up to 32 bits.
    Narrow(&'a [u32]),
    /// Values of 64 bits.
    Wide(&'a [u64]),
}

impl Column<'_> {
    /// The value in one lane.
    #[inline(always)]
    pub fn get(self, lane: usize) -> u64 {
        match self {
            Self::Steps(first, step) => first.wrapping_add_signed(step.wrapping_mul(lane as i64)),
            Self::Narrow(values) => values[lane].into(),
            Self::Wide(values) => values[lane],
        }
    }
}

/// Decides what a guarded launch may reach outside its objects, and is told of its faults.
pub trait Guard: Sync {
    /// The allocation around `address`, if the kernel may use it. It lives until the launch ends.
    fn room(&self, address: u64) -> Option<Room>;
    /// Is told of a fault, perhaps many times. If an access was not `tolerated`, it was not made.
    fn note(&self, fault: Fault, tolerated: bool);
}

/// An allocation that a guarded launch may stray into.
#[derive(Clone, Debug)]
pub struct Room {
    /// The addresses of its contents.
    pub contents: Range<u64>,
    /// How many spare bytes lie at either end.
    pub spare: u64,
    /// Whether it can be written.
    pub writable: bool,
}

/// Why some work-groups did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A check failed.
    Fault(Fault),
    /// [`Launch::stop`] was set. The position is that of a loop or call that was running, if any.
    Interrupted(Position),
    /// The interpreter was refused this many bytes of local or private memory.
    OutOfMemory(u64),
}

/// A failed check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// Where.
    pub position: Position,
    /// The calls that led there, innermost first.
    pub callers: Vec<Position>,
    /// The global id of a work-item that it happened to.
    pub work_item: [u64; 3],
    /// The name and size of the object that the pointer belongs to, if that is known.
    pub object: Option<(String, u64)>,
    /// The offset of the access in that object; else its address.
    pub offset: i64,
    /// The size of the access in bytes.
    pub bytes: u32,
    /// Whether the access is a write.
    pub is_write: bool,
}

impl Fault {
    /// Only so many of the innermost calls are kept.
    pub const MOST_CALLERS: usize = 16;
}

/// The kinds of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// An access outside its object, or outside all of the launch's memory.
    OutOfBounds,
    /// An access through a null pointer.
    NullPointer,
    /// A write to memory that the kernel may only read.
    ReadOnly,
    /// An atomic access that is not aligned to its size.
    Misaligned,
    /// A barrier that only part of a work-group reached.
    DivergentBarrier,
}
