//! The shadow memory that races are found in: the last accesses to each cell.
//!
//! A cell is a word, or a byte on a page where some access was not to whole words. It remembers its
//! last write and two other accesses. Two are enough, since at least one of them then belongs to
//! another work-item than any later access does.

use std::ops::Range;

use super::order::Time;

const SITE_BITS: u32 = 19;
pub(super) const MOST_SITES: usize = 1 << (SITE_BITS - 1);
/// Marks a write whose value the cell no longer holds.
pub(super) const OVERWRITTEN: u64 = MOST_SITES as u64;
/// The work-item that asynchronous copies are put down to.
pub(super) const COPY: u32 = crate::limits::WORK_GROUP_SIZE as u32;
pub(super) const PAGE: usize = 2048;

/// One access: its time, work-item and site. Zero is none, and a later one is greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Record(pub u64);

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub(super) struct Write {
    pub record: Record,
    pub value: u32,
}

/// The cells of [`PAGE`] bytes. Each list is empty until it is needed.
#[derive(Default)]
pub(super) struct Page {
    pub writes: Vec<Write>,
    pub others: Vec<[Record; 2]>,
    pub has_bytes: bool,
}

/// The pages of one stretch of memory, which starts at a multiple of four.
pub(super) struct History {
    pub addresses: Range<u64>,
    pub space: usize,
    pub pages: Vec<Option<Box<Page>>>,
}

/// The bytes that may still be allocated. Once it is `None`, there was a shortage.
pub(super) struct Budget(pub Option<usize>);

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

impl Budget {
    #[cold]
    pub fn allocate<T>(&mut self, count: usize, item: impl FnMut() -> T) -> Option<Vec<T>> {
        let mut list = Vec::new();
        self.0 = self
            .0?
            .checked_sub(count * size_of::<T>())
            .filter(|_| list.try_reserve_exact(count).is_ok());
        self.0.map(|_| list.resize_with(count, item))?;
        Some(list)
    }
}

impl Page {
    pub fn cells(&self) -> usize {
        if self.has_bytes { PAGE } else { PAGE / 4 }
    }

    /// Gives each byte a cell of its own.
    #[cold]
    pub fn split(&mut self, budget: &mut Budget) -> Option<()> {
        let mut writes = self
            .writes
            .iter()
            .flat_map(|it| it.value.to_le_bytes().map(|byte| Write { value: byte.into(), ..*it }));
        let writes =
            budget.allocate(4 * self.writes.len(), || writes.next().unwrap_or_default())?;
        let mut others = self.others.iter().flat_map(|&it| [it; 4]);
        let others =
            budget.allocate(4 * self.others.len(), || others.next().unwrap_or_default())?;
        *self = Self { writes, others, has_bytes: true };
        Some(())
    }
}
