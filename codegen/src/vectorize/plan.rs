//! Decides, before any code is made, each region's width and how each value crosses its barriers.

use cranecl_ir::analysis::{Graph, Inputs, Shape, Shapes};
use cranecl_ir::{Function, Op, PacketOp, Position, Type};

use super::storage::Storage;
use super::{Vectorizer, width};
use crate::RegionReport;
use crate::prepare::regions::{self, FINISHED, Region, Saved, Split};
use crate::prepare::{add_pauses, scalar_reason, spins};

/// After this many tries every saved value keeps all of its lanes.
const MAX_ROUNDS: usize = 4;

pub(super) struct Plan {
    pub regions: Vec<PlannedRegion>,
    pub storage: Storage,
    pub reports: Vec<RegionReport>,
    /// The number under which each work-item saves whether it is still running. A return before a
    /// barrier is an error, and a fault when checked. But GPUs forgive it, so programs contain it.
    pub running: Option<u32>,
    /// How many rows to stack, in the regions that allow it.
    pub rows: u8,
    /// Whether each work-item goes from region to region by itself: see [`add_pauses`].
    pub takes_turns: bool,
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
}

impl Vectorizer<'_> {
    pub(super) fn plan(&mut self) -> Plan {
        let kernel = &self.prepared.functions[&self.prepared.kernel];
        let (Split { regions, saved, may_lose_items }, reasons, takes_turns) = self.split(kernel);

        // A stride is saved once for a packet, so all regions have to agree on what a packet is.
        let is_mixed = reasons.iter().any(Option::is_some);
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
                changed |= self.demote(region, shapes, &saved, &mut formats);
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
                polls: barriers.clone().any(|&next| next <= number),
                barrier: barriers.next().map_or(region.position, |&next| reports[next].position),
                function: region.function,
                graph: region.graph,
                successors: region.successors,
            }
        };
        let regions = regions.into_iter().zip(shapes).enumerate().map(planned).collect();
        let running = (may_lose_items && !self.variant.safety.stops_at_faults()).then(|| {
            storage.add_saved(Type::Bool, Shape::Varying);
            saved.len() as u32
        });
        Plan { regions, storage, reports, running, rows, takes_turns }
    }

    /// The regions, why each cannot be vectorized, and whether they run in turns.
    fn split(&mut self, kernel: &Function) -> (Split, Vec<Option<&'static str>>, bool) {
        let (traits, uses_sub_groups) = (&self.prepared.traits, self.prepared.uses_sub_groups);
        let own = traits[&self.prepared.kernel];
        let forced = width::forced_scalar(self.variant, self.machine, self.prepared);
        let split = regions::split(kernel.clone(), false);
        let reason = |region: &Region| {
            forced
                .or_else(|| scalar_reason(&region.function, &region.graph, traits, uses_sub_groups))
        };
        let reasons: Vec<_> = split.regions.iter().map(reason).collect();
        let first = reasons.iter().find_map(|&reason| reason);
        if first.is_none() || !(uses_sub_groups || own.watches_memory && spins(kernel, traits)) {
            return (split, reasons, false);
        }
        let paused = add_pauses(kernel, traits, self.tables);
        let takes_turns = paused.is_some();
        let split = paused.map_or(split, |paused| regions::split(paused, true));
        let reasons = vec![first; split.regions.len()];
        (split, reasons, takes_turns)
    }

    /// Gives all their lanes to the saved values that `region` does not make in the hoped-for shape.
    fn demote(
        &self,
        region: &Region,
        shapes: &Shapes,
        saved: &[Saved],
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
                let needs_all = invents
                    || saved[number as usize].is_revisited
                    || region.partly_saved.contains(&number);
                if *format != Shape::Varying
                    && ((needs_all && !shapes.is_full(block)) || shapes.of(operands[0]) != *format)
                {
                    *format = Shape::Varying;
                    changed = true;
                }
            }
        }
        changed
    }
}
