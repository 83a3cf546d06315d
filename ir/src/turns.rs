//! Runs a work-group one work-item at a time, as if each sub-group ran in lockstep.
//!
//! A work-item runs until it pauses. When no work-item of a sub-group can go on, the earliest
//! sub-group operation, or *collective*, that any waits at is evaluated, with those that wait there
//! as its active lanes. Places are ordered topologically with each loop contiguous, and a loop that
//! holds a collective ends with an implied one, so no lane gets an iteration ahead.
//! Sub-groups take turns, so each makes progress whatever the others wait for.

use std::collections::VecDeque;
use std::ops::Range;

use crate::analysis::Loops;
use crate::sub_group::MAX_SUB_GROUP_SIZE;
use crate::{Block, Function, SubGroupOp, Type, Value};

/// Why a work-item stopped running. `P` is a place in the kernel.
#[derive(Clone, Debug)]
pub enum Pause<P> {
    /// It has returned.
    Finished,
    /// It can go on, but may be waiting for another.
    Yielded,
    /// It waits for its work-group.
    Barrier(P),
    /// It waits for its sub-group, with an operation's result type and operands.
    Collective(P, SubGroupOp, Type, [u64; 2]),
}

/// What happens next in a work-group. Work-items are named by their linear local ids.
#[derive(Clone, Copy, Debug)]
pub enum Turn {
    /// A work-item runs. If it paused at a collective, these bits are the result.
    Run(usize, u64),
    /// All have returned.
    Finished,
    /// This work-item waits at a barrier that others do not reach. If the group goes on, it passes.
    Diverged(usize),
}

/// The order in which the work-items of one group run.
pub struct Turns<P> {
    size: usize,
    items: Vec<(Pause<P>, u64)>,
    /// The work-items of the running sub-group that have yet to be offered this turn.
    running: Range<usize>,
    /// The first work-item of each sub-group that may be able to go on.
    queue: VecDeque<usize>,
}

impl<P: Ord> Turns<P> {
    /// Turns for sub-groups of `size`.
    pub fn new(size: u8) -> Self {
        let (items, running, queue) = Default::default();
        Self { size: size.into(), items, running, queue }
    }

    /// Makes room for groups of up to `count` work-items, which then allocate nothing.
    pub fn reserve(&mut self, count: usize) {
        self.items.reserve(count);
        self.queue.reserve(count);
    }

    /// Starts a work-group of `count` work-items.
    pub fn start(&mut self, count: usize) {
        self.items.clear();
        self.items.resize_with(count, || (Pause::Yielded, 0));
        self.running = 0..0;
        self.queue.clear();
        self.queue.extend((0..count).step_by(self.size));
    }

    /// Ends the turn of the work-item that ran last.
    pub fn pause(&mut self, pause: Pause<P>) {
        self.items[self.running.start - 1].0 = pause;
    }

    /// Starts the next turn.
    pub fn advance(&mut self) -> Turn {
        loop {
            if let Some(item) = self.running.find(|&item| can_run(&self.items[item])) {
                return Turn::Run(item, self.items[item].1);
            }
            if let Some(first) = self.queue.pop_front() {
                let lanes = first..self.items.len().min(first + self.size);
                if self.items[lanes.clone()].iter().any(can_run)
                    || self.hold_collective(lanes.clone())
                {
                    self.running = lanes;
                    self.queue.push_back(first);
                }
            } else if let Some(end) = self.pass_barrier() {
                return end;
            }
        }
    }

    /// Evaluates the earliest collective that a sub-group waits at. Says whether there was one.
    fn hold_collective(&mut self, lanes: Range<usize>) -> bool {
        let items = &mut self.items[lanes];
        let collectives = items.iter().filter_map(|(pause, _)| match pause {
            Pause::Collective(place, op, ty, _) => Some((place, *op, *ty)),
            _ => None,
        });
        let Some((earliest, op, ty)) = collectives.min_by_key(|collective| collective.0) else {
            return false;
        };
        let operands: [_; MAX_SUB_GROUP_SIZE] = std::array::from_fn(|lane| match items.get(lane) {
            Some((Pause::Collective(place, .., operands), _)) if place == earliest => {
                Some(*operands)
            }
            _ => None,
        });
        let results = op.evaluate(ty, &operands[..self.size]);
        for (lane, item) in items.iter_mut().enumerate() {
            if operands[lane].is_some() {
                *item = (Pause::Yielded, results[lane]);
            }
        }
        true
    }

    /// Lets the work-items at a barrier go on, and says if the group has ended or diverged.
    fn pass_barrier(&mut self) -> Option<Turn> {
        let mut places = self.items.iter().map(|(pause, _)| match pause {
            Pause::Barrier(place) => Some(place),
            _ => None,
        });
        let Some((first, barrier)) = places.clone().enumerate().find(|it| it.1.is_some()) else {
            return Some(Turn::Finished);
        };
        let is_whole = places.all(|place| place == barrier);
        for (pause, _) in self.items.iter_mut().filter(|it| matches!(it.0, Pause::Barrier(_))) {
            *pause = Pause::Yielded;
        }
        self.queue.extend((0..self.items.len()).step_by(self.size));
        (!is_whole).then_some(Turn::Diverged(first))
    }
}

fn can_run<P>(item: &(Pause<P>, u64)) -> bool {
    matches!(item.0, Pause::Yielded)
}

/// A place in a function: that of a block in [`Loops::order`], then one within the block.
pub type Place = (usize, usize);

/// Where lanes reconverge before they go around again. For each cycle that holds an instruction for
/// which `is_convergent` is true, gives its first block and a place after all of its blocks.
pub fn cycle_ends(
    function: &Function,
    loops: &Loops,
    is_convergent: impl Fn(Value) -> bool,
) -> Vec<(Block, Place)> {
    let order = loops.order();
    let mut collectives_before = vec![0];
    let mut ends = vec![None; order.len()];
    for (place, &block) in order.iter().enumerate() {
        let data = &function.blocks[block];
        let has_collective = data.values.iter().any(|&value| is_convergent(value));
        collectives_before.push(collectives_before[place] + usize::from(has_collective));
        for target in data.terminator.successors() {
            let start = loops.place(target);
            if start <= place {
                let length = loops.headed_by(target).map_or(1, |id| loops.blocks(id).len());
                ends[start] = Some(place.max(start + length - 1));
            }
        }
    }
    let cycles = ends.into_iter().enumerate().filter_map(|(start, end)| Some((start, end?)));
    cycles
        .filter(|&(start, end)| collectives_before[start] < collectives_before[end + 1])
        // Of two cycles that end together, the inner one starts later and ends first.
        .map(|(start, end)| (order[start], (end, usize::MAX - start)))
        .collect()
}
