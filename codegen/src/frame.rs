//! The frame: one thread's memory for one launch, and the only thing that compiled code is given.
//!
//! ```text
//!  local, private and temporary memory | Header, words, constants | packet contexts, local arguments
//!                                      ^ the frame pointer
//! ```
//!
//! Calls never form a cycle, so everything below the pointer has a fixed offset, and the machine
//! stack holds nothing but spills.

use std::mem::offset_of;

use cranecl_ir::{Access, Cell, FunctionId, Global, Slot, Space};
use rustc_hash::FxHashMap;

use crate::Safety;

/// The most work-items in a packet.
pub(crate) const MAX_LANES: usize = 64;

/// The bytes that hold any value of a packet.
pub(crate) const PACKET_BYTES: u64 = 8 * MAX_LANES as u64;

/// The offset of the scratch bytes in which lowering keeps the indices of a gather or scatter.
pub(crate) const SPARE: i32 = -(PACKET_BYTES as i32);

/// The bytes at either end of local memory into which a guarded kernel may stray.
pub(crate) fn local_spare(safety: Safety) -> u64 {
    if safety == Safety::Guarded { 512 } else { 0 }
}

/// An access to the compiler's own part of the frame. It is volatile because packet operations and
/// Rust write there too, so passes must not reason about it.
pub(crate) fn own_memory(cell: Cell) -> Access {
    Access { cell, space: Space::Private, volatile: true }
}

/// What compiled code returns.
pub(crate) mod status {
    pub const DONE: i64 = 0;

    /// It was told to stop, and noticed that at a site.
    pub fn interrupted(site: u32) -> i64 {
        1 + 2 * i64::from(site)
    }

    /// The check of a site failed.
    pub fn fault(site: u32) -> i64 {
        2 + 2 * i64::from(site)
    }

    /// The site of any other status, and whether it is a fault.
    pub fn decode(status: u64) -> (usize, bool) {
        ((status as usize - 1) / 2, status.is_multiple_of(2))
    }
}

/// The start of every frame. Every field is made of 64-bit words.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Header {
    /// The address of the `run::Call` that services read.
    pub call: u64,
    /// The address of the launch's stop flag.
    pub stop: u64,
    /// The address of the first packet's context.
    pub contexts: u64,
    pub dimensions: u64,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
    pub group_counts: [u64; 3],
    /// See `Query::SpaceBound`.
    pub space_bounds: [u64; 5],
    /// How many groups to run.
    pub groups: u64,
    /// The first group to run, and later the running one.
    pub group_id: [u64; 3],
    /// The local id of the running packet's first lane.
    pub local_id: [u64; 3],
    /// The address of a function that preserves every register, and calls `rescue`.
    pub trampoline: u64,
    /// The address of the service that helps a packet whose check has failed.
    pub rescue: u64,
    /// The site of that check.
    pub site: u64,
    /// The status of a function that preserves every register, and so cannot return one.
    pub status: u64,
    /// Why a work-item that runs in turns paused: 0, or 1 more than an index into `Tables::pauses`.
    pub pause: u64,
    /// Its operands for a collective, and then the result.
    pub exchange: [u64; 2],
    /// How often work-items have gone around a loop that may be waiting.
    pub laps: u64,
}

/// The offset of a word of [`Header`].
macro_rules! header {
    ($field:ident) => {
        std::mem::offset_of!($crate::frame::Header, $field) as u32
    };
    ($field:ident[$dimension:expr]) => {
        $crate::frame::header!($field) + 8 * $dimension as u32
    };
}
pub(crate) use header;

/// A word after the header that is filled in for each run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    /// A parameter of the kernel.
    Argument(u32),
    /// The address of a global that is not `local`.
    Global(Global),
    /// The address of a compiled function.
    Function(usize),
    /// The address of a Rust function.
    Service(Service),
    /// Two words that bounds checks read: how many bytes of an object may be read, and how many may
    /// be written. Compiled code identifies the object by their offset.
    Record(Owner),
}

/// What compiled code asks Rust to do. See `run::services`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Service {
    Host,
    Event,
    Arithmetic,
    Turn,
}

/// An object that a pointer can belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Null,
    Argument(u32),
    Global(Global),
    Slot(FunctionId, Slot),
}

/// Who has which part of the frame.
#[derive(Default)]
pub(crate) struct Layout {
    /// The bytes after the header as every run starts with them.
    pub image: Vec<u8>,
    pub words: FxHashMap<Word, u32>,
    owners: FxHashMap<u32, Owner>,
    constants: FxHashMap<Vec<u8>, u32>,
    /// The bytes in use below the frame pointer.
    pub below: u64,
    /// The strictest alignment that was asked for there.
    pub align: u64,
    /// The offsets of `local` variables.
    pub locals: FxHashMap<Global, i64>,
    /// The range that holds all `local` variables, and the [`local_spare`] bytes around them.
    pub local_area: std::ops::Range<i64>,
    /// The parameters that point to local memory.
    pub local_arguments: Vec<u32>,
    /// The bytes that each packet of a group keeps across barriers; 0 without barriers.
    pub context_size: u64,
    /// The work-items that share a context.
    pub context_lanes: u64,
}

impl Layout {
    pub fn new() -> Self {
        Self { below: PACKET_BYTES, align: 128, ..Self::default() }
    }

    /// The offset of `word`.
    pub fn word(&mut self, word: Word) -> u32 {
        if let Some(&offset) = self.words.get(&word) {
            return offset;
        }
        let size = if matches!(word, Word::Record(_)) { 16 } else { 8 };
        let offset = self.append(&[0; 16][..size]);
        self.words.insert(word, offset);
        if let Word::Record(owner) = word {
            self.owners.insert(offset, owner);
        }
        offset
    }

    /// The object whose [`Word::Record`] is at `offset`.
    pub fn owner(&self, offset: u32) -> Option<Owner> {
        self.owners.get(&offset).copied()
    }

    /// Makes room for the cache of one pointer lookup: two words, which are zero as a run starts.
    pub fn cache(&mut self) -> u32 {
        self.append(&[0; 16])
    }

    /// The offset of a vector constant.
    pub fn constant(&mut self, bytes: &[u8]) -> u32 {
        if let Some(&offset) = self.constants.get(bytes) {
            return offset;
        }
        let offset = self.append(bytes);
        self.constants.insert(bytes.into(), offset);
        offset
    }

    /// Sets memory aside below the frame pointer, and gives its offset.
    pub fn allocate(&mut self, size: u64, align: u64) -> i64 {
        self.align = self.align.max(align);
        self.below = (self.below + size).next_multiple_of(align);
        -(self.below as i64)
    }

    /// The bytes of the header and all that follows it at fixed offsets.
    pub fn above(&self) -> usize {
        size_of::<Header>() + self.image.len()
    }

    /// Appends `bytes` to the image, aligned to their length.
    fn append(&mut self, bytes: &[u8]) -> u32 {
        let offset = self.above().next_multiple_of(bytes.len());
        self.image.resize(offset - size_of::<Header>(), 0);
        self.image.extend_from_slice(bytes);
        offset as u32
    }
}

const _: () =
    assert!(offset_of!(Header, call) == 0, "services find their call at the frame pointer");
