//! The interval of each integer and `Bool`, from arithmetic, dominating conditions and loop counters.
//!
//! Invariant: nothing is assumed but the [`Assumptions`]. In particular any sum may wrap unless its
//! operands' intervals show otherwise, so bounds checks can be dropped on these grounds.
//!
//! There is no fixed point to reach. One walk takes each loop's phis to be anything; a second
//! bounds them by what the first proved at the back edges.

mod counters;
mod interval;

use cranelift_entity::{EntityRef, SecondaryMap};
pub use interval::Interval;

use self::counters::{BackEdge, Counter};
use super::{Cfg, Dominators};
use crate::{
    BinaryOp, Block, ConvertOp, Function, Op, PacketOp, Query, Terminator, Type, UnaryOp, Unit,
    Value,
};

/// How many `And`s, `Or`s and `Not`s of a condition are looked through.
const CONDITION_DEPTH: u32 = 4;
/// How many operations [`Ranges::refined_at`] evaluates anew.
const REFINING_DEPTH: u32 = 5;

/// What a launch guarantees to the kernel's own function.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    /// Bounds on work-item queries.
    pub queries: Vec<(Query, Interval)>,
    /// A class for each parameter, if it is known that what is written through one is no global, and
    /// is reached through no parameter of another class. Past the end, the class is the index.
    pub alias_classes: Option<Vec<u32>>,
}

/// Bounds on the values of a function, for each work-item that computes them.
#[derive(Clone, Debug)]
pub struct Ranges {
    intervals: Vec<Interval>,
    /// Each block's index in the dominator tree's preorder.
    places: Vec<u32>,
    /// For the values that conditions bound, an index into `narrowings`; otherwise 0.
    narrowed: SecondaryMap<Value, u32>,
    /// Each entry holds from its place in the preorder until the next entry's.
    narrowings: Vec<Vec<(u32, Interval)>>,
    /// The start and the step of each counter that skips numbers.
    grids: SecondaryMap<Value, Option<(i64, i64)>>,
}

impl Ranges {
    /// Analyses `function`.
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        assumptions: &Assumptions,
    ) -> Self {
        let mut places = vec![0; function.blocks.len()];
        for (place, block) in (0..).zip(dominators.preorder()) {
            places[block.index()] = place;
        }
        let leaf = |op: &Op, ty: Type| match *op {
            Op::Const(bits) if ty == Type::Bool => Interval::exactly(bits as i64),
            Op::Const(bits) if ty.is_int() => Interval::exactly(ty.signed(bits)),
            Op::Query(query) => {
                let known = assumptions.queries.iter().find(|known| known.0 == query);
                known.map_or(Interval::full(ty), |known| known.1)
            }
            _ => Interval::full(ty),
        };
        let blank = Self {
            intervals: function.values.values().map(|data| leaf(&data.op, data.ty)).collect(),
            places,
            narrowed: SecondaryMap::new(),
            narrowings: vec![Vec::new()],
            grids: SecondaryMap::new(),
        };
        let first = cfg.has_cycle().then(|| blank.clone().walk(function, cfg, dominators, None));
        blank.walk(function, cfg, dominators, first.as_ref())
    }

    /// The interval of an integer or `Bool` where it is defined, and so at each of its uses.
    /// `value` must be as old as the analysis.
    pub fn of(&self, value: Value) -> Interval {
        self.intervals[value.index()]
    }

    /// As [`Self::of`], narrowed by the conditions on `value` that hold in `block`.
    pub fn at(&self, value: Value, block: Block) -> Interval {
        let narrowings = &self.narrowings[self.narrowed[value] as usize];
        let place = self.places[block.index()];
        match narrowings.partition_point(|entry| entry.0 <= place) {
            0 => self.of(value),
            next => narrowings[next - 1].1,
        }
    }

    /// As [`Self::at`], and also narrowed by the conditions on what `value` was computed from.
    /// This matters when it was computed before they were tested.
    pub fn refined_at(&self, function: &Function, value: Value, block: Block) -> Interval {
        self.refine(function, value, block, REFINING_DEPTH)
    }

    fn refine(&self, function: &Function, value: Value, block: Block, depth: u32) -> Interval {
        let known = self.at(value, block);
        match function.op(value) {
            Op::Unary(..) | Op::Binary(..) | Op::Convert(..) if depth > 0 => {
                let operand = |operand| self.refine(function, operand, block, depth - 1);
                known.narrowed(transfer(function, value, operand))
            }
            _ => known,
        }
    }

    fn walk(
        mut self,
        function: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        first: Option<&Self>,
    ) -> Self {
        // The narrowings in force: where each ends, and what holds from there on.
        let mut open: Vec<(u32, Value, Interval)> = Vec::new();
        let mut learned = Vec::new();
        for (place, &block) in (0..).zip(dominators.preorder()) {
            while let Some((_, value, outer)) = open.pop_if(|entry| entry.0 <= place) {
                self.narrow(value, place, outer);
            }
            if let &[source] = cfg.predecessors(block) {
                self.edge_facts(function, source, block, &mut |value, interval| {
                    learned.push((value, interval));
                });
                let end = place + dominators.subtree(block).len() as u32;
                for (value, interval) in learned.drain(..) {
                    let outer = self.at(value, block);
                    if outer.narrowed(interval) != outer {
                        open.push((end, value, outer));
                        self.narrow(value, place, outer.narrowed(interval));
                    }
                }
            }
            self.visit_phis(function, cfg, dominators, block, first);
            for &value in &function.blocks[block].values {
                self.intervals[value.index()] = match *function.op(value) {
                    _ if !is_tracked(function.ty(value)) => continue,
                    Op::Phi(_) => continue,
                    Op::Select(condition, a, b) => self.select(function, condition, a, b, block),
                    _ => transfer(function, value, |operand| self.at(operand, block)),
                };
            }
        }
        self
    }

    fn narrow(&mut self, value: Value, place: u32, interval: Interval) {
        if self.narrowed[value] == 0 {
            self.narrowed[value] = self.narrowings.len() as u32;
            self.narrowings.push(Vec::new());
        }
        let interval = self.grids[value].map_or(interval, |grid| interval.on_grid(grid));
        self.narrowings[self.narrowed[value] as usize].push((place, interval));
    }

    fn select(
        &self,
        function: &Function,
        condition: Value,
        a: Value,
        b: Value,
        block: Block,
    ) -> Interval {
        let arm = |arm, outcome| {
            let mut interval = self.at(arm, block);
            let test = Test { condition, outcome, block, depth: CONDITION_DEPTH };
            self.facts(function, test, &mut narrower(arm, &mut interval));
            interval
        };
        match self.at(condition, block).as_constant() {
            Some(0) => arm(b, false),
            Some(_) => arm(a, true),
            None => arm(a, true).union(arm(b, false)),
        }
    }

    fn visit_phis(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        dominators: &Dominators,
        block: Block,
        first: Option<&Self>,
    ) {
        let is_ahead = |source: Block| cfg.rank(source) >= cfg.rank(block);
        let back_edge =
            first.and_then(|first| BackEdge::new(function, cfg, dominators, block, first));
        let mut counters = Vec::new();
        for &phi in function.phis(block).iter().filter(|&&phi| is_tracked(function.ty(phi))) {
            let Op::Phi(incoming) = function.op(phi) else { continue };
            let full = Interval::full(function.ty(phi));
            let inputs = incoming.iter().filter_map(|&(source, input)| match first {
                _ if !is_ahead(source) => Some(self.on_edge(function, input, source, block)),
                _ if back_edge.is_some() => None,
                Some(first) => Some(first.on_edge(function, input, source, block)),
                None => Some(full),
            });
            let start = inputs.reduce(Interval::union).unwrap_or(full);
            self.intervals[phi.index()] = start;
            let next = incoming.iter().find(|edge| is_ahead(edge.0));
            counters.extend(next.map(|&(_, next)| Counter { phi, start, next }));
        }
        let Some(back_edge) = back_edge else { return };
        let trips = counters.iter().filter_map(|&counter| {
            self.intervals[counter.phi.index()] = back_edge.bound(counter);
            if let Some(grid) = back_edge.grid(counter) {
                self.grids[counter.phi] = Some(grid);
            }
            back_edge.max_trips(counter, self.of(counter.phi))
        });
        let Some(trips) = trips.min() else { return };
        for counter in counters {
            if let Some(bound) = back_edge.bound_by_trips(counter, trips) {
                self.intervals[counter.phi.index()] = self.of(counter.phi).narrowed(bound);
            }
        }
    }

    fn on_edge(&self, function: &Function, value: Value, source: Block, target: Block) -> Interval {
        let mut interval = self.at(value, source);
        self.edge_facts(function, source, target, &mut narrower(value, &mut interval));
        interval
    }

    fn edge_facts(
        &self,
        function: &Function,
        source: Block,
        target: Block,
        learn: &mut dyn FnMut(Value, Interval),
    ) {
        if let Terminator::Branch(condition, taken, _) = function.blocks[source].terminator {
            let outcome = taken == target;
            let test = Test { condition, outcome, block: source, depth: CONDITION_DEPTH };
            self.facts(function, test, learn);
        }
    }

    /// Tells `learn` the bounds that follow from the outcome of a test.
    fn facts(&self, function: &Function, test: Test, learn: &mut dyn FnMut(Value, Interval)) {
        let Some(depth) = test.depth.checked_sub(1) else { return };
        match (function.op(test.condition), test.outcome) {
            (&Op::Binary(BinaryOp::And, a, b), true) | (&Op::Binary(BinaryOp::Or, a, b), false) => {
                self.facts(function, Test { condition: a, depth, ..test }, learn);
                self.facts(function, Test { condition: b, depth, ..test }, learn);
            }
            (&Op::Unary(UnaryOp::Not, condition), outcome) => {
                self.facts(function, Test { condition, outcome: !outcome, depth, ..test }, learn);
            }
            (&Op::Compare(condition, a, b), outcome) if function.ty(a).is_int() => {
                let (condition, a, b) = match condition.inverse_of_swapped() {
                    Some(inverse) if !outcome => (inverse, b, a),
                    _ => (condition, a, b),
                };
                let (of_a, of_b) =
                    Interval::assume(condition, self.at(a, test.block), self.at(b, test.block));
                self.bound(function, a, of_a, test.block, learn);
                self.bound(function, b, of_b, test.block, learn);
            }
            _ => {}
        }
    }

    /// Tells `learn` a bound on `value`, and the bound that it puts on the value's operand.
    fn bound(
        &self,
        function: &Function,
        value: Value,
        interval: Interval,
        block: Block,
        learn: &mut dyn FnMut(Value, Interval),
    ) {
        learn(value, interval);
        let ty = function.ty(value);
        match *function.op(value) {
            // If undoing the sum does not wrap, then neither did the sum.
            Op::Binary(BinaryOp::Add, x, y) if function.as_constant(y).is_some() => {
                if let Some(of_x) = Interval::without_wrap(BinaryOp::Sub, ty, interval, self.of(y))
                {
                    learn(x, of_x);
                }
            }
            Op::Convert(ConvertOp::SignExtend, x) if function.ty(x) == Type::I32 => {
                learn(x, interval);
            }
            Op::Convert(ConvertOp::ZeroExtend, x) if interval.max <= i32::MAX.into() => {
                learn(x, interval);
            }
            Op::Convert(ConvertOp::Truncate, x)
                if self.at(x, block).is_within(Interval::full(ty)) =>
            {
                learn(x, interval);
            }
            _ => {}
        }
    }
}

/// The outcome of a condition that was tested in a block.
#[derive(Clone, Copy)]
struct Test {
    condition: Value,
    outcome: bool,
    block: Block,
    depth: u32,
}

/// Narrows `interval` by each fact that is about `wanted`.
fn narrower(wanted: Value, interval: &mut Interval) -> impl FnMut(Value, Interval) {
    move |value, bound| {
        if value == wanted {
            *interval = interval.narrowed(bound);
        }
    }
}

fn is_tracked(ty: Type) -> bool {
    ty.is_int() || ty == Type::Bool
}

fn is_negation(function: &Function, value: Value, of: Value) -> bool {
    matches!(*function.op(value), Op::Binary(BinaryOp::Sub, zero, number)
        if number == of && function.as_constant(zero) == Some(0))
}

/// The interval of an instruction, from those of its operands.
fn transfer(function: &Function, value: Value, of: impl Fn(Value) -> Interval) -> Interval {
    let ty = function.ty(value);
    match *function.op(value) {
        _ if !is_tracked(ty) => None,
        Op::Unary(op, a) => Some(Interval::unary(op, ty, of(a))),
        Op::Binary(BinaryOp::SMax, a, b) if is_negation(function, b, a) => of(a).magnitude(ty),
        Op::Binary(BinaryOp::SMax, a, b) if is_negation(function, a, b) => of(b).magnitude(ty),
        Op::Binary(op, a, b) => Interval::binary(op, ty, of(a), of(b)),
        Op::Compare(condition, a, b) if function.ty(a).is_int() => {
            Interval::decide(condition, of(a), of(b))
                .map(|outcome| Interval::exactly(outcome.into()))
        }
        Op::Convert(op, a) => Some(Interval::convert(op, function.ty(a), ty, of(a))),
        Op::Load(access, _) => Some(Interval::of_cell(access.cell)),
        Op::Packet(PacketOp::Load(Unit::Cell(cell), _), _) => Some(Interval::of_cell(cell)),
        Op::Packet(PacketOp::Build, ref lanes) => {
            lanes.iter().map(|&it| of(it)).reduce(Interval::union)
        }
        _ => None,
    }
    .unwrap_or(Interval::full(ty))
}
