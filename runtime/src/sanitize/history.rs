//! The shadow memory that races are found in: the last accesses to each cell.
//!
//! A cell is a word, or a byte on a page where some access was not to whole words. It remembers its
//! last write and two other accesses. Two are enough, since at least one of them then belongs to
//! another work-item than any later access does.

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use super::order::Time;
use crate::Memory;
use crate::process::{lock, memory_limit};

const SITE_BITS: u32 = 19;
pub(super) const MOST_SITES: usize = 1 << (SITE_BITS - 1);
/// Marks a write whose value the cell no longer holds.
pub(super) const OVERWRITTEN: u64 = MOST_SITES as u64;
/// The difference between the records of two consecutive work-items.
pub(super) const NEXT_ITEM: u64 = 1 << SITE_BITS;
/// Stands for the work-item in the record of an asynchronous copy. No real one has this number.
pub(super) const COPY: u32 = crate::limits::WORK_GROUP_SIZE as u32;
pub(super) const PAGE: usize = 2048;
/// The sizes of the first and of the largest piece of an [`Arena`].
const CHUNKS: [usize; 2] = [32 << 10, 16 << 20];

/// One access: its time, work-item and site. Zero is none, and a later one is greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(super) struct Record(pub u64);

// SAFETY: it is a transparent wrapper of an integer.
unsafe impl Zeroable for Record {}
// SAFETY: likewise.
unsafe impl Pod for Record {}

/// The cells of [`PAGE`] bytes. Each list is empty until it is needed.
#[derive(Default)]
pub(super) struct Page<'a> {
    pub writes: &'a mut [Record],
    /// What the last plain write stored.
    pub values: &'a mut [u32],
    pub others: [&'a mut [Record]; 2],
    pub has_bytes: bool,
}

/// The pages of one stretch of memory, which starts at a multiple of four.
pub(super) struct History<'a> {
    pub addresses: Range<u64>,
    pub space: usize,
    pub pages: Vec<Option<Box<Page<'a>>>>,
}

/// Owns the shadow memory of a launch, in pieces that are large enough for huge pages.
#[derive(Default)]
pub(crate) struct Arena(Mutex<Vec<Memory>>);

/// Hands out the memory of an [`Arena`].
pub(super) struct Budget<'a> {
    arena: &'a Arena,
    rest: &'a mut [u8],
    used: usize,
    /// The most that may be used. Once it is `None`, there was a shortage.
    pub limit: Option<usize>,
}

impl Record {
    pub fn new(time: Time, item: u32, site: u32) -> Self {
        Self(u64::from(time) << 32 | u64::from(item << SITE_BITS | site))
    }

    pub fn time(self) -> Time {
        (self.0 >> 32) as Time
    }

    pub fn item(self) -> u32 {
        self.0 as u32 >> SITE_BITS
    }

    pub fn site(self) -> usize {
        self.0 as usize & (MOST_SITES - 1)
    }
}

impl<'a> Budget<'a> {
    pub fn new(arena: &'a Arena, limit: usize) -> Self {
        Self { arena, rest: &mut [], used: 0, limit: Some(limit) }
    }

    /// Notes a shortage unless `bytes` more may be used.
    pub fn require(&mut self, bytes: usize) -> Option<()> {
        self.limit = self.limit.filter(|&it| self.used + bytes <= it);
        self.limit.map(drop)
    }

    #[cold]
    pub fn zeros<T: Pod>(&mut self, count: usize) -> Option<&'a mut [T]> {
        let bytes = count * size_of::<T>();
        if bytes == 0 {
            return Some(&mut []);
        } else if bytes > self.rest.len() {
            let size = self.used.clamp(CHUNKS[0], CHUNKS[1]);
            // Asking the system takes longer than a small launch does.
            if size == CHUNKS[1] {
                self.limit = self.limit.min(Some(memory_limit() as usize / 4 * 3));
            }
            self.require(size)?;
            let chunk = Memory::zeroed(size).inspect_err(|_| self.limit = None).ok()?;
            // SAFETY: the arena keeps the memory for as long as it is borrowed, and never uses it.
            self.rest = unsafe { std::slice::from_raw_parts_mut(chunk.as_ptr(), size) };
            self.used += size;
            lock(&self.arena.0).push(chunk);
        }
        self.rest.split_off_mut(..bytes).map(bytemuck::cast_slice_mut)
    }
}

impl<'a> History<'a> {
    pub fn new(addresses: Range<u64>, space: usize) -> Self {
        Self { addresses, space, pages: Vec::new() }
    }

    /// Makes the table of pages, which waits for the first access.
    #[cold]
    pub fn open(&mut self, budget: &mut Budget<'a>) -> Option<()> {
        let count = (self.addresses.end - self.addresses.start) as usize / PAGE + 2;
        self.pages.try_reserve_exact(count).inspect_err(|_| budget.limit = None).ok()?;
        self.pages.resize_with(count, || None);
        Some(())
    }
}

impl<'a> Page<'a> {
    pub fn cells(&self) -> usize {
        if self.has_bytes { PAGE } else { PAGE / 4 }
    }

    /// Makes room for writes.
    #[inline]
    pub fn open_writes(&mut self, budget: &mut Budget<'a>) -> Option<()> {
        if self.writes.is_empty() {
            (self.writes, self.values) = (budget.zeros(self.cells())?, budget.zeros(self.cells())?);
        }
        Some(())
    }

    /// The first or the second other access to each cell.
    #[inline]
    pub fn open_others(&mut self, list: usize, budget: &mut Budget<'a>) -> Option<&mut [Record]> {
        if self.others[list].is_empty() {
            self.others[list] = budget.zeros(self.cells())?;
        }
        Some(self.others[list])
    }

    /// Gives each byte a cell of its own.
    #[cold]
    pub fn split(&mut self, budget: &mut Budget<'a>) -> Option<()> {
        let [first, second] = &mut self.others;
        for list in [&mut self.writes, first, second] {
            let bytes = budget.zeros::<[Record; 4]>(list.len())?;
            bytes.iter_mut().zip(&**list).for_each(|(bytes, &word)| *bytes = [word; 4]);
            *list = bytes.as_flattened_mut();
        }
        let bytes = budget.zeros::<[u32; 4]>(self.values.len())?;
        for (bytes, word) in bytes.iter_mut().zip(&*self.values) {
            *bytes = word.to_le_bytes().map(u32::from);
        }
        (self.values, self.has_bytes) = (bytes.as_flattened_mut(), true);
        Some(())
    }
}
