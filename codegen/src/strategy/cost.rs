//! The cost model: a guess at the cycles that code takes in packets of any size.
//!
//! Code is summed up loop by loop, and each loop is weighed by how often it runs. One trip takes as
//! long as its instructions need to issue, or as long as its chain of dependent instructions, if the
//! processor cannot overlap that with the next trip's. More registers for each value hide the chain
//! and share the scalar work, until they spill. The guess only has to be near: launches are timed.

use cranecl_ir::analysis::{Graph, Inputs, Loop, Shape, Shapes, likely_strides, likely_trips};
use cranecl_ir::{Effect, Op, PacketOp, Terminator, Touch};

use super::Extent;
use super::estimate::{Estimator, Issue, SCALAR};
use crate::prepare::elementwise::component_counts;
use crate::prepare::{Prepared, ScheduledRegion};
use crate::target::Machine;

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

/// What the cost of one region depends on, for a packet of any size.
pub(crate) struct Profile {
    /// The code outside all loops, then each loop without those within it.
    parts: Vec<Part>,
    /// Whether all work-items of neighbouring rows take the same way, and can be interleaved.
    pub may_stack: bool,
    /// The widest packet that is not split by a test such as `id < 32` that guards a loop.
    pub grain: u64,
}

/// The code of one loop without the loops inside it, or the code outside all loops.
#[derive(Clone, Default)]
struct Part {
    /// How often it runs for one work-item.
    runs: f64,
    /// How often it runs each time that its loop is entered.
    trips: f64,
    /// A packet iterates until its slowest lane is done, which multiplies `runs` by the width to
    /// this power.
    raggedness: f64,
    /// The cycles to issue it for one work-item alone.
    scalar: f64,
    /// The part of that which does not depend on the row, and so is paid once for stacked rows.
    shared_scalar: f64,
    /// The cycles to issue it for a packet: what each row pays, and what stacked rows pay once.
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

impl Profile {
    /// `shapes` go along the lanes. `rows_along` gives the axis along which rows could be stacked.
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
        let estimator = Estimator { function, graph, shapes, calls, likely, raises_events };
        let (mut may_stack, mut grain) = (rows_along.is_some(), u64::MAX);
        for &block in graph.cfg.order().iter().filter(|&&block| !function.blocks[block].cold) {
            let own = index(graph.loops.innermost(block));
            if let Some(id) = graph.loops.headed_by(block) {
                let outer = &parts[index(graph.loops.parent(id))];
                let (runs, raggedness) = (outer.runs, outer.raggedness);
                parts[own].trips = likely_trips(function, graph, id).unwrap_or_else(|| {
                    estimator.trips_through_private_array(id).min(estimator.usual_trips(id, extent))
                });
                parts[own].runs = (runs * parts[own].trips).min(1e12);
                parts[own].raggedness = estimator.raggedness(id).max(raggedness);
            }
            let (part, data) = (&mut parts[own], &function.blocks[block]);
            for &value in &data.values {
                let (mut scalar, mut issue) = estimator.issue(value, block);
                let copies = f64::from(components[value].max(1));
                (scalar, issue.per_register) = (copies * scalar, copies * issue.per_register);
                let op = function.op(value);
                part.scalar += scalar;
                part.instructions += (2.5 * issue.per_register).min(2.0 * copies);
                part.has_distant_lanes |= own > 0 && estimator.has_distant_lanes(value);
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
                part.scalar += 0.5 + if estimator.is_loaded(condition) { 1.5 } else { 0.0 };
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
                if let Some(boundary) = estimator
                    .boundary(condition)
                    .filter(|it| leads_to_loop && it.is_multiple_of(4) && *it > 0)
                {
                    grain = grain.min(1 << boundary.trailing_zeros());
                }
            }
            members[own].push(block);
        }
        for (part, blocks) in parts.iter_mut().zip(&members).filter(|(_, it)| !it.is_empty()) {
            (part.carried, part.chain) = estimator.chains(blocks);
            part.scalar_live = function.phis(blocks[0]).len() as f64;
            part.live = estimator.most_live(blocks);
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

    /// The cycles saved by running the iterations of loop `id` in packets. The profile's shapes
    /// must go along those iterations. Each entry to the loop pays for tests, a remainder and
    /// combining the accumulators.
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
