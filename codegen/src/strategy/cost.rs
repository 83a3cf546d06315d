//! The cost model: a guess at the cycles that code takes in packets of any size.
//!
//! Code is summed up loop by loop, and each loop is weighed by how often it runs. One trip takes as
//! long as its instructions need to issue, or as long as its chain of dependent instructions, if the
//! processor cannot overlap that with the next trip's. More registers for each value hide the chain
//! and share the scalar work, until they spill. The guess only has to be near: launches are timed.

use cranecl_ir::analysis::{
    CallGraph, Graph, Inputs, Loop, Shape, Shapes, likely_strides, likely_trips,
};
use cranecl_ir::edit::incoming;
use cranecl_ir::{
    AtomicOp, BinaryOp, Block, Condition, Effect, Function, Op, PacketOp, Space, Terminator, Touch,
    Type, Unit, Value,
};
use cranelift_entity::SecondaryMap;

use super::Extent;
use crate::operations::{self, Cost};
use crate::prepare::elementwise::component_counts;
use crate::prepare::{Prepared, ScheduledRegion};
use crate::target::Machine;

/// The cycles to issue one scalar instruction.
const SCALAR: f64 = 0.27;
/// The instructions that the processor can look ahead.
const WINDOW: f64 = 200.0;
/// The cycles that it takes to start a packet, and to go on to another region.
const PACKET_OVERHEAD: f64 = 3.0;
/// The cycles around the packets of a loop's iterations.
const STRIP_OVERHEAD: f64 = 30.0;
/// A longer loop overflows the cache of decoded instructions.
const DECODED: f64 = 2500.0;

/// The packet that a cost is asked for.
#[derive(Clone, Copy)]
pub(crate) struct Packet {
    pub width: u8,
    pub rows: u8,
    pub machine: Machine,
}

/// One function or region.
pub(crate) struct Profile {
    /// The code outside all loops, then each loop without those within it.
    parts: Vec<Part>,
    /// Whether all work-items of neighbouring rows take the same way, and can be interleaved.
    pub may_stack: bool,
    /// The widest packet that no branch on the id of a work-item splits, where a loop follows one.
    pub grain: u64,
}

#[derive(Clone, Default)]
struct Part {
    /// How often it runs for one work-item.
    runs: f64,
    /// How often it runs each time that its loop is entered.
    trips: f64,
    /// The power of the width by which a packet runs it more often than that, as it waits for its
    /// slowest lane.
    raggedness: f64,
    /// The cycles to issue it for one work-item alone.
    scalar: f64,
    /// The part of that which the rows of a stack share.
    shared_scalar: f64,
    /// The same for one packet: of a row, and what all the rows of a stack share.
    own: Issue,
    shared: Issue,
    /// The instructions on whole registers.
    instructions: f64,
    /// The cycles of the longest chain from one trip to the next, and within one: scalar, then vector.
    carried: [f64; 2],
    chain: [f64; 2],
    /// The 32-bit values that vary and are live at once.
    live: f64,
    /// The values that go from one trip to the next.
    scalar_live: f64,
    /// Whether lanes a page or so apart are accessed, which compete for the same sets of the cache.
    has_distant_lanes: bool,
}

/// Cycles, by what they grow with.
#[derive(Clone, Copy, Default)]
struct Issue {
    per_packet: f64,
    per_register: f64,
    per_lane: f64,
}

impl Profile {
    pub fn new(
        region: &ScheduledRegion,
        shapes: &Shapes,
        &Prepared { ref calls, raises_events, .. }: &Prepared,
        rows_along: Option<Inputs<'_>>,
        extent: Extent,
    ) -> Self {
        let (function, graph) = (&region.function, &region.graph);
        let along_y = rows_along.map(|inputs| Shapes::estimate_from(function, graph, inputs));
        let is_shared = |value| along_y.as_ref().is_some_and(|it| it.of(value) == Shape::UNIFORM);
        let index = |id: Option<Loop>| id.map_or(0, |id| 1 + id.as_u32() as usize);
        let mut parts =
            vec![Part { runs: region.runs, ..Part::default() }; 1 + graph.loops.iter().len()];
        let mut members = vec![Vec::new(); parts.len()];
        let likely = likely_strides(function, graph, shapes);
        let components = component_counts(function, &graph.cfg);
        let model = Model { function, graph, shapes, calls, likely, raises_events };
        let (mut may_stack, mut grain) = (rows_along.is_some(), u64::MAX);
        for &block in graph.cfg.order().iter().filter(|&&block| !function.blocks[block].cold) {
            let own = index(graph.loops.innermost(block));
            if let Some(id) = graph.loops.headed_by(block) {
                let outer = &parts[index(graph.loops.parent(id))];
                let (runs, raggedness) = (outer.runs, outer.raggedness);
                parts[own].trips = likely_trips(function, graph, id)
                    .unwrap_or_else(|| model.room(id).min(model.usual_trips(id, extent)));
                parts[own].runs = (runs * parts[own].trips).min(1e12);
                parts[own].raggedness = model.raggedness(id).max(raggedness);
            }
            let (part, data) = (&mut parts[own], &function.blocks[block]);
            for &value in &data.values {
                let (mut scalar, mut issue) = model.issue(value, block);
                let copies = f64::from(components[value].max(1));
                (scalar, issue.per_register) = (copies * scalar, copies * issue.per_register);
                let op = function.op(value);
                part.scalar += scalar;
                part.instructions += (2.5 * issue.per_register).min(2.0 * copies);
                part.has_distant_lanes |= own > 0 && model.has_distant_lanes(value);
                let is_read = op.effect() != Effect::Writes;
                if is_read && is_shared(value) {
                    part.shared_scalar += scalar;
                    part.shared.add(issue)
                } else {
                    part.own.add(issue)
                }
                may_stack &= is_read
                    || matches!(op, Op::Store(..) | Op::Packet(PacketOp::Save(_), _))
                    || matches!(op, Op::Packet(..)) && Touch::of(op).is_some();
            }
            if let Terminator::Branch(condition, ..) = data.terminator {
                let is_uniform = shapes.of(condition) == Shape::UNIFORM;
                let (per_packet, per_register) = if is_uniform { (0.5, 0.0) } else { (1.5, 1.0) };
                part.scalar += 0.5 + if model.is_loaded(condition) { 1.5 } else { 0.0 };
                part.shared.add(Issue { per_packet, per_register, per_lane: 0.0 });
                may_stack &= is_shared(condition);
                let leads_to_loop = data
                    .terminator
                    .successors()
                    .iter()
                    .flat_map(|&it| function.blocks[it].terminator.successors())
                    .any(|it| {
                        graph.loops.headed_by(it).is_some() && graph.dominators.dominates(block, it)
                    });
                if let Some(boundary) = model
                    .boundary(condition)
                    .filter(|it| leads_to_loop && it.is_multiple_of(4) && *it > 0)
                {
                    grain = grain.min(1 << boundary.trailing_zeros());
                }
            }
            members[own].push(block);
        }
        for (part, blocks) in parts.iter_mut().zip(&members).filter(|(_, it)| !it.is_empty()) {
            (part.carried, part.chain) = model.chains(blocks);
            part.scalar_live = function.phis(blocks[0]).len() as f64;
            part.live = model.most_live(blocks);
        }
        Self { parts, may_stack, grain }
    }

    /// The cycles for one work-item in scalar code.
    pub fn scalar(&self, rows: u8) -> f64 {
        let rows = if self.may_stack { rows } else { 1 };
        self.parts.iter().map(|part| part.scalar(rows)).sum::<f64>() + self.overhead()
    }

    fn overhead(&self) -> f64 {
        PACKET_OVERHEAD * self.parts[0].runs
    }

    /// The cycles that packets of a loop's iterations save, if the shapes were taken along those.
    /// Each time that the loop is entered, there are tests, a remainder and accumulators to combine.
    pub fn saving(&self, graph: &Graph, id: Loop, packet: Packet) -> f64 {
        let is_within = |&it: &Loop| graph.loops.contains(id, graph.loops.header(it));
        let parts =
            || graph.loops.iter().filter(is_within).map(|it| &self.parts[1 + it.as_u32() as usize]);
        let (own, width) = (&self.parts[1 + id.as_u32() as usize], f64::from(packet.width));
        let (whole, rest) = ((own.trips / width).floor() * width, own.trips % width);
        let register = Packet { width: packet.machine.lanes() as u8, ..packet };
        let masked = 1.5 * (rest / f64::from(register.width)).ceil() * f64::from(register.width);
        let packets = parts()
            .map(|it| whole * it.per_lane(packet) + masked * it.per_lane(register))
            .sum::<f64>();
        parts().map(|it| it.scalar(1)).sum::<f64>()
            - (packets + STRIP_OVERHEAD * own.runs) / own.trips
    }

    /// The cycles for each lane of a full packet.
    pub fn per_lane(&self, packet: Packet) -> f64 {
        self.parts.iter().map(|part| part.per_lane(packet)).sum::<f64>()
            + self.overhead() / f64::from(packet.width)
    }

    /// Roughly the machine instructions of the code for `packet`.
    pub fn size(&self, packet: Packet) -> f64 {
        let lanes =
            |part: &Part| (part.own.per_lane + part.shared.per_lane) * f64::from(packet.width);
        let size = |part: &Part| part.instructions * packet.registers() + 2.0 * lanes(part);
        self.parts.iter().map(size).sum::<f64>() * f64::from(packet.rows)
    }
}

impl Part {
    fn scalar(&self, rows: u8) -> f64 {
        let rows = f64::from(rows);
        let spills =
            1.0 + (self.scalar_live * rows / 14.0 - 1.0).max(0.0) * f64::from(u8::from(rows > 1.0));
        let issue = (self.shared_scalar + (self.scalar - self.shared_scalar) * rows) * spills;
        let overlap = (issue / SCALAR / WINDOW).min(1.0);
        self.runs * issue.max(self.carried[0]).max(self.chain[0] * overlap) / rows
    }

    fn per_lane(&self, packet: Packet) -> f64 {
        let (width, rows) = (f64::from(packet.width), f64::from(packet.rows));
        let registers = packet.registers();
        let size = self.instructions * registers * rows;
        // Half of the ports take 512 bits on some processors, and lanes are slower to reach.
        let slowness = if packet.machine.is_widest { 1.15 } else { 1.0 };
        let crowding = if self.has_distant_lanes { (width / 8.0).max(1.0) } else { 1.0 };
        let issue = |it: &Issue| {
            it.per_packet
                + slowness * (it.per_register * registers + it.per_lane * width * crowding)
        };
        let (needed, present) = (self.live * registers * rows, packet.machine.registers() as f64);
        let spills = 0.6 * size * (1.0 - (present - 1.0) / needed).max(0.0);
        let issue = (issue(&self.shared) + rows * issue(&self.own) + spills)
            * if size > DECODED { 1.5 } else { 1.0 };
        let time = issue.max(self.carried[1]).max(self.chain[1] * (size / WINDOW).min(1.0));
        self.runs * width.powf(self.raggedness) * time / (width * rows)
    }
}

impl Packet {
    fn registers(self) -> f64 {
        f64::from(self.width) / self.machine.lanes() as f64
    }
}

impl Issue {
    fn add(&mut self, other: Self) {
        self.per_packet += other.per_packet;
        self.per_register += other.per_register;
        self.per_lane += other.per_lane;
    }
}

struct Model<'a> {
    function: &'a Function,
    graph: &'a Graph,
    shapes: &'a Shapes,
    calls: &'a CallGraph,
    likely: SecondaryMap<Value, Shape>,
    raises_events: bool,
}

impl Model<'_> {
    /// The trips of a loop that shows no count. If it steps over the whole group, the work-items
    /// share one loop's work, and a larger group leaves less to each.
    fn usual_trips(&self, id: Loop, extent: Extent) -> f64 {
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

    /// A loop that indexes a private array is expected to go through half of it.
    fn room(&self, id: Loop) -> f64 {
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
    fn boundary(&self, condition: Value) -> Option<u64> {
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

    /// Neighbours that compute when to leave mostly agree. What they read from memory may be anything.
    fn raggedness(&self, id: Loop) -> f64 {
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
    fn is_loaded(&self, value: Value) -> bool {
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

    fn has_distant_lanes(&self, value: Value) -> bool {
        let shape = Touch::of(self.function.op(value)).map(|touch| self.shapes.of(touch.address));
        matches!(shape, Some(Shape::Strided(stride)) if stride != 0 && stride % 1024 == 0)
    }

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
    fn issue(&self, value: Value, block: Block) -> (f64, Issue) {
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

    /// See [`Part::carried`] and [`Part::chain`]. `blocks` start with their loop's header.
    fn chains(&self, blocks: &[Block]) -> ([f64; 2], [f64; 2]) {
        /// The cycles to a value from the start of the trip, and from the phi that is longest ago.
        #[derive(Clone, Copy, Default)]
        struct Depth([f64; 2], Option<[f64; 2]>);
        let longer = |a: [f64; 2], b: [f64; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        let (function, mut chain) = (self.function, [0.0; 2]);
        let mut depths = rustc_hash::FxHashMap::<Value, Depth>::default();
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
    fn most_live(&self, blocks: &[Block]) -> f64 {
        let function = self.function;
        let own = self.graph.loops.innermost(blocks[0]);
        let is_inside = |value| {
            self.graph
                .definitions
                .block(value)
                .is_some_and(|it| self.graph.loops.innermost(it) == own)
        };
        let (mut live, mut words, mut most) = (rustc_hash::FxHashSet::default(), 0.0, 1.0_f64);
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
