//! Hears the events of one launch, and finds its races.

use std::ops::Range;
use std::sync::Mutex;

use cranecl_ir::sanitize::{Event, Touch};
use cranecl_ir::{Ordering, Packet, ParamKind, Space};
use rustc_hash::FxHashSet;

use super::finding::{Describer, Race};
use super::history::{Budget, COPY, History, OVERWRITTEN, PAGE, Page, Record, Write};
use super::order::{GLOBAL, Group, LOCAL, Order};
use super::{Instrumented, Tracked};
use crate::argument::{Role, Words};
use crate::process::{lock, memory_limit};
use crate::{Error, Kernel, Listener, NdRange};

/// The bits of the kind of an access.
const WRITES: u8 = 1;
const PLAIN: u8 = 2;
/// An atomic access whose scope is its work-group.
const NARROW: u8 = 4;

pub(crate) struct Detector<'a> {
    describer: Describer<'a>,
    tracked: &'a [Tracked<'a>],
    /// The kind of each site's access.
    kinds: Vec<u8>,
    /// Whether barriers of whole groups are all that orders accesses.
    is_simple: bool,
    state: Mutex<State>,
}

struct State {
    order: Order,
    /// Each thread's key, and its group.
    groups: Vec<(usize, Group)>,
    histories: Vec<History>,
    /// The name and the addresses of each object.
    objects: Vec<(String, Range<u64>)>,
    budget: Budget,
    /// The pairs of sites that have been judged.
    judged: FxHashSet<(usize, usize)>,
}

/// What stays the same while the lanes of one event are checked.
struct Visit<'v, 'a> {
    detector: &'v Detector<'a>,
    order: &'v Order,
    group: &'v Group,
    space: usize,
    kind: u8,
    /// The records in this range are ordered by a barrier, or are another group's local memory.
    settled: Range<u64>,
    /// From here on, records are this group's. Neither shortcut holds unless the launch is simple.
    own: u64,
    is_simple: bool,
    judged: &'v mut FxHashSet<(usize, usize)>,
    objects: &'v [(String, Range<u64>)],
}

impl<'a> Detector<'a> {
    pub(crate) fn new(
        (kernel, copy): (&'a Kernel, &'a Instrumented),
        (range, words): (&NdRange, &Words),
        tracked: &'a [Tracked<'a>],
        listener: Option<&'a Listener>,
    ) -> Result<Self, Error> {
        let (program, sites) = (kernel.program(), &copy.sites[..]);
        let params =
            kernel.params().iter().flat_map(|it| it.kind.words().into_iter().map(move |_| it));
        let arguments = params.zip(words.bits.iter().zip(&words.objects)).zip(&words.roles);
        let arguments = arguments
            .filter(|it| *it.1 == Role::Memory && !matches!(it.0.0.kind, ParamKind::Pipe { .. }));
        let mut objects: Vec<_> = arguments
            .map(|((param, (&start, object)), _)| (param.name.clone(), start..start + object.size))
            .collect();
        let variables = program
            .module()
            .globals
            .values()
            .zip(&program.globals()?.addresses)
            .filter(|it| it.0.space == Space::Global);
        objects.extend(variables.map(|(it, &start)| (it.name.clone(), start..start + it.size)));
        objects.extend(
            words.indirect.iter().map(|&(start, it)| (String::new(), start..start + it.size)),
        );
        let mut stretches: Vec<_> = objects
            .iter()
            .map(|it| it.1.start & !3..it.1.end)
            .filter(|it| !it.is_empty())
            .collect();
        stretches.sort_by_key(|it| it.start);
        stretches.dedup_by(|later, kept| {
            (later.start < kept.end).then(|| kept.end = kept.end.max(later.end)).is_some()
        });
        let histories = stretches
            .into_iter()
            .map(|addresses| History { addresses, space: GLOBAL, pages: Vec::new() })
            .collect();

        let kind = |event: &Event| match *event {
            Event::Access(Touch { is_write, ordering, .. })
                if ordering.contains(Ordering::ATOMIC) =>
            {
                u8::from(is_write) | if ordering.contains(Ordering::DEVICE) { 0 } else { NARROW }
            }
            Event::Access(Touch { is_write, .. }) => u8::from(is_write) | PLAIN,
            _ => 0,
        };
        let is_simple = sites.iter().all(|site| match site.event {
            Event::Access(touch) => !touch.ordering.contains(Ordering::ASYNC),
            ref other => !matches!(other, Event::SubGroupBarrier(_) | Event::Acquire(_)),
        });
        let mut order = Order::default();
        order.sub_group_size = kernel.sub_group_size() as u32;
        let budget = Budget(Some(program.spare_memory().min(memory_limit() as usize / 4 * 3)));
        let state = State {
            order,
            groups: Vec::new(),
            histories,
            objects,
            budget,
            judged: FxHashSet::default(),
        };
        let (describer, kinds) = (
            Describer::new(kernel, sites, range, listener),
            sites.iter().map(|it| kind(&it.event)).collect(),
        );
        Ok(Self { describer, tracked, kinds, is_simple, state: state.into() })
    }

    /// An error if some accesses could not be followed.
    pub(crate) fn finish(self) -> Result<(), Error> {
        let state = lock(&self.state);
        let cause = match state.budget.0 {
            None => "there is not enough memory for the history of its accesses",
            _ if state.order.is_spent() => {
                "it has over four billion work-groups, barriers and releases"
            }
            _ => return Ok(()),
        };
        Err(Error::System(format!(
            "the launch ran, but was not sanitized to its end: {cause}; try a smaller input"
        )))
    }

    pub(crate) fn hear(&self, packet: &mut Packet<'_>) {
        let state = &mut *lock(&self.state);
        let ([sites, items, first, second], thread) = (packet.operands, packet.thread);
        let index = state.groups.iter().position(|it| it.0 == thread).unwrap_or_else(|| {
            state.groups.push((thread, Group::default()));
            state.groups.len() - 1
        });
        let site = sites[0] as usize;
        if let Event::Access(touch) = self.describer.sites[site].event {
            return self.access(state, index, (site, touch), packet);
        }
        let State { order, groups, histories, objects, budget, judged } = state;
        let group = &mut groups[index].1;
        for (lane, item) in
            items.iter().map(|&it| it as u32).enumerate().filter(|_| budget.0.is_some())
        {
            match self.describer.sites[site].event {
                Event::Group => order.start(group, first[lane]),
                Event::Local(ref name) => {
                    let addresses = first[lane]..first[lane] + second[lane];
                    if !objects.iter().any(|it| it.1 == addresses) {
                        histories.insert(
                            0,
                            History {
                                addresses: addresses.clone(),
                                space: LOCAL,
                                pages: Vec::new(),
                            },
                        );
                        objects.insert(0, (name.clone(), addresses));
                    }
                }
                Event::Release(ordering) => order.release(group, item, first[lane], ordering),
                Event::Acquire(ordering) => order.acquire(group, item, first[lane], ordering),
                Event::Fence(ordering) => order.fence(group, item, ordering),
                Event::Barrier(ordering) => order.barrier(group, ordering),
                Event::SubGroupBarrier(ordering) => order.sub_group_barrier(group, item, ordering),
                Event::Use(how) if judged.insert((site, first[lane] as usize)) => {
                    self.describer.undefined(how, [site, first[lane] as usize], (group.id, item));
                }
                Event::Use(_) | Event::Access(_) | Event::Origin(_) => {}
            }
        }
        budget.0 = budget.0.filter(|&it| it > order.size());
    }

    fn access(
        &self,
        state: &mut State,
        index: usize,
        (site, touch): (usize, Touch),
        packet: &mut Packet<'_>,
    ) {
        let ([_, items, addresses, values], bytes) = (packet.operands, u64::from(touch.bytes));
        self.track(touch, packet);
        let State { order, groups, histories, objects, budget, judged } = state;
        if !touch.may_race || budget.0.is_none() || order.is_spent() {
            return;
        }
        let (group, is_simple) = (&groups[index].1, self.is_simple && groups.len() == 1);
        // Of many plain reads of one cell, the first and the last tell all.
        let is_shared =
            is_simple && !touch.is_write && addresses.iter().all(|&it| it == addresses[0]);
        let (mut lane, step) = (0, if is_shared { (addresses.len() - 1).max(1) } else { 1 });
        let is_copy = touch.ordering.contains(Ordering::ASYNC) && self.describer.group_size() > 1;
        while let Some(address) = addresses.get(lane) {
            // What lies in no object is private.
            let Some(History { addresses: extent, space, pages }) =
                histories.iter_mut().find(|it| it.addresses.contains(address))
            else {
                lane += step;
                continue;
            };
            if pages.is_empty() {
                let Some(all) =
                    budget.allocate((extent.end - extent.start) as usize / PAGE + 2, || None)
                else {
                    return;
                };
                *pages = all;
            }
            let [own, barrier] =
                [group.start, group.barriers[*space]].map(|time| Record::new(time, 0, 0).0);
            let settled = if !is_simple {
                0..0
            } else if *space == LOCAL {
                0..barrier
            } else {
                own..barrier
            };
            let own = if is_simple { own } else { u64::MAX };
            let mut visit = Visit {
                detector: self,
                order,
                group,
                space: *space,
                kind: 0,
                settled,
                own,
                is_simple,
                judged,
                objects,
            };
            while let Some(&address) = addresses.get(lane).filter(|it| extent.contains(it)) {
                let item = if is_copy { COPY } else { items[lane] as u32 };
                let site = site + usize::from(touch.is_volatile && group.has_fenced(item));
                visit.kind = self.kinds[site];
                let (offset, record) =
                    ((address - extent.start) as usize, Record::new(group.now, item, site as u32));
                if visit
                    .cells(
                        pages,
                        (address, offset..offset + bytes as usize),
                        record,
                        values[lane],
                        budget,
                    )
                    .is_none()
                {
                    return;
                }
                lane += step;
            }
        }
    }

    /// Notes writes to buffers that are not yet wholly written, and answers reads of them.
    fn track(&self, touch: Touch, packet: &mut Packet<'_>) {
        let (addresses, bytes) = (packet.operands[2], u64::from(touch.bytes));
        for tracked in self.tracked {
            for (result, &address) in packet
                .results
                .iter_mut()
                .zip(addresses)
                .filter(|it| tracked.has_unwritten(*it.1..it.1 + bytes))
            {
                let unwritten = (0..bytes)
                    .filter(|byte| tracked.has_unwritten(address + byte..address + byte + 1));
                *result |= unwritten.fold(0, |bits, byte| bits | 0xff << (8 * byte));
            }
            for run in addresses.chunk_by(|a, b| a + bytes == *b).filter(|_| touch.is_write) {
                tracked.write(run[0]..run[run.len() - 1] + bytes);
            }
        }
    }
}

impl Visit<'_, '_> {
    /// None if memory ran out.
    #[inline(always)]
    fn cells(
        &mut self,
        pages: &mut [Option<Box<Page>>],
        (mut address, offsets): (u64, Range<usize>),
        record: Record,
        mut value: u64,
        budget: &mut Budget,
    ) -> Option<()> {
        let (mut offset, is_ragged) = (offsets.start, (offsets.start | offsets.end) % 4 != 0);
        while offset < offsets.end {
            let page = pages[offset / PAGE].get_or_insert_default();
            if is_ragged && !page.has_bytes {
                page.split(budget)?;
            }
            let (size, cell) =
                if page.has_bytes { (1, offset % PAGE) } else { (4, offset % PAGE / 4) };
            let own = if page.has_bytes { value as u8 as u32 } else { value as u32 };
            self.cell(page, cell, Write { record, value: own }, address, budget)?;
            (offset, address, value) = (offset + size, address + size as u64, value >> (8 * size));
        }
        Some(())
    }

    #[inline(always)]
    fn cell(
        &mut self,
        page: &mut Page,
        cell: usize,
        access: Write,
        address: u64,
        budget: &mut Budget,
    ) -> Option<()> {
        let (record, last) = (access.record, page.writes.get(cell).copied().unwrap_or_default());
        let (kind, is_same) = (self.kind, last.value == access.value);
        let mut follows = |earlier: Record| {
            self.is_before(earlier, record) || self.judge(earlier, record, is_same, address)
        };
        let follows_last = follows(last.record);
        let others = page.others.get(cell).copied().unwrap_or_default();
        let follows_others = [follows(others[0]), follows(others[1])];
        let mut kept = record;
        if kind & WRITES != 0 {
            if page.writes.is_empty() {
                page.writes = budget.allocate(page.cells(), Write::default)?;
            }
            // An atomic write's value is not known, so the cell keeps that of the last plain one.
            let (is_plain, kinds) = (kind & PLAIN != 0, &self.detector.kinds);
            (page.writes[cell], kept) =
                (if is_plain { access } else { Write { record, ..last } }, last.record);
            if is_plain && !is_same {
                let is_plain_write = |it: &&mut Record| kinds[it.site()] == WRITES | PLAIN;
                page.others
                    .get_mut(cell)
                    .into_iter()
                    .flatten()
                    .filter(is_plain_write)
                    .for_each(|it| *it = Record(0));
            }
            if follows_last
                && (self.is_dead(kept)
                    || is_same && kinds[kept.site()] == kind
                    || !is_plain && self.subsumes(kind, kept))
            {
                return Some(());
            } else if is_plain && !is_same && kinds[kept.site()] == kind {
                // Another write of the new value races only with this one. If it raced, that is known.
                if !follows_last {
                    return Some(());
                }
                kept.0 |= OVERWRITTEN;
            }
        }
        if page.others.is_empty() {
            page.others = budget.allocate(page.cells(), Default::default)?;
        }
        let kind = |record: Record| self.detector.kinds[record.site()];
        let sub_group = |record: Record| record.item() / self.order.sub_group_size;
        let adds_less = |it: Record| {
            kind(it) == kind(others[0])
                && (kind(kept) != kind(it)
                    || !self.is_simple && sub_group(it) == sub_group(others[0]))
        };
        if follows_others[0] && self.subsumes(kind(kept), others[0]) {
            page.others[cell][0] = kept;
        } else if follows_others[1] || adds_less(others[1]) {
            page.others[cell][1] = kept;
        }
        Some(())
    }

    /// Whether whatever races with an earlier access also races with a later one of `kind`.
    #[inline(always)]
    fn subsumes(&self, kind: u8, earlier: Record) -> bool {
        self.is_dead(earlier) || self.detector.kinds[earlier.site()] & !kind == 0
    }

    /// Whether nothing can race with an access any more.
    #[inline(always)]
    fn is_dead(&self, earlier: Record) -> bool {
        earlier.0 == 0
            || self.space == LOCAL
                && earlier.time() < self.group.barriers[LOCAL]
                && earlier.item() != COPY
    }

    #[inline(always)]
    fn is_before(&self, earlier: Record, record: Record) -> bool {
        earlier.0 == 0
            || self.settled.contains(&earlier.0)
            || earlier.0 >= self.own && earlier.item() == record.item()
            || !self.is_simple
                && self.order.is_before(earlier, self.group, record.item(), self.space)
    }

    /// Reports two accesses that are not ordered, if they conflict. Gives false.
    #[inline(always)]
    fn judge(&mut self, earlier: Record, later: Record, is_same_value: bool, address: u64) -> bool {
        let kind = self.detector.kinds[earlier.site()];
        let (either, both) = (kind | self.kind, kind & self.kind);
        // Against another value than the last, the race with the last write is the one to name.
        let is_excused = both == WRITES | PLAIN && is_same_value == (earlier.0 & OVERWRITTEN == 0);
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
        self.detector.describer.race(&Race {
            accesses: [(earlier, self.order.group_of(earlier)), (later, self.group.id)],
            object: object.map_or(("", address), |it| (&it.0, address - it.1.start)),
            is_local: self.space == LOCAL,
            has_barrier: earlier.time() < self.group.any_barrier,
        });
    }
}
