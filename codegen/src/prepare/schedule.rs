//! Decides how a work-group goes through a kernel's regions, which of them can run in packets, and
//! how each value crosses its barriers. None of it depends on the size of a packet.

use cranecl_ir::analysis::{CallGraph, Does, Graph, Inputs, Shape, Shapes, Waiting, waiting};
use cranecl_ir::edit::instructions;
use cranecl_ir::{Function, FunctionId, Op, PacketOp, Position};
use rustc_hash::{FxHashMap, FxHashSet};

use super::canonicalize;
use super::pauses::{add_pauses, add_yields};
use super::regions::{self, FINISHED, Region, Saved, Split};
use crate::Variant;
use crate::tables::Tables;

/// After this many tries every saved value keeps all of its lanes.
const MAX_ROUNDS: usize = 4;
/// A work-item with more private memory than this runs by itself.
const MAX_VECTORIZED_PRIVATE: u64 = 1 << 20;

pub(crate) struct Schedule {
    pub regions: Vec<ScheduledRegion>,
    /// The values that outlive a barrier, each with the shape that it is stored in.
    pub saved: Vec<Saved>,
    pub order: Order,
    /// See [`Split::is_certain`].
    pub is_certain: bool,
}

/// How the work-items of a group go from region to region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// Each region runs for the whole group.
    Together,
    /// Each work-item keeps its next region, as some may return before a barrier or reach another.
    /// That is an error, and a fault when checked. But GPUs forgive it, so programs contain it.
    Parting,
    /// The same, but work-items may yield, and then run again before any passes a barrier.
    Yielding,
    /// One at a time, as `run::turns` says: see [`add_pauses`].
    InTurns,
}

pub(crate) struct ScheduledRegion {
    pub function: Function,
    pub graph: Graph,
    pub shapes: Shapes,
    /// Why it runs one work-item at a time, if it does.
    pub obstacle: Option<Obstacle>,
    pub position: Position,
    pub successors: Vec<usize>,
    /// The first barrier that it leads to.
    pub barrier: Position,
    /// Whether it may lead back to an earlier region, which makes a loop that has to be stoppable.
    pub polls: bool,
    /// Whether it starts at a barrier of the source.
    pub waits: bool,
    /// See [`Region::runs`].
    pub runs: f64,
}

/// Why work-items do not run in lockstep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    Strategy,
    PrivateMemory,
    Irreducible,
    Waiting,
    /// Its lanes could wait at too many blocks at once.
    Tangled,
}

impl Obstacle {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Strategy => "the strategy runs one work-item at a time",
            Self::PrivateMemory => "each work-item has over 1 MiB of private memory",
            Self::Irreducible => "its control flow is irreducible",
            Self::Waiting => "a loop waits on an atomic or volatile read",
            Self::Tangled => "its work-items go too many different ways",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Strategy => "let the strategy be chosen",
            Self::PrivateMemory => "move the large private arrays to global memory",
            Self::Irreducible => {
                "a jump into a loop keeps this code scalar; enter loops at their start"
            }
            Self::Waiting => {
                "a loop that waits keeps this code scalar; put barriers around the loop"
            }
            Self::Tangled => "branches nest too deeply for packets; join them sooner",
        }
    }
}

impl Schedule {
    /// The shape of each saved value from one row of the group to the next.
    pub fn saved_along_rows(&self) -> Vec<Shape> {
        self.saved
            .iter()
            .map(|it| if it.is_shared { Shape::UNIFORM } else { Shape::Varying })
            .collect()
    }

    /// Whether the packets of neighbouring rows could run in lockstep.
    pub fn may_stack(&self) -> bool {
        let shares_storage = self.regions.len() == 1 && {
            let function = &self.regions[0].function;
            let is_slot =
                |op: &Op| matches!(op, Op::Packet(PacketOp::Interleaved { .. }, _) | Op::Slot(_));
            function.values.values().any(|data| is_slot(&data.op))
        };
        self.order == Order::Together && !shares_storage
    }
}

/// What scheduling reads.
pub(super) struct Scheduler<'a> {
    pub kernel: FunctionId,
    pub functions: &'a FxHashMap<FunctionId, Function>,
    pub calls: &'a CallGraph,
    pub variant: &'a Variant,
    pub uses_sub_groups: bool,
    /// Whether the lanes are to be work-items.
    pub has_packets: bool,
}

impl Scheduler<'_> {
    pub fn schedule(&self, tables: &mut Tables) -> Schedule {
        let (kernel, calls) = (&self.functions[&self.kernel], self.calls);
        let tangled = self.tangled_helpers();
        let settle = |split, order| self.settle(split, order, &tangled);
        let split = regions::split(kernel.clone(), calls, false);
        let parts = split.may_part && !self.variant.safety.stops_at_faults();
        let waits = |it: &Region| self.hazards(it).contains(Does::WAIT);
        if !self.uses_sub_groups
            && self.variant.facts.local_size != Some([1; 3])
            && split.regions.iter().any(waits)
        {
            return settle(regions::split(add_yields(kernel, calls), calls, true), Order::Yielding);
        }
        let mut schedule = settle(split, if parts { Order::Parting } else { Order::Together });
        let obstacle = schedule.regions.iter().find_map(|region| region.obstacle);
        if self.uses_sub_groups && obstacle.is_some() {
            // A packet is a sub-group, so either all regions have packets or none has.
            if let Some(paused) = add_pauses(kernel, calls, tables) {
                schedule = settle(regions::split(paused, calls, true), Order::InTurns);
            }
            for region in &mut schedule.regions {
                (region.obstacle, region.shapes) = (obstacle, Shapes::scalar());
            }
        }
        schedule
    }

    /// The helpers whose lanes may part in too many ways, and those that call them.
    fn tangled_helpers(&self) -> FxHashSet<FunctionId> {
        /// A function with fewer blocks is not worth analysing.
        const FEW_BLOCKS: usize = 48;
        let mut tangled = FxHashSet::default();
        for &id in self.calls.order().iter().filter(|&&id| id != self.kernel && self.has_packets) {
            let is_tangled = || {
                let mut function = self.functions[&id].clone();
                let (graph, params) =
                    (canonicalize(&mut function), vec![Shape::Varying; function.params.len()]);
                let inputs = Inputs { params: &params, ..Inputs::default() };
                !graph.loops.is_irreducible() && Shapes::new(&function, &graph, inputs).is_tangled()
            };
            if self.calls[id].calls.iter().any(|callee| tangled.contains(callee))
                || self.functions[&id].blocks.len() > FEW_BLOCKS && is_tangled()
            {
                tangled.insert(id);
            }
        }
        tangled
    }

    fn callees(&self, region: &Region) -> impl Iterator<Item = FunctionId> {
        instructions(&region.function, &region.graph.cfg).filter_map(|value| {
            match *region.function.op(value) {
                Op::Call(callee, _) if !self.calls[callee].is_called_per_lane => Some(callee),
                _ => None,
            }
        })
    }

    fn hazards(&self, region: &Region) -> Does {
        let mut does = match waiting(&region.function, &region.graph, self.calls) {
            Waiting::Never => Does::empty(),
            Waiting::Retries => Does::RETRY,
            Waiting::Waits => Does::WAIT,
        };
        does.set(Does::IRREDUCIBLE, region.graph.loops.is_irreducible());
        self.callees(region).fold(does, |does, callee| does | self.calls[callee].does)
    }

    fn obstacle(&self, region: &Region, tangled: &FxHashSet<FunctionId>) -> Option<Obstacle> {
        // A kernel that uses sub-groups loses far more without packets than retries cost in them.
        let waits = if self.uses_sub_groups { Does::WAIT } else { Does::WAIT | Does::RETRY };
        Some(match self.hazards(region) {
            _ if !self.has_packets => Obstacle::Strategy,
            _ if self.calls[self.kernel].private_bytes > MAX_VECTORIZED_PRIVATE => {
                Obstacle::PrivateMemory
            }
            hazards if hazards.contains(Does::IRREDUCIBLE) => Obstacle::Irreducible,
            hazards if hazards.intersects(waits) => Obstacle::Waiting,
            _ if self.callees(region).any(|callee| tangled.contains(&callee)) => Obstacle::Tangled,
            _ => return None,
        })
    }

    /// Finds the shapes in each region, and with them those of the saved values.
    fn settle(&self, split: Split, order: Order, tangled: &FxHashSet<FunctionId>) -> Schedule {
        let Split { regions, mut saved, may_diverge, is_certain, .. } = split;
        let mut obstacles: Vec<_> = regions.iter().map(|it| self.obstacle(it, tangled)).collect();
        let mut formats: Vec<Shape> = saved.iter().map(|saved| saved.shape).collect();
        let mut shapes = Vec::new();
        for round in 1.. {
            // A stride is saved once for a packet, whose lanes must therefore stay together.
            let stay_together = order == Order::Together || !may_diverge;
            if obstacles.iter().any(Option::is_some) || !stay_together || round > MAX_ROUNDS {
                formats
                    .iter_mut()
                    .zip(&saved)
                    .filter(|it| !it.1.is_shared)
                    .for_each(|it| *it.0 = Shape::Varying);
            }
            let (inputs, mut changed) = (Inputs { saved: &formats, ..Inputs::default() }, false);
            let analyse = |(region, obstacle): (&Region, &mut Option<Obstacle>)| {
                let shapes = obstacle
                    .is_none()
                    .then(|| Shapes::new(&region.function, &region.graph, inputs));
                if shapes.as_ref().is_some_and(Shapes::is_tangled) {
                    (*obstacle, changed) = (Some(Obstacle::Tangled), true);
                }
                shapes.filter(|_| obstacle.is_none()).unwrap_or_else(Shapes::scalar)
            };
            shapes = regions.iter().zip(&mut obstacles).map(analyse).collect();
            for (region, shapes) in regions.iter().zip(&shapes) {
                changed |= self.demote(region, shapes, &mut formats);
            }
            if !changed {
                break;
            }
        }
        for (saved, format) in saved.iter_mut().zip(formats) {
            (saved.shape, saved.is_shared) = (format, saved.is_shared && format == Shape::UNIFORM);
        }
        let positions: Vec<Position> = regions.iter().map(|region| region.position).collect();
        let finish = |((region, shapes), obstacle): ((Region, Shapes), _)| {
            let Region { function, graph, position, successors, waits, repeats, runs } = region;
            let next = successors.iter().find(|&&next| next != FINISHED);
            let barrier = next.map_or(position, |&next| positions[next]);
            ScheduledRegion {
                function,
                graph,
                shapes,
                obstacle,
                position,
                successors,
                barrier,
                polls: repeats,
                waits,
                runs,
            }
        };
        let regions = regions.into_iter().zip(shapes).zip(obstacles).map(finish).collect();
        Schedule { regions, saved, order, is_certain }
    }

    /// Marks a saved value as varying if `region` does not produce it in the shape that `formats`
    /// has. Says whether any changed.
    fn demote(&self, region: &Region, shapes: &Shapes, formats: &mut [Shape]) -> bool {
        let mut changed = false;
        for &block in region.graph.cfg.order() {
            for &value in &region.function.blocks[block].values {
                let Op::Packet(PacketOp::Save(number), ref operands) = *region.function.op(value)
                else {
                    continue;
                };
                let format = &mut formats[number as usize];
                // Saving only a base and a stride would give values to inactive lanes too. The
                // range proofs that removed checks say nothing of those.
                let invents = self.variant.safety.tests_accesses() && *format != Shape::UNIFORM;
                if *format != Shape::Varying
                    && ((invents && !shapes.is_full(block)) || shapes.of(operands[0]) != *format)
                {
                    *format = Shape::Varying;
                    changed = true;
                }
            }
        }
        changed
    }
}
