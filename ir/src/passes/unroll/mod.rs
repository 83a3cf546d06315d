//! Fully unrolls loops with a constant trip count, when the result is small or frees a private
//! array. Each run takes one level of a nest, inner loops first if they can be counted.

mod gains;
mod peel;
mod trip_count;

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;

use self::gains::Gain;
use self::trip_count::Counter;
use super::loop_form::{form_loops, loop_totals};
use crate::analysis::{Assumptions, Loop, Ranges};
use crate::edit::prune_phis;
use crate::{BlockData, Function, Op};

/// The most instructions that a loop may become.
const SMALL: usize = 300;
const SMALL_TRIPS: usize = 32;
/// The same, if the source asks for it.
const HINTED: usize = 1_000;
/// The same, if that lets an array live in registers.
const FREES_ARRAY: usize = 5_000;
const FREES_ARRAY_TRIPS: usize = 256;
/// How many instructions unrolling may add to a function in all.
pub(super) const BUDGET: usize = 30_000;

/// The share of code size that an instruction has.
fn weight(op: &Op) -> usize {
    match op {
        Op::Phi(_) => 0,
        Op::Call(..) | Op::Host(..) | Op::Atomic(..) | Op::CompareExchange(..) => 16,
        // Each barrier starts a region, with a loop over the work-items.
        Op::Barrier => 100,
        _ => 1,
    }
}

pub(super) fn run(function: &mut Function, assumptions: &Assumptions, budget: &mut usize) -> bool {
    let Some(graph) = form_loops(function) else { return false };
    let sizes = loop_totals(function, &graph, weight);
    let gains = gains::estimate(function, &graph);
    let ranges = OnceCell::new();
    let mut has_inner: SecondaryMap<Loop, bool> = SecondaryMap::new();
    let mut has_changed_inner: SecondaryMap<Loop, bool> = SecondaryMap::new();
    let mut chosen = Vec::new();
    for id in graph.loops.iter() {
        let BlockData { cold: is_cold, unroll: hint, .. } = function.blocks[graph.loops.header(id)];
        let (max_size, max_trips) = match gains[id] {
            Gain::Array => (FREES_ARRAY, FREES_ARRAY_TRIPS),
            _ if hint == Some(1) => (0, 1),
            Gain::InnerCount if !is_cold => (SMALL / 2, SMALL_TRIPS),
            _ if has_inner[id] || is_cold => (0, 1),
            _ => hint.map_or((SMALL, SMALL_TRIPS), |it| (HINTED, SMALL_TRIPS.max(it.into()))),
        };
        let interval_of = |value| {
            let new = || Ranges::new(function, &graph.cfg, &graph.dominators, assumptions);
            ranges.get_or_init(new).at(value, graph.preheader(id))
        };
        let counter = Counter { function, graph: &graph, id, interval_of: &interval_of };
        let counted = if has_changed_inner[id] { None } else { counter.count(max_trips) };
        let counted = counted.filter(|exit| {
            let body = sizes[id].saturating_sub(exit.control_size) + graph.loops.blocks(id).len();
            let size = exit.trips * body;
            // Inner loops that count up to this one's counter have to be unrolled next.
            let nest =
                if has_inner[id] && gains[id] == Gain::Array { exit.trips.div_ceil(2) } else { 1 };
            let fits = size <= *budget && (size * nest <= max_size || exit.trips <= 1);
            *budget -= if fits { size } else { 0 };
            fits
        });
        if let Some(parent) = graph.loops.parent(id) {
            has_inner[parent] = true;
            has_changed_inner[parent] |= has_changed_inner[id] || counted.is_some();
        }
        chosen.extend(counted.map(|exit| (id, exit)));
    }
    if chosen.is_empty() {
        return false;
    }

    let with_early_exits: Vec<Loop> = (chosen.iter())
        .filter(|(id, exit)| !exit.is_exact || graph.exits(function, *id).len() > 1)
        .map(|&(id, _)| id)
        .collect();
    if !with_early_exits.is_empty() {
        peel::demote_results(function, &graph, &with_early_exits);
    }
    for (id, exit) in &chosen {
        peel::unroll(function, &graph, *id, exit);
    }
    prune_phis(function);
    true
}
