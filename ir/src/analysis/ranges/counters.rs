//! Bounds the phis of a loop with one latch by how they step.
//!
//! Each rule is an induction over the trips. It rests on the phi's interval on entry, and on what
//! the first walk proved about the values at the back edge.

use super::{Interval, Ranges};
use crate::BinaryOp::{self, *};
use crate::analysis::{Cfg, Dominators};
use crate::{Block, Condition, Function, Op, Terminator, Value};

/// The back edge of a loop.
pub(super) struct BackEdge<'a> {
    function: &'a Function,
    first: &'a Ranges,
    latch: Block,
    header: Block,
    /// Whether the latch is reached only through the first and the second successor of the header.
    follows: [bool; 2],
    /// The test at the end of each trip, if there is one, and its outcome when the loop goes on.
    last_test: Option<(Value, bool)>,
}

/// A phi of the loop's header.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub phi: Value,
    /// Its interval on entry.
    pub start: Interval,
    /// Its value on the back edge.
    pub next: Value,
}

impl<'a> BackEdge<'a> {
    /// None unless `header` heads a loop with one latch.
    pub fn new(
        function: &'a Function,
        cfg: &Cfg,
        dominators: &Dominators,
        header: Block,
        first: &'a Ranges,
    ) -> Option<Self> {
        let &[.., entry, latch] = cfg.predecessors(header) else { return None };
        if cfg.rank(entry) >= cfg.rank(header) || !dominators.dominates(header, latch) {
            return None;
        }
        let leads_to_latch =
            |side| cfg.predecessors(side) == [header] && dominators.dominates(side, latch);
        let follows = match function.blocks[header].terminator {
            Terminator::Branch(_, taken, other) => [taken, other].map(leads_to_latch),
            _ => [false; 2],
        };
        let test_on_edge = |source: Block, target| match function.blocks[source].terminator {
            Terminator::Branch(test, taken, _) => Some((test, taken == target)),
            _ => None,
        };
        let last_test = test_on_edge(latch, header).or_else(|| match *cfg.predecessors(latch) {
            [source] => test_on_edge(source, latch),
            _ => None,
        });
        Some(Self { function, first, latch, header, follows, last_test })
    }

    fn interval(&self, value: Value) -> Interval {
        self.first.on_edge(self.function, value, self.latch, self.header)
    }

    /// The operation and the operand that take a counter to its next value.
    fn step(&self, Counter { phi, next, .. }: Counter) -> Option<(BinaryOp, Interval)> {
        match *self.function.op(next) {
            Op::Binary(op, a, step) if a == phi => Some((op, self.interval(step))),
            Op::Binary(Add, step, b) if b == phi => Some((Add, self.interval(step))),
            _ => None,
        }
    }

    /// What a trip adds to a counter, modulo its size.
    fn stride(&self, counter: Counter) -> Option<Interval> {
        let (op @ (Add | Sub), step) = self.step(counter)? else { return None };
        Interval::without_wrap(op, self.function.ty(counter.phi), Interval::exactly(0), step)
    }

    /// The interval of a counter, from its own steps.
    pub fn bound(&self, counter: Counter) -> Interval {
        let next = self.interval(counter.next);
        let next = self.trend(counter).map_or(next, |trend| next.narrowed(trend));
        self.approach(counter)
            .or_else(|| self.approach_last(counter))
            .unwrap_or(counter.start.union(next))
    }

    /// The start and the step of a counter that only ever lies a whole number of steps from its start.
    pub fn grid(&self, counter: Counter) -> Option<(i64, i64)> {
        let step = self.stride(counter)?.as_constant()?.checked_abs().filter(|&it| it > 1)?;
        // Wrapping takes off a multiple of any power of two.
        let stays = step.count_ones() == 1 || self.trend(counter).is_some();
        Some((counter.start.as_constant().filter(|_| stays)?, step))
    }

    /// Bounds a counter by its start, if it only ever moves one way.
    fn trend(&self, counter: Counter) -> Option<Interval> {
        let Counter { phi, start, .. } = counter;
        if let Some(stride) = self.stride(counter) {
            // A loop that tests at its end bounds the next value, and only through that the counter.
            let before = self.interval(phi).narrowed(start.union(self.interval(counter.next)));
            Interval::without_wrap(Add, self.function.ty(phi), before, stride)?;
            return match stride {
                Interval { min: 0.., .. } => Some(Interval::new(start.min, i64::MAX)),
                Interval { max: ..=0, .. } => Some(Interval::new(i64::MIN, start.max)),
                _ => None,
            };
        }
        let (op, step) = self.step(counter)?;
        let shrinks = matches!(op, UShr | SShr | UDiv | And) || (op == SDiv && step.min >= 0);
        (shrinks && start.is_non_negative()).then_some(Interval::new(0, start.max))
    }

    /// Bounds a counter that steps by one toward a limit, and goes on only while it differs.
    fn approach(&self, counter: Counter) -> Option<Interval> {
        let function = self.function;
        let Terminator::Branch(test, ..) = function.blocks[self.header].terminator else {
            return None;
        };
        let limit = match (function.op(test), self.follows) {
            (&Op::Compare(Condition::Ne, a, limit), [true, _])
            | (&Op::Compare(Condition::Eq, a, limit), [_, true])
                if a == counter.phi && function.op(limit).is_leaf() =>
            {
                self.first.of(limit)
            }
            _ => return None,
        };
        let is_ahead = match self.stride(counter)?.as_constant()? {
            1 => counter.start.max <= limit.min,
            -1 => limit.max <= counter.start.min,
            _ => false,
        };
        is_ahead.then(|| counter.start.union(limit))
    }

    /// As [`Self::approach`], for a loop that tests the next value at its end. The counter itself
    /// then never reaches the limit.
    fn approach_last(&self, counter: Counter) -> Option<Interval> {
        let (function, (test, outcome)) = (self.function, self.last_test?);
        let is_fixed = |limit| match *function.op(limit) {
            Op::Convert(_, from) => function.op(from).is_leaf(),
            ref op => op.is_leaf(),
        };
        let limit = match (function.op(test), outcome) {
            (&Op::Compare(Condition::Ne, a, limit), true)
            | (&Op::Compare(Condition::Eq, a, limit), false)
                if a == counter.next && is_fixed(limit) =>
            {
                self.first.refined_at(function, limit, self.header)
            }
            _ => return None,
        };
        let start = counter.start;
        match self.stride(counter)?.as_constant()? {
            1 if start.max < limit.min => Some(Interval::new(start.min, limit.max - 1)),
            -1 if limit.max < start.min => Some(Interval::new(limit.min + 1, start.max)),
            _ => None,
        }
    }

    /// How often the loop goes round at most, given that `counter` stays within `bound`.
    pub fn max_trips(&self, counter: Counter, bound: Interval) -> Option<i64> {
        let stride = self.stride(counter)?;
        let before = self.interval(counter.phi).narrowed(bound);
        // A counter that wraps could come round again.
        let ty = self.function.ty(counter.phi);
        Interval::without_wrap(Add, ty, before, stride)?;
        let least = stride.min.max(stride.max.checked_neg()?);
        (least > 0).then_some(bound.max.checked_sub(bound.min)? / least.max(1))
    }

    /// The interval of a counter in a loop that goes round at most `trips` times.
    pub fn bound_by_trips(&self, counter: Counter, trips: i64) -> Option<Interval> {
        let ty = self.function.ty(counter.phi);
        let travel =
            Interval::without_wrap(Mul, ty, self.stride(counter)?, Interval::new(0, trips))?;
        Interval::without_wrap(Add, ty, counter.start, travel)
    }
}
