//! Decides, before any code is made, each region's width and how each value crosses its barriers.

use cranecl_ir::analysis::{Does, Graph, Inputs, Shape, Shapes, Waiting, waiting};
use cranecl_ir::edit::instructions;
use cranecl_ir::{Function, Op, PacketOp, Position, Type};

use super::storage::Storage;
use super::{Vectorizer, width};
use crate::RegionReport;
use crate::prepare::regions::{self, FINISHED, Region, Split};
use crate::prepare::{add_pauses, add_yields};

/// After this many tries every saved value keeps all of its lanes.
const MAX_ROUNDS: usize = 4;

pub(super) struct Plan {
    pub regions: Vec<PlannedRegion>,
    pub storage: Storage,
    pub reports: Vec<RegionReport>,
    /// The number under which each work-item saves its next region, if they may go different ways.
    /// That happens when one yields. It also happens when one returns before a barrier, which is an
    /// error and a fault when checked. But GPUs forgive it, so programs contain it.
    pub next_regions: Option<u32>,
    /// How many rows to stack, in the regions that allow it.
    pub rows: u8,
    pub schedule: Schedule,
}

/// How the work-items of a group go from region to region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Schedule {
    /// Each region runs for the whole group.
    Together,
    /// The same, but work-items may yield, and then run again before any passes a barrier.
    Yielding,
    /// One at a time, as `run::turns` says: see [`add_pauses`].
    InTurns,
}

pub(super) struct PlannedRegion {
    pub function: Function,
    pub graph: Graph,
    pub shapes: Shapes,
    pub width: u8,
    pub successors: Vec<usize>,
    /// The first barrier that it leads to.
    pub barrier: Position,
    /// Whether it may lead back to an earlier region, which makes a loop that has to be stoppable.
    pub polls: bool,
    /// Whether it starts at a barrier of the source, and where.
    pub waits: bool,
    pub position: Position,
}

impl Vectorizer<'_> {
    pub(super) fn plan(&mut self) -> Plan {
        let kernel = &self.prepared.functions[&self.prepared.kernel];
        let (Split { regions, saved, may_part }, reasons, schedule) = self.split(kernel);

        // A stride is saved once for a packet, so all regions have to agree on what a packet is.
        let is_mixed = reasons.iter().any(Option::is_some) || schedule != Schedule::Together;
        let mut formats: Vec<Shape> =
            saved.iter().map(|saved| if is_mixed { Shape::Varying } else { saved.shape }).collect();
        let mut shapes = Vec::new();
        for round in 1.. {
            let inputs = Inputs { saved: &formats, ..Inputs::default() };
            let analyse = |(region, reason): (&Region, &Option<&str>)| match reason {
                Some(_) => Shapes::scalar(),
                None => Shapes::new(&region.function, &region.graph, inputs),
            };
            shapes = regions.iter().zip(&reasons).map(analyse).collect();
            let mut changed = false;
            for (region, shapes) in regions.iter().zip(&shapes) {
                changed |= self.demote(region, shapes, &mut formats);
            }
            if !changed {
                break;
            }
            if round == MAX_ROUNDS {
                formats.fill(Shape::Varying);
            }
        }

        let vectorized =
            regions.iter().zip(&shapes).zip(&reasons).filter(|(_, reason)| reason.is_none());
        let vectorized: Vec<_> = vectorized.map(|(pair, _)| pair).collect();
        let width::Choice { width: lanes, rows, reason: why } =
            width::choose(&vectorized, self.variant, &mut self.machine, self.prepared);
        let mut storage = Storage::new(kernel, lanes);
        for (saved, &format) in saved.iter().zip(&formats) {
            storage.add_saved(saved.ty, format);
            self.remarks.push(match format {
                Shape::Varying => (saved.position, "saved across a barrier for each work-item"),
                Shape::Strided(_) => {
                    (saved.position, "saved across a barrier once for each packet")
                }
            });
        }
        let report = |(region, reason): (&Region, &Option<&str>)| RegionReport {
            position: region.position,
            width: if reason.is_some() { 1 } else { lanes },
            reason: reason.map_or_else(|| why.clone(), String::from),
        };
        let reports: Vec<RegionReport> = regions.iter().zip(&reasons).map(report).collect();
        let planned = |(number, (region, shapes)): (usize, (Region, Shapes))| {
            let mut barriers = region.successors.iter().filter(|&&next| next != FINISHED);
            let width = reports[number].width;
            PlannedRegion {
                shapes: if width == 1 { Shapes::scalar() } else { shapes },
                width,
                polls: region.repeats,
                waits: region.waits,
                position: region.position,
                barrier: barriers.next().map_or(region.position, |&next| reports[next].position),
                function: region.function,
                graph: region.graph,
                successors: region.successors,
            }
        };
        let regions = regions.into_iter().zip(shapes).enumerate().map(planned).collect();
        let may_part = match schedule {
            Schedule::Together => may_part && !self.variant.safety.stops_at_faults(),
            Schedule::Yielding => true,
            Schedule::InTurns => false,
        };
        let next_regions = may_part.then(|| {
            storage.add_saved(Type::I32, Shape::Varying);
            saved.len() as u32
        });
        Plan { regions, storage, reports, next_regions, rows, schedule }
    }

    /// The regions, why each cannot be vectorized, and how they are scheduled.
    fn split(&mut self, kernel: &Function) -> (Split, Vec<Option<&'static str>>, Schedule) {
        let (calls, uses_sub_groups) = (&self.prepared.calls, self.prepared.uses_sub_groups);
        let forced = width::forced_scalar(self.variant, self.machine, self.prepared);
        let hazards = |region: &Region| {
            let (function, graph) = (&region.function, &region.graph);
            let own = match waiting(function, graph, calls) {
                Waiting::Never => Does::empty(),
                Waiting::Retries => Does::RETRY,
                Waiting::Waits => Does::WAIT,
            };
            let own = if graph.loops.is_irreducible() { own | Does::IRREDUCIBLE } else { own };
            let called = instructions(function, &graph.cfg).map(|value| match *function.op(value) {
                Op::Call(callee, _) if !calls[callee].is_called_per_lane => calls[callee].does,
                _ => Does::empty(),
            });
            called.fold(own, Does::union)
        };
        // A kernel that uses sub-groups loses far more without packets than retries cost in them.
        let waits = if uses_sub_groups { Does::WAIT } else { Does::WAIT | Does::RETRY };
        let reason = |hazards: Does| match hazards {
            _ if hazards.contains(Does::IRREDUCIBLE) => Some("its control flow is irreducible"),
            _ if hazards.intersects(waits) => Some("a loop waits on an atomic or volatile read"),
            _ => None,
        };
        let reasons = |split: &Split| -> Vec<_> {
            split.regions.iter().map(|region| forced.or_else(|| reason(hazards(region)))).collect()
        };
        let split = regions::split(kernel.clone(), calls, false);
        let found = reasons(&split);
        let Some(first) = found.iter().find_map(|&reason| reason) else {
            return (split, found, Schedule::Together);
        };
        if uses_sub_groups {
            let (split, schedule) = match add_pauses(kernel, calls, self.tables) {
                Some(paused) => (regions::split(paused, calls, true), Schedule::InTurns),
                None => (split, Schedule::Together),
            };
            let reasons = vec![Some(first); split.regions.len()];
            return (split, reasons, schedule);
        }
        let is_alone = self.variant.facts.local_size == Some([1; 3]);
        if is_alone || !split.regions.iter().any(|region| hazards(region).contains(Does::WAIT)) {
            return (split, found, Schedule::Together);
        }
        let split = regions::split(add_yields(kernel, calls), calls, true);
        let found = reasons(&split);
        (split, found, Schedule::Yielding)
    }

    /// Gives all their lanes to the saved values that `region` does not make in the hoped-for shape.
    fn demote(
        &self,
        region: &Region,
        shapes: &Shapes,
        formats: &mut [Shape],
    ) -> bool {
        let mut changed = false;
        for &block in region.graph.cfg.order() {
            for &value in &region.function.blocks[block].values {
                let Op::Packet(PacketOp::Save(number), ref operands) = *region.function.op(value)
                else {
                    continue;
                };
                let format = &mut formats[number as usize];
                // A stride would give values to lanes that were not there, behind the back of the
                // range proofs that drop checks.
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
