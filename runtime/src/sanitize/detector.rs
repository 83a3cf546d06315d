//! Receives the events of an instrumented kernel, and passes each to the part that judges it.
//!
//! Barriers, fences and atomics update the happens-before [`Order`]. A [`Visit`] checks an access
//! against that order and against the [`History`] of the memory that it touches.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::Mutex;

use cranecl_ir::sanitize::{Event, Touch};
use cranecl_ir::{Column, Ordering, Packet, ParamKind, Space};
use rustc_hash::FxHashSet;

use super::finding::Describer;
use super::history::{Arena, Budget, COPY, History, PAGE, Record};
use super::order::{GLOBAL, Group, LOCAL, Order};
use super::unwritten::track;
use super::visit::{Horizons, Visit, kind_of_event};
use super::{Instrumented, Tracked};
use crate::argument::{Role, Words};
use crate::process::lock;
use crate::{Error, Kernel, Listener, NdRange};

pub(crate) struct Detector<'a> {
    describer: Describer<'a>,
    /// The allocations that are not wholly written.
    tracked: Vec<Tracked<'a>>,
    /// The kind of each site's access.
    kinds: Vec<u8>,
    /// Whether barriers of whole groups are all that orders accesses.
    is_simple: bool,
    #[cfg(target_arch = "x86_64")]
    has_vectors: bool,
    /// Guards the state. It is absent with one thread, as locking costs as much as a whole event.
    turn: Option<Mutex<()>>,
    state: UnsafeCell<State<'a>>,
}

// SAFETY: `hear` alone reaches the state through a shared reference, one thread at a time.
unsafe impl Sync for Detector<'_> {}

struct State<'a> {
    order: Order,
    /// Each thread's key, and its group.
    groups: Vec<(usize, Group)>,
    histories: Vec<History<'a>>,
    /// The name and the addresses of each object.
    objects: Vec<(String, Range<u64>)>,
    budget: Budget<'a>,
    /// The pairs of sites that have been reported.
    judged: FxHashSet<(usize, usize)>,
}

/// A load or a store that the lanes of one packet make.
#[derive(Clone, Copy)]
struct Access {
    /// The place of its work-group in [`State::groups`].
    index: usize,
    touch: Touch,
}

impl<'a> Detector<'a> {
    pub(crate) fn new(
        (kernel, copy): (&'a Kernel, &'a Instrumented),
        (range, words): (&NdRange, &Words),
        (tracked, arena): (&[Tracked<'a>], &'a Arena),
        listener: Option<&'a Listener>,
    ) -> Result<Self, Error> {
        let (program, sites) = (kernel.program(), &copy.sites[..]);
        let objects = global_objects(kernel, words)?;
        let histories = global_histories(&objects);
        let is_simple = sites.iter().all(|site| match site.event {
            Event::Access(touch) => !touch.ordering.contains(Ordering::ASYNC),
            ref other => !matches!(other, Event::SubGroupBarrier(_) | Event::Acquire(_)),
        });
        let mut order = Order::default();
        order.sub_group_size = kernel.sub_group_size() as u32;
        let budget = Budget::new(arena, program.spare_memory());
        let tracked = tracked.iter().copied().filter(|it| it.has_unwritten(0..u64::MAX)).collect();
        let state = State {
            order,
            groups: Vec::new(),
            histories,
            objects,
            budget,
            judged: FxHashSet::default(),
        };
        Ok(Self {
            describer: Describer::new(kernel, sites, range, listener),
            tracked,
            kinds: sites.iter().map(|it| kind_of_event(&it.event)).collect(),
            is_simple,
            #[cfg(target_arch = "x86_64")]
            has_vectors: is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2"),
            turn: copy.may_wait.then(Mutex::default),
            state: state.into(),
        })
    }

    /// An error if some accesses could not be followed.
    pub(crate) fn finish(self) -> Result<(), Error> {
        let state = self.state.into_inner();
        let cause = match state.budget.limit {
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
        let _turn = self.turn.as_ref().map(lock);
        // SAFETY: either we hold the lock or the launch has one thread, and an event raises no other.
        let state = unsafe { &mut *self.state.get() };
        let (site, thread) = (packet.site, packet.thread);
        let index = state.groups.iter().position(|it| it.0 == thread).unwrap_or_else(|| {
            state.groups.push((thread, Group::default()));
            state.groups.len() - 1
        });
        let is_following = state.budget.limit.is_some() && !state.order.is_spent();
        if let Event::Access(touch) = self.describer.sites[site].event {
            if !self.tracked.is_empty() {
                track(&self.tracked, touch, packet);
            }
            if !(touch.may_race && is_following) {
                return;
            }
            let access = Access { index, touch };
            #[cfg(target_arch = "x86_64")]
            if self.has_vectors {
                // SAFETY: the processor has the features.
                return unsafe { self.access_in_vectors(state, access, packet) };
            }
            self.access_in_scalars(state, access, packet);
        } else if is_following {
            self.order(state, index, packet);
        }
    }

    /// Handles every event other than an access.
    #[inline(never)]
    fn order(&self, state: &mut State<'a>, index: usize, packet: &Packet<'_>) {
        let (site, [items, first, second]) = (packet.site, packet.operands);
        let State { order, groups, histories, objects, budget, judged } = state;
        let group = &mut groups[index].1;
        let mut lanes = packet.active;
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            let [item, first, second] = [items, first, second].map(|it| it.get(lane));
            let item = item as u32;
            lanes &= lanes - 1;
            match self.describer.sites[site].event {
                Event::Group => order.start(group, first),
                Event::Local(ref name) => {
                    let addresses = first..first + second;
                    if !objects.iter().any(|it| it.1 == addresses) {
                        histories.insert(0, History::new(addresses.clone(), LOCAL));
                        objects.insert(0, (name.clone(), addresses));
                    }
                }
                Event::Release(ordering) => order.release(group, item, first, ordering),
                Event::Acquire(ordering) => order.acquire(group, item, first, ordering),
                Event::Fence(ordering) => order.fence(group, item, ordering),
                Event::Barrier(ordering) => order.barrier(group, ordering),
                Event::SubGroupBarrier(ordering) => order.sub_group_barrier(group, item, ordering),
                Event::Use(how) if judged.insert((site, first as usize)) => {
                    self.describer.undefined(how, [site, first as usize], (group.id, item));
                }
                Event::Use(_) | Event::Access(_) | Event::Origin(_) => {}
            }
        }
        budget.require(order.size());
    }

    /// Checks and records each lane's access, many at once where it can. `None` if memory ran out.
    #[inline(always)]
    fn access(
        &self,
        state: &mut State<'a>,
        Access { index, touch }: Access,
        packet: &Packet<'_>,
    ) -> Option<()> {
        let State { order, groups, histories, objects, budget, judged } = state;
        let ([items, addresses, values], bytes) = (packet.operands, touch.bytes as usize);
        let (group, is_simple) = (&groups[index].1, self.is_simple && groups.len() == 1);
        let is_copy = touch.ordering.contains(Ordering::ASYNC) && self.describer.group_size() > 1;
        let mut lanes = packet.active;
        // If all lanes read one address, two of them are enough: any later write is by a work-item
        // other than one of the two.
        if is_simple && !touch.is_write && matches!(addresses, Column::Steps(_, 0)) {
            lanes &= 1 << lanes.trailing_zeros() | 1 << lanes.ilog2();
        }
        let is_regular = is_simple && !touch.is_volatile && matches!(items, Column::Steps(_, 1));
        let are_single = is_regular && bytes == 4;
        let are_words = is_regular
            && bytes >= 4
            && bytes.is_power_of_two()
            && matches!(addresses, Column::Steps(_, step) if step == bytes as i64);
        while lanes != 0 {
            let address = addresses.get(lanes.trailing_zeros() as usize);
            // What lies in no object is private.
            let Some(history) = histories.iter_mut().find(|it| it.addresses.contains(&address))
            else {
                lanes &= lanes - 1;
                continue;
            };
            if history.pages.is_empty() {
                history.open(budget)?;
            }
            let History { addresses: ref extent, space, ref mut pages } = *history;
            let mut visit = Visit {
                describer: &self.describer,
                kinds: &self.kinds,
                kind: self.kinds[packet.site],
                order,
                group,
                space,
                horizons: Horizons::new(group, space, is_simple),
                is_simple,
                judged,
                objects,
                budget,
            };
            let mut are_words = are_words && address % 4 == 0;
            while lanes != 0 {
                if are_single && !are_words {
                    lanes = visit.scattered(pages, extent, packet, lanes);
                    if lanes == 0 {
                        break;
                    }
                }
                let lane = lanes.trailing_zeros() as usize;
                let address = addresses.get(lane);
                if !extent.contains(&address) {
                    break;
                }
                let item = if is_copy { COPY } else { items.get(lane) as u32 };
                let (offset, mut site) = ((address - extent.start) as usize, packet.site);
                if touch.is_volatile {
                    site += usize::from(group.has_fenced(item));
                    visit.kind = self.kinds[site];
                }
                let record = Record::new(group.now, item, site as u32);
                if are_words && offset % PAGE + bytes <= PAGE {
                    let (shift, cell) = (bytes.ilog2() - 2, offset % PAGE / 4);
                    let count =
                        ((lanes >> lane).trailing_ones() as usize).min((PAGE / 4 - cell) >> shift);
                    let (page, cells) = (
                        pages[offset / PAGE].get_or_insert_default(),
                        cell..cell + (count << shift),
                    );
                    are_words =
                        count >= 4 && visit.words(page, cells, (record, shift), (values, lane))?;
                    if are_words {
                        lanes &= !(u64::MAX >> (64 - count) << lane);
                        continue;
                    }
                }
                visit.cells(pages, (address, offset..offset + bytes), record, values.get(lane))?;
                lanes &= lanes - 1;
            }
        }
        Some(())
    }

    /// [`access`](Self::access) for any processor. It stays out of line to keep `hear` small.
    #[inline(never)]
    fn access_in_scalars(&self, state: &mut State<'a>, access: Access, packet: &Packet<'_>) {
        self.access(state, access, packet);
    }

    /// The same, compiled so that runs of words are checked with AVX2.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi2")]
    fn access_in_vectors(&self, state: &mut State<'a>, access: Access, packet: &Packet<'_>) {
        self.access(state, access, packet);
    }
}

/// The name and the addresses of each buffer, image and `global` variable that a launch can reach.
fn global_objects(kernel: &Kernel, words: &Words) -> Result<Vec<(String, Range<u64>)>, Error> {
    let (program, mut objects) = (kernel.program(), Vec::new());
    let owners = kernel.params().iter().flat_map(|it| vec![it; it.kind.words().len()]);
    for (index, param) in owners.enumerate() {
        if words.roles[index] == Role::Memory && !matches!(param.kind, ParamKind::Pipe { .. }) {
            let start = words.bits[index];
            objects.push((param.name.clone(), start..start + words.objects[index].size));
        }
    }
    for (global, &start) in program.module().globals.values().zip(&program.globals()?.addresses) {
        if global.space == Space::Global {
            objects.push((global.name.clone(), start..start + global.size));
        }
    }
    let indirect = words.indirect.iter();
    objects.extend(indirect.map(|&(start, it)| (String::new(), start..start + it.size)));
    Ok(objects)
}

/// Objects that overlap share one history, so that a race between two aliases is found.
fn global_histories<'a>(objects: &[(String, Range<u64>)]) -> Vec<History<'a>> {
    let mut stretches: Vec<_> =
        objects.iter().map(|it| it.1.start & !3..it.1.end).filter(|it| !it.is_empty()).collect();
    stretches.sort_by_key(|it| it.start);
    stretches.dedup_by(|later, kept| {
        (later.start < kept.end).then(|| kept.end = kept.end.max(later.end)).is_some()
    });
    stretches.into_iter().map(|addresses| History::new(addresses, GLOBAL)).collect()
}
