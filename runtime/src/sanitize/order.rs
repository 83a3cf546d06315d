//! Happens-before: which earlier accesses a work-item is ordered after.
//!
//! One clock ticks at each start of a group, barrier and release, and an access is stamped with its
//! group's last tick. Barriers are then comparisons of times. For atomics, a work-item has
//! [`Knowledge`] of the releases that it has acquired, and a log says whose accesses each release
//! covers. Both are bounded: what they forget counts as ordered, so a race may be missed but none
//! is made up.

use std::sync::Arc;

use cranecl_ir::Ordering;
use rustc_hash::FxHashMap;

use super::history::{COPY, Record};

pub(super) type Time = u32;

/// Local and global memory each have their own order. A `space` is an index into this.
const SPACES: [Ordering; 2] = [Ordering::LOCAL, Ordering::GLOBAL];
pub(super) const LOCAL: usize = 0;
pub(super) const GLOBAL: usize = 1;
/// The most atomic objects in one knowledge, and the most releases in one log.
const REMEMBERED: usize = 32;

/// An atomic object: its address, and the group that its scope is narrowed to.
type Flag = (u64, Option<u64>);

/// Those whose accesses a release can cover.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Actor {
    Item(u32),
    SubGroup(u32),
    Group,
}

/// For each atomic object, a time up to which its releases have been acquired.
#[derive(Clone, Default)]
struct Knowledge {
    flags: Option<Arc<[(Flag, Time)]>>,
    /// Up to this time, everything counts as ordered.
    horizon: Time,
}

/// A release, as it counts for one actor: the accesses before `covers` were published at `time`.
#[derive(Clone, Copy)]
struct Release {
    covers: Time,
    flag: Flag,
    time: Time,
}

#[derive(Default)]
struct Log {
    releases: Vec<Release>,
    /// The accesses before this time were covered by releases that have been dropped.
    horizon: Time,
}

/// What a release by one work-item would publish.
#[derive(Clone)]
struct Offer {
    /// How far it covers the work-item, its sub-group and its group.
    covers: [Time; 3],
    knowledge: Knowledge,
    is_for_device: bool,
}

/// One work-item's part in the order of one space.
#[derive(Clone, Default)]
struct Item {
    knowledge: Knowledge,
    /// What an acquire fence would add, in the scope of the group and of the device.
    pending: [Knowledge; 2],
    /// What its last release fence lets a relaxed write publish.
    fenced: Option<Offer>,
}

/// The work-group that one thread is running.
#[derive(Default)]
pub(super) struct Group {
    pub id: u64,
    pub start: Time,
    pub now: Time,
    /// The times of the last barrier on each space, of any barrier, and of the last wait for copies.
    pub barriers: [Time; 2],
    pub any_barrier: Time,
    awaited: Time,
    sub_group_barriers: Vec<[Time; 2]>,
    /// What all of its work-items know.
    knowledge: [Knowledge; 2],
    items: FxHashMap<u32, [Item; 2]>,
}

/// What the groups of a launch share.
#[derive(Default)]
pub(super) struct Order {
    clock: Time,
    pub sub_group_size: u32,
    /// Each time at which another group began to tick the clock, with that group.
    owners: Vec<(Time, u64)>,
    /// The knowledge that each atomic object passes on.
    flags: FxHashMap<(Flag, usize), Knowledge>,
    logs: FxHashMap<(u64, Actor, usize), Log>,
}

impl Knowledge {
    fn flags(&self) -> &[(Flag, Time)] {
        self.flags.as_deref().unwrap_or_default()
    }

    fn covers(&self, flag: Flag, time: Time) -> bool {
        self.flags().iter().any(|it| it.0 == flag && it.1 >= time)
    }

    fn join(&mut self, other: &Self) {
        self.horizon = self.horizon.max(other.horizon);
        if self.flags().iter().all(|it| other.covers(it.0, it.1)) {
            self.flags.clone_from(&other.flags);
        } else if !other.flags().iter().all(|it| self.covers(it.0, it.1)) {
            self.add(other.flags());
        }
    }

    fn add(&mut self, more: &[(Flag, Time)]) {
        let mut flags = [self.flags(), more].concat();
        flags.sort_unstable_by_key(|it| (it.0, !it.1));
        flags.dedup_by_key(|it| it.0);
        flags.sort_unstable_by_key(|it| !it.1);
        self.horizon = self.horizon.max(flags.get(REMEMBERED).map_or(0, |it| it.1));
        self.flags = Some(flags[..flags.len().min(REMEMBERED)].into());
    }
}

fn spaces(ordering: Ordering) -> impl Iterator<Item = usize> {
    (0..2).filter(move |&space| ordering.contains(SPACES[space]))
}

impl Group {
    /// Whether a release fence has made the work-item's volatile writes into signals.
    pub fn has_fenced(&self, item: u32) -> bool {
        self.items.get(&item).is_some_and(|it| it.iter().any(|it| it.fenced.is_some()))
    }
}

impl Order {
    /// Whether the clock has run out.
    pub fn is_spent(&self) -> bool {
        self.clock == Time::MAX
    }

    fn tick(&mut self, group: &mut Group) -> Time {
        self.clock = self.clock.saturating_add(1);
        if self.owners.last().is_none_or(|it| it.1 != group.id) {
            self.owners.push((self.clock, group.id));
        }
        group.now = self.clock;
        self.clock
    }

    /// The group that made an access.
    pub fn group_of(&self, record: Record) -> u64 {
        self.owners[self.owners.partition_point(|it| it.0 <= record.time()) - 1].1
    }

    pub fn start(&mut self, group: &mut Group, id: u64) {
        group.id = id;
        group.start = self.tick(group);
        (group.barriers, group.any_barrier, group.awaited) =
            ([group.start; 2], group.start, group.start);
        group.knowledge = Default::default();
        group.sub_group_barriers.clear();
        group.items.clear();
    }

    pub fn barrier(&mut self, group: &mut Group, ordering: Ordering) {
        let now = self.tick(group);
        *if ordering.contains(Ordering::ASYNC) {
            &mut group.awaited
        } else {
            &mut group.any_barrier
        } = now;
        for space in spaces(ordering) {
            group.barriers[space] = now;
            group.items.values_mut().for_each(|it| {
                group.knowledge[space].join(&std::mem::take(&mut it[space].knowledge))
            });
        }
    }

    pub fn sub_group_barrier(&mut self, group: &mut Group, first: u32, ordering: Ordering) {
        let (now, index) = (self.tick(group), (first / self.sub_group_size) as usize);
        group.sub_group_barriers.resize(group.sub_group_barriers.len().max(index + 1), [0; 2]);
        for space in spaces(ordering) {
            group.sub_group_barriers[index][space] = now;
            let (members, mut shared) = (first..first + self.sub_group_size, Knowledge::default());
            members
                .clone()
                .filter_map(|it| group.items.get(&it))
                .for_each(|it| shared.join(&it[space].knowledge));
            for member in members.filter(|_| shared.flags.is_some()) {
                group.items.entry(member).or_default()[space].knowledge = shared.clone();
            }
        }
    }

    pub fn fence(&mut self, group: &mut Group, item: u32, ordering: Ordering) {
        let is_for_device = ordering.contains(Ordering::DEVICE);
        for space in spaces(ordering) {
            if ordering.contains(Ordering::ACQUIRE) {
                let Item { knowledge, pending, .. } =
                    &mut group.items.entry(item).or_default()[space];
                pending[..=usize::from(is_for_device)].iter().for_each(|it| knowledge.join(it));
            }
            if ordering.contains(Ordering::RELEASE) {
                let offer = self.offer(group, item, space, is_for_device);
                group.items.entry(item).or_default()[space].fenced = Some(offer);
            }
        }
    }

    fn offer(&mut self, group: &mut Group, item: u32, space: usize, is_for_device: bool) -> Offer {
        let mut knowledge = group.knowledge[space].clone();
        group.items.get(&item).into_iter().for_each(|it| knowledge.join(&it[space].knowledge));
        let sub_group = group
            .sub_group_barriers
            .get((item / self.sub_group_size) as usize)
            .map_or(0, |it| it[space]);
        Offer {
            covers: [self.tick(group), sub_group, group.barriers[space]],
            knowledge,
            is_for_device,
        }
    }

    /// A work-item is about to write an atomic object.
    pub fn release(&mut self, group: &mut Group, item: u32, address: u64, ordering: Ordering) {
        let is_for_device = ordering.contains(Ordering::DEVICE);
        for space in [LOCAL, GLOBAL] {
            let offer = match ordering.contains(Ordering::RELEASE) {
                true => Some(self.offer(group, item, space, true)),
                false => group.items.get(&item).and_then(|it| it[space].fenced.clone()),
            };
            let Some(Offer { covers, knowledge, is_for_device: reaches }) = offer else { continue };
            let time = self.tick(group);
            for flag in [(address, Some(group.id))]
                .into_iter()
                .chain((is_for_device && reaches && space == GLOBAL).then_some((address, None)))
            {
                let passed = self.flags.entry((flag, space)).or_default();
                passed.join(&knowledge);
                passed.add(&[(flag, time)]);
                let actors =
                    [Actor::Item(item), Actor::SubGroup(item / self.sub_group_size), Actor::Group];
                for (actor, covers) in
                    actors.into_iter().zip(covers).filter(|it| it.1 > group.start)
                {
                    let log = self.logs.entry((group.id, actor, space)).or_default();
                    if !log.releases.iter().any(|it| it.flag == flag && it.covers >= covers) {
                        log.releases.push(Release { covers, flag, time });
                    }
                    if log.releases.len() > REMEMBERED {
                        log.horizon = log.horizon.max(log.releases.remove(0).covers);
                    }
                }
            }
        }
    }

    /// A work-item has read an atomic object.
    pub fn acquire(&mut self, group: &mut Group, item: u32, address: u64, ordering: Ordering) {
        let flags = [(address, Some(group.id))]
            .into_iter()
            .chain(ordering.contains(Ordering::DEVICE).then_some((address, None)));
        for (scope, flag) in flags.enumerate() {
            for space in [LOCAL, GLOBAL] {
                let Some(passed) = self.flags.get(&(flag, space)) else { continue };
                let own = &mut group.items.entry(item).or_default()[space];
                if ordering.contains(Ordering::ACQUIRE) {
                    &mut own.knowledge
                } else {
                    &mut own.pending[scope]
                }
                .join(passed);
            }
        }
    }

    /// Whether an access of `space` happens before what `item` of `group` does now.
    pub fn is_before(&self, record: Record, group: &Group, item: u32, space: usize) -> bool {
        let (time, other) = (record.time(), record.item());
        if time == 0 || space == LOCAL && time < group.start {
            return true;
        }
        let (owner, sub_group) = (self.group_of(record), other / self.sub_group_size);
        if owner == group.id {
            let in_sub_group = group
                .sub_group_barriers
                .get(sub_group as usize)
                .filter(|_| item / self.sub_group_size == sub_group);
            if other == COPY {
                return time < group.awaited;
            } else if other == item
                || time < group.barriers[space]
                || in_sub_group.is_some_and(|it| time < it[space])
            {
                return true;
            }
        }
        let own = group.items.get(&item).map(|it| &it[space].knowledge);
        let known =
            || own.into_iter().chain([&group.knowledge[space]]).filter(|it| it.flags.is_some());
        let is_published = |actor| {
            let Some(log) = self.logs.get(&(owner, actor, space)) else { return false };
            time < log.horizon
                || log
                    .releases
                    .iter()
                    .any(|it| time < it.covers && known().any(|own| own.covers(it.flag, it.time)))
        };
        known().next().is_some()
            && (known().any(|it| time < it.horizon)
                || [Actor::Item(other), Actor::SubGroup(sub_group), Actor::Group]
                    .into_iter()
                    .any(is_published))
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        16 * self.owners.len() + 256 * (self.flags.len() + self.logs.len())
    }
}
