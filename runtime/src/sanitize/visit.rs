//! Checks the accesses of one event against the history of their cells, and adds them to it.
//!
//! `Visit::cell` is the general case. `words`, `scattered` and `take_quickly` are fast paths, for
//! accesses that a few comparisons of records show to be free of races.

use std::ops::Range;

use cranecl_ir::sanitize::{Event, Touch};
use cranecl_ir::{Column, Ordering, Packet};
use rustc_hash::FxHashSet;

use super::finding::{Describer, Race};
use super::history::{Budget, COPY, NEXT_ITEM, OVERWRITTEN, PAGE, Page, Record};
use super::order::{Group, LOCAL, Order};

// The *kind* of an access is a set of these bits.
const WRITES: u8 = 1;
/// An access that is not atomic.
const PLAIN: u8 = 2;
/// An atomic access whose scope is its work-group.
const NARROW: u8 = 4;
/// A plain write that stands for a read too.
const UPDATES: u8 = 8;
/// A plain write. Only its value is recorded, because two stores of one value are no race.
const STORE: u8 = WRITES | PLAIN;

/// The kind of an event's access; 0 if it makes none.
pub(super) fn kind_of_event(event: &Event) -> u8 {
    let Event::Access(Touch { is_write, is_update, ordering, .. }) = *event else { return 0 };
    if ordering.contains(Ordering::ATOMIC) {
        u8::from(is_write) | if ordering.contains(Ordering::DEVICE) { 0 } else { NARROW }
    } else {
        u8::from(is_write) | PLAIN | if is_update { UPDATES } else { 0 }
    }
}

/// What stays the same while the lanes of one event are checked.
pub(super) struct Visit<'v, 'a> {
    pub describer: &'v Describer<'a>,
    /// The kind of each site's access, and of this one.
    pub kinds: &'v [u8],
    pub kind: u8,
    pub order: &'v Order,
    pub group: &'v Group,
    pub space: usize,
    pub horizons: Horizons,
    pub is_simple: bool,
    pub judged: &'v mut FxHashSet<(usize, usize)>,
    pub objects: &'v [(String, Range<u64>)],
    pub budget: &'v mut Budget<'a>,
}

/// Thresholds that show an earlier record to be ordered by comparisons alone, without [`Order`].
/// Records grow with time.
#[derive(Clone, Copy)]
pub(super) struct Horizons {
    /// Nothing can race with the records below this any more.
    dead: u64,
    /// From here on, records are this group's.
    own: u64,
    /// This group's records below this are ordered by a barrier.
    settled: u64,
}

impl Horizons {
    pub fn new(group: &Group, space: usize, is_simple: bool) -> Self {
        let [own, settled] =
            [group.start, group.barriers[space]].map(|time| Record::new(time, 0, 0).0);
        match is_simple {
            true => Self { dead: if space == LOCAL { settled } else { 1 }, own, settled },
            false => Self { dead: 1, own: u64::MAX, settled: 0 },
        }
    }

    #[inline(always)]
    fn is_before(self, earlier: Record, later: Record) -> bool {
        let is_ordered = (earlier.0 < self.settled) | (earlier.item() == later.item());
        (earlier.0 < self.dead) | (earlier.0 >= self.own) & is_ordered
    }
}

impl<'a> Visit<'_, 'a> {
    /// Takes the accesses of consecutive work-items to consecutive words of one page at once, if they
    /// are ordered after all earlier ones and displace none that matters. Each has `1 << shift` words.
    #[inline(always)]
    pub fn words(
        &mut self,
        page: &mut Page<'a>,
        cells: Range<usize>,
        (first, shift): (Record, u32),
        (values, lane): (Column<'_>, usize),
    ) -> Option<bool> {
        let (horizons, is_write) = (self.horizons, self.kind & WRITES != 0);
        let record = |index: usize| Record(first.0 + (index as u64 >> shift) * NEXT_ITEM);
        let are_before = |list: &[Record]| {
            let list = list.get(cells.clone()).unwrap_or_default().iter().enumerate();
            list.fold(true, |all, (index, &it)| all & horizons.is_before(it, record(index)))
        };
        // An update reads and writes, so it can replace any record that is ordered before it.
        let can_go = |list: &[Record]| {
            let records = list.get(cells.clone()).unwrap_or_default();
            records.iter().fold(0, |last, it| it.0.max(last)) < horizons.dead
                || self.kind & UPDATES != 0 && are_before(list)
        };
        let [displaced, kept] = match is_write {
            true => [&*page.writes, &*page.others[0]],
            false => [&*page.others[0], &*page.writes],
        };
        if page.has_bytes || !(can_go(displaced) && are_before(kept) && are_before(page.others[1]))
        {
            return Some(false);
        }
        let list = if is_write {
            page.open_writes(self.budget)?;
            &mut *page.writes
        } else {
            page.open_others(0, self.budget)?
        };
        list[cells.clone()].iter_mut().enumerate().for_each(|(index, it)| *it = record(index));
        if self.kind == STORE {
            let words = &mut page.values[cells];
            match values {
                Column::Narrow(values) => words.copy_from_slice(&values[lane..][..words.len()]),
                _ => words.iter_mut().enumerate().for_each(|(index, it)| {
                    *it = (values.get(lane + (index >> shift)) >> (32 * (index as u32 & shift)))
                        as u32
                }),
            }
        }
        Some(true)
    }

    /// Takes the accesses of consecutive work-items to one word each, while the fast path holds.
    /// Gives the lanes that are left.
    #[inline(always)]
    pub fn scattered(
        &self,
        pages: &mut [Option<Box<Page<'a>>>],
        extent: &Range<u64>,
        packet: &Packet<'_>,
        mut lanes: u64,
    ) -> u64 {
        let ([items, addresses, values], lane) = (packet.operands, lanes.trailing_zeros() as usize);
        let first = Record::new(self.group.now, items.get(lane) as u32, packet.site as u32).0
            - lane as u64 * NEXT_ITEM;
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            let offset = addresses.get(lane).wrapping_sub(extent.start) as usize;
            let access = (Record(first + lane as u64 * NEXT_ITEM), values.get(lane) as u32);
            let Some(Some(page)) = pages.get_mut(offset / PAGE) else { break };
            if !offset.is_multiple_of(4)
                | page.has_bytes
                | (offset as u64 >= extent.end - extent.start)
                || !self.take_quickly(page, offset % PAGE / 4, access)
            {
                break;
            }
            lanes &= lanes - 1;
        }
        lanes
    }

    /// Takes one access. None if memory ran out.
    #[inline(always)]
    pub fn cells(
        &mut self,
        pages: &mut [Option<Box<Page<'a>>>],
        (mut address, offsets): (u64, Range<usize>),
        record: Record,
        mut value: u64,
    ) -> Option<()> {
        let (mut offset, is_ragged) = (offsets.start, (offsets.start | offsets.end) % 4 != 0);
        while offset < offsets.end {
            let page = pages[offset / PAGE].get_or_insert_default();
            if is_ragged && !page.has_bytes {
                page.split(self.budget)?;
            }
            let (size, cell, own) = match page.has_bytes {
                true => (1, offset % PAGE, value as u8 as u32),
                false => (4, offset % PAGE / 4, value as u32),
            };
            if !self.take_quickly(page, cell, (record, own)) {
                self.cell(page, cell, (record, own), address)?;
            }
            (offset, address, value) = (offset + size, address + size as u64, value >> (8 * size));
        }
        Some(())
    }

    /// Takes the commonest accesses to a cell, for which comparisons are enough. Says whether it did.
    #[inline(always)]
    fn take_quickly(
        &self,
        page: &mut Page<'a>,
        cell: usize,
        (record, value): (Record, u32),
    ) -> bool {
        let at = |list: &[Record]| list.get(cell).copied().unwrap_or_default();
        let (last, first, second) = (at(page.writes), at(page.others[0]), at(page.others[1]));
        let (is_write, horizons) = (self.kind & WRITES != 0, self.horizons);
        let (displaced, kept) = if is_write { (last, first) } else { (first, last) };
        if (displaced.0 < horizons.dead)
            & horizons.is_before(kept, record)
            & horizons.is_before(second, record)
        {
            let list = if is_write { &mut *page.writes } else { &mut *page.others[0] };
            if self.kind == STORE
                && let Some(stored) = page.values.get_mut(cell)
            {
                *stored = value;
            }
            return list.get_mut(cell).map(|it| *it = record).is_some();
        }
        // Once two work-items have made this read or atomic access, more of them add nothing.
        let is_twin = |it: Record| (it.time() == record.time()) & (it.site() == record.site());
        let is_pair = |it: Record| is_twin(it) & (it.item() != displaced.item());
        self.is_simple
            & (self.kind & STORE != STORE)
            & is_twin(displaced)
            & (is_pair(first) | is_pair(second))
    }

    /// Reports the races with a cell's three records, and chooses which records to keep.
    #[inline(never)]
    fn cell(
        &mut self,
        page: &mut Page<'a>,
        cell: usize,
        (record, value): (Record, u32),
        address: u64,
    ) -> Option<()> {
        let at = |list: &[Record]| list.get(cell).copied().unwrap_or_default();
        let (last, others) = (at(page.writes), [at(page.others[0]), at(page.others[1])]);
        let (kind, kinds, is_same) = (self.kind, self.kinds, page.values.get(cell) == Some(&value));
        let [follows_last, follows_first, follows_second] = [last, others[0], others[1]]
            .map(|it| self.is_before(it, record) || self.judge(it, record, is_same, address));
        let mut kept = record;
        if kind & WRITES != 0 {
            page.open_writes(self.budget)?;
            (page.writes[cell], kept) = (record, last);
            if kind == STORE && !is_same {
                page.values[cell] = value;
                let others = page.others.iter_mut().filter_map(|it| it.get_mut(cell));
                others.filter(|it| kinds[it.site()] == STORE).for_each(|it| *it = Record(0));
            }
            if follows_last
                && (self.is_dead(kept)
                    || is_same && kinds[kept.site()] == kind
                    || kind != STORE && self.subsumes(kind, kept))
            {
                return Some(());
            } else if kind == STORE && !is_same && kinds[kept.site()] == kind {
                // Another write of the new value races only with this one. If it raced, that is known.
                if !follows_last {
                    return Some(());
                }
                kept.0 |= OVERWRITTEN;
            }
        }
        let kind = |record: Record| self.kind_of(record);
        let sub_group = |record: Record| record.item() / self.order.sub_group_size;
        let adds_less = |it: Record| {
            kind(it) == kind(others[0])
                && (kind(kept) != kind(it)
                    || !self.is_simple && sub_group(it) == sub_group(others[0]))
        };
        // What is kept may be the displaced write, which stands only for older ones of its kind.
        let can_go = |it: Record| {
            self.subsumes(self.kind, it) && kind(it) != STORE
                || self.is_dead(it)
                || kind(it) == kind(kept) && it.time() <= kept.time()
        };
        // After a barrier, this group's older records can race only with other groups. This read
        // and the last write are enough to find those races.
        let is_superseded =
            self.kind == PLAIN && (self.horizons.own..self.horizons.settled).contains(&others[0].0);
        if follows_first && (is_superseded || can_go(others[0])) {
            page.open_others(0, self.budget)?[cell] = kept;
        } else if follows_second && (kind(kept) != STORE || can_go(others[1]))
            || adds_less(others[1])
        {
            page.open_others(1, self.budget)?[cell] = kept;
        }
        Some(())
    }

    /// An overwritten store races with a store of the cell's value, as an update does.
    fn kind_of(&self, record: Record) -> u8 {
        self.kinds[record.site()] | if record.0 & OVERWRITTEN == 0 { 0 } else { UPDATES }
    }

    /// Whether whatever races with an earlier access also races with a later one of `kind`.
    fn subsumes(&self, kind: u8, earlier: Record) -> bool {
        // A store of the same value races with all but stores.
        let other = self.kind_of(earlier);
        self.is_dead(earlier) || if kind == STORE { other == STORE } else { other & !kind == 0 }
    }

    /// Whether nothing can race with an access any more.
    fn is_dead(&self, earlier: Record) -> bool {
        earlier.0 == 0
            || self.space == LOCAL
                && earlier.time() < self.group.barriers[LOCAL]
                && earlier.item() != COPY
    }

    #[inline(always)]
    fn is_before(&self, earlier: Record, record: Record) -> bool {
        self.horizons.is_before(earlier, record)
            || !self.is_simple
                && self.order.is_before(earlier, self.group, record.item(), self.space)
    }

    /// Reports two accesses that are not ordered, if they conflict. Gives false, for "not ordered".
    #[inline(always)]
    fn judge(&mut self, earlier: Record, later: Record, is_same_value: bool, address: u64) -> bool {
        let kind = self.kinds[earlier.site()];
        let either = kind | self.kind;
        // Against another value than the last, the race with the last write is the one to name.
        let is_excused =
            (kind, self.kind) == (STORE, STORE) && is_same_value == (earlier.0 & OVERWRITTEN == 0);
        if either & WRITES != 0 && either & (PLAIN | NARROW) != 0 && !is_excused {
            self.report(earlier, later, either & PLAIN == 0, address);
        }
        false
    }

    #[inline(never)]
    fn report(&mut self, earlier: Record, later: Record, are_atomic: bool, address: u64) {
        let key = (earlier.site(), later.site());
        if self.judged.contains(&key) || are_atomic && self.order.group_of(earlier) == self.group.id
        {
            return;
        }
        self.judged.insert(key);
        let object = self.objects.iter().find(|it| it.1.contains(&address));
        self.describer.race(&Race {
            accesses: [(earlier, self.order.group_of(earlier)), (later, self.group.id)],
            object: object.map_or(("", address), |it| (&it.0, address - it.1.start)),
            is_local: self.space == LOCAL,
            has_barrier: earlier.time() < self.group.any_barrier,
        });
    }
}
