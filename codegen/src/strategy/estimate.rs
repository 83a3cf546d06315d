//! The guesses that `cost` adds up: the cycles of an instruction, and the trips, dependence chains
//! and register pressure of a loop.

use cranecl_ir::analysis::{CallGraph, Graph, Loop, Shape, Shapes};
use cranecl_ir::edit::incoming;
use cranecl_ir::{
    AtomicOp, BinaryOp, Block, Condition, Function, Op, PacketOp, Space, Touch, Type, Unit, Value,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Extent;
use crate::operations::{self, Cost};

/// The cycles to issue one scalar instruction.
pub(super) const SCALAR: f64 = 0.27;

/// The cycles to issue some code for a packet: a fixed part, and parts that grow with its size.
#[derive(Clone, Copy, Default)]
pub(super) struct Issue {
    pub per_packet: f64,
    pub per_register: f64,
    pub per_lane: f64,
}

impl Issue {
    pub fn add(&mut self, other: Self) {
        self.per_packet += other.per_packet;
        self.per_register += other.per_register;
        self.per_lane += other.per_lane;
    }
}

/// Answers questions about one function, whose values have these `shapes`.
pub(super) struct Estimator<'a> {
    pub function: &'a Function,
    pub graph: &'a Graph,
    pub shapes: &'a Shapes,
    pub calls: &'a CallGraph,
    /// The stride that each varying value has in most packets.
    pub likely: SecondaryMap<Value, Shape>,
    pub raises_events: bool,
}

impl Estimator<'_> {
    /// A guess at the trips of a loop whose count is unknown. In `for (i = lid; i < n; i += size)`
    /// the group shares the work, so a larger group leaves fewer trips to each work-item.
    pub fn usual_trips(&self, id: Loop, extent: Extent) -> f64 {
        if extent.has_few_items {
            return 1000.0;
        }
        let (function, group) = (self.function, extent.local_size[0]);
        let factor = |step: Value| match *function.op(step) {
            Op::Binary(BinaryOp::Shl, _, count) => {
                1 << (function.as_constant(count).unwrap_or(0) & 63)
            }
            Op::Binary(BinaryOp::Mul, _, factor) => function.as_constant(factor).unwrap_or(1),
            _ => function.as_constant(step).unwrap_or(1),
        };
        let steps_over = |&phi: &Value| {
            self.shapes.of(phi) != Shape::UNIFORM
                && incoming(function, phi).iter().any(|edge| {
                    matches!(*function.op(edge.1), Op::Binary(BinaryOp::Add, from, step)
                        if from == phi && factor(step).is_multiple_of(group))
                })
        };
        let is_shared =
            group > 64 && function.phis(self.graph.loops.header(id)).iter().any(steps_over);
        24.0 * if is_shared { 64.0 / group as f64 } else { 1.0 }
    }

    /// A loop that indexes a private array is expected to go through half of it. Gives `f64::MAX`
    /// for any other loop.
    pub fn trips_through_private_array(&self, id: Loop) -> f64 {
        let function = self.function;
        let values =
            self.graph.loops.blocks(id).iter().take(8).flat_map(|&it| &function.blocks[it].values);
        let elements = |touch: Touch| {
            let Op::Packet(_, operands) =
                function.op(function.split_address(function.unchecked(touch.address)).0)
            else {
                return None;
            };
            let Op::Slot(slot) = *function.op(*operands.first()?) else { return None };
            Some((function.slots[slot].size / u64::from(touch.unit.bytes())) as f64)
        };
        values
            .filter_map(|&it| elements(Touch::of(function.op(it))?))
            .map(|it| (it / 2.0).max(2.0))
            .fold(f64::MAX, f64::min)
    }

    /// The id at which a branch on `condition` parts the work-items of a group, if it is a constant.
    pub fn boundary(&self, condition: Value) -> Option<u64> {
        let Op::Compare(Condition::SLt | Condition::ULt, a, b) = *self.function.op(condition)
        else {
            return None;
        };
        let is_id = |it| self.shapes.of(it) == Shape::Strided(1);
        match [a, b].map(|it| self.function.as_constant(it)) {
            [None, Some(end)] if is_id(a) => Some(end),
            [Some(last), None] if is_id(b) => last.checked_add(1),
            _ => None,
        }
    }

    /// How unequal the trips of neighbouring lanes are, from 0 to 1. They mostly agree if the exit
    /// test is computed, and may be anything if it depends on memory.
    pub fn raggedness(&self, id: Loop) -> f64 {
        let exits = self.graph.exits(self.function, id).into_iter();
        let tests = exits.flat_map(|(from, _)| self.function.blocks[from].terminator.operands());
        let weigh = |&test: &Value| {
            let mut varies = false;
            self.function
                .op(test)
                .for_each_operand(|it| varies |= self.shapes.of(it) == Shape::Varying);
            if self.is_loaded(test) {
                0.55
            } else if varies {
                0.1
            } else {
                0.0
            }
        };
        tests.map(weigh).fold(0.0, f64::max)
    }

    /// Whether a few integer operations lead from a load that varies to `value`.
    pub fn is_loaded(&self, value: Value) -> bool {
        let (mut pending, mut steps) = (vec![value], 0..24);
        while let Some((value, _)) = pending.pop().zip(steps.next()) {
            match self.function.op(value) {
                _ if self.shapes.of(value) != Shape::Varying => {}
                Op::Load(..) | Op::Result(..) => return true,
                _ if self.function.ty(value).is_float() => {}
                op => op.for_each_operand(|operand| pending.insert(0, operand)),
            }
        }
        false
    }

    pub fn has_distant_lanes(&self, value: Value) -> bool {
        let shape = Touch::of(self.function.op(value)).map(|touch| self.shapes.of(touch.address));
        matches!(shape, Some(Shape::Strided(stride)) if stride != 0 && stride % 1024 == 0)
    }

    /// The 32-bit words that each lane of `value` takes in vector registers.
    fn words(&self, value: Value) -> f64 {
        match (self.shapes.of(value), self.function.ty(value)) {
            (Shape::Strided(_), _) | (_, Type::Void) => 0.0,
            // An address is only ever needed as its 32-bit index.
            (_, Type::Ptr) => 1.0,
            (_, ty) => ty.bits().div_ceil(32).into(),
        }
    }

    /// The stride that an address has in most packets.
    fn usual_shape(&self, address: Value) -> Shape {
        let address = self.function.unchecked(address);
        match (self.shapes.of(address), self.function.op(self.function.split_address(address).0)) {
            (Shape::Varying, &Op::Packet(PacketOp::Element { shift }, ref operands)) => {
                match self.likely[operands[1]] {
                    Shape::Strided(step @ 0..=1) => Shape::Strided(step << shift),
                    _ => Shape::Varying,
                }
            }
            (shape, _) => shape,
        }
    }

    /// The cycles to issue an instruction for one work-item, and for a packet.
    pub fn issue(&self, value: Value, block: Block) -> (f64, Issue) {
        let (op, none) = (self.function.op(value), Issue::default());
        let per_packet = |per_packet| Issue { per_packet, ..none };
        let per_register = |per_register| Issue { per_register, ..none };
        let per_lane = |per_lane| Issue { per_lane, ..none };
        match (op, Touch::of(op)) {
            (Op::Atomic(_, access, ..) | Op::CompareExchange(access, ..), _) => {
                let cycles = if access.space == Space::Local { 1.5 } else { 10.0 };
                // Lanes that add floats at one address share a locked instruction.
                (
                    cycles,
                    per_lane(if matches!(op, Op::Atomic(AtomicOp::FAdd, ..)) {
                        0.6 * cycles
                    } else {
                        cycles
                    }),
                )
            }
            (_, Some(Touch { address, unit, writes })) => {
                let words = f64::from(unit.bytes().div_ceil(4));
                let guessing = if self.shapes.of(address) == Shape::Varying { 2.0 } else { 0.0 };
                let masking = if self.shapes.is_full(block) { 1.0 } else { 1.3 };
                let issue = match (self.usual_shape(address), unit) {
                    (Shape::UNIFORM, _) => per_packet(0.4 * words + guessing),
                    (Shape::Strided(stride), Unit::Cell(_)) if stride == unit.bytes().into() => {
                        per_register(0.6 * words * masking + guessing)
                    }
                    (Shape::Strided(stride), Unit::Cell(_)) if -stride == unit.bytes().into() => {
                        per_register(1.6 * words * masking)
                    }
                    (Shape::Strided(stride), Unit::Triple(_)) if stride == unit.bytes().into() => {
                        per_register(7.0 * masking)
                    }
                    (Shape::Strided(stride), Unit::Cell(cell))
                        if !writes && stride.unsigned_abs() <= 4 * u64::from(cell.bytes()) =>
                    {
                        per_register(
                            (stride.abs() as f64 / f64::from(cell.bytes())) * words * masking,
                        )
                    }
                    (Shape::Strided(_), Unit::Run(cell, _)) => {
                        per_register(0.6 * f64::from(cell.bytes().div_ceil(4)) * masking)
                    }
                    (_, Unit::Quad) => per_lane(if writes { 1.7 } else { 1.3 } * masking),
                    (Shape::Strided(_), _) => per_lane(if writes { 1.0 } else { 0.7 } * masking),
                    (Shape::Varying, _) => per_lane(if writes { 1.3 } else { 0.9 } * masking),
                };
                (
                    match unit {
                        Unit::Quad | Unit::Triple(_) => 1.6,
                        Unit::Run(..) => 0.7,
                        Unit::Cell(_) | Unit::Pair(_) => 0.4,
                    },
                    issue,
                )
            }
            (&Op::Call(callee, _), _) => {
                let size = 8.0 + self.calls[callee].cost;
                (SCALAR * size, per_register(0.5 * size))
            }
            (Op::Packet(PacketOp::Bounds(_) | PacketOp::Lookup(_), operands), _) => {
                match self.words(operands[if operands.len() > 2 { 1 } else { 0 }]) {
                    0.0 => (0.5, per_packet(0.6)),
                    words => (0.5, Issue { per_packet: 1.0, per_register: 0.7 * words, ..none }),
                }
            }
            (Op::Packet(PacketOp::Build, operands), _) => (
                operands.iter().filter(|&&it| !self.function.op(it).is_leaf()).count() as f64,
                none,
            ),
            (Op::Packet(PacketOp::Lane(_) | PacketOp::Pick(_), _), _) => (0.8, none),
            (Op::Host(..), _) if self.raises_events => (150.0, per_packet(150.0)),
            (Op::Host(..), _) => (200.0, Issue { per_packet: 200.0, ..per_lane(200.0) }),
            (Op::Packet(PacketOp::Save(_) | PacketOp::Restore(_), operands), _) => {
                let words = self.words(operands.first().copied().unwrap_or(value));
                (0.5, Issue { per_packet: 0.3, per_register: 0.6 * words, per_lane: 0.0 })
            }
            (Op::Phi(_), _) if !self.shapes.is_full(block) => {
                (0.0, per_register(0.4 * self.words(value)))
            }
            (Op::Phi(_) | Op::Result(..) | Op::Packet(PacketOp::Element { .. }, _), _) => {
                (0.0, none)
            }
            _ => {
                let Cost { issue, .. } = operations::cost(op, self.function.ty(value));
                let scalar = if self.function.ty(value).is_float()
                    || issue > 2.0
                    || self.function.values[value].lanes > 1
                {
                    issue
                } else {
                    SCALAR
                };
                match self.words(value) {
                    0.0 => (scalar, per_packet(scalar)),
                    words => (scalar, per_register(issue * words)),
                }
            }
        }
    }

    /// The cycles until an instruction's result is there, for one work-item and for a packet.
    fn latency(&self, value: Value) -> [f64; 2] {
        let op = self.function.op(value);
        match Touch::of(op) {
            Some(touch) if self.usual_shape(touch.address) == Shape::Varying => [5.0, 30.0],
            Some(_) => [5.0, 8.0],
            None if matches!(op, Op::Phi(_) | Op::Result(..) | Op::Packet(..)) => [0.0; 2],
            None => {
                let Cost { latency, .. } = operations::cost(op, self.function.ty(value));
                let is_simple = !self.function.ty(value).is_float() && latency <= 2.0;
                [if is_simple { 1.0 } else { latency }, latency]
            }
        }
    }

    /// The cycles of the longest chain of dependent instructions from one trip to the next, and of
    /// the longest within a trip. Each is for scalar code, then for a packet. `blocks` start with
    /// their loop's header.
    pub fn chains(&self, blocks: &[Block]) -> ([f64; 2], [f64; 2]) {
        /// The cycles to a value from the start of the trip, and from the phi that is longest ago.
        #[derive(Clone, Copy, Default)]
        struct Depth([f64; 2], Option<[f64; 2]>);
        let longer = |a: [f64; 2], b: [f64; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        let (function, mut chain) = (self.function, [0.0; 2]);
        let mut depths = FxHashMap::<Value, Depth>::default();
        let phis = function.phis(blocks[0]);
        // A counter is ready long before it is needed.
        let recurs =
            |&&phi: &&Value| self.shapes.of(phi) == Shape::Varying || function.ty(phi).is_float();
        depths
            .extend(phis.iter().filter(recurs).map(|&phi| (phi, Depth([0.0; 2], Some([0.0; 2])))));
        for &value in blocks.iter().flat_map(|&it| &function.blocks[it].values).skip(phis.len()) {
            let mut depth = Depth::default();
            function.op(value).for_each_operand(|operand| {
                let Depth(start, phi) = depths.get(&operand).copied().unwrap_or_default();
                depth =
                    Depth(longer(depth.0, start), depth.1.into_iter().chain(phi).reduce(longer));
            });
            let latency = self.latency(value);
            let later = |it: [f64; 2]| [it[0] + latency[0], it[1] + latency[1]];
            depths.insert(value, Depth(later(depth.0), depth.1.map(later)));
            chain = longer(chain, later(depth.0));
        }
        let nexts = phis.iter().flat_map(|&phi| incoming(function, phi));
        (nexts.filter_map(|edge| depths.get(&edge.1)?.1).fold([0.0; 2], longer), chain)
    }

    /// The most words that the values defined in `blocks` need at once. Those from outside can be
    /// loaded again where they are used.
    pub fn most_live(&self, blocks: &[Block]) -> f64 {
        let function = self.function;
        let own = self.graph.loops.innermost(blocks[0]);
        let is_inside = |value| {
            self.graph
                .definitions
                .block(value)
                .is_some_and(|it| self.graph.loops.innermost(it) == own)
        };
        let (mut live, mut words, mut most) = (FxHashSet::default(), 0.0, 1.0_f64);
        let phis = function.phis(blocks[0]);
        let values = blocks.iter().flat_map(|&block| &function.blocks[block].values);
        let body: Vec<_> = values.skip(phis.len()).collect();
        for &value in phis.iter().chain(body.into_iter().rev()) {
            words -= if live.remove(&value) { self.words(value) } else { 0.0 };
            function.op(value).for_each_operand(|operand| {
                words += if is_inside(operand) && live.insert(operand) {
                    self.words(operand)
                } else {
                    0.0
                };
            });
            most = most.max(words);
        }
        most
    }
}
