//! Gives each loop a preheader, which is its only entry and leads nowhere else, and one latch.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Cfg, Graph, Loop};
use crate::edit::{add_jump_block, edit_phis, redirect};
use crate::{Block, Builder, Function, Op, Terminator};

pub(super) fn run(function: &mut Function) -> bool {
    let blocks = function.blocks.len();
    form_loops(function);
    function.blocks.len() != blocks
}

/// Brings the loops into form, and analyses the result; none if there is no loop.
pub(super) fn form_loops(function: &mut Function) -> Option<Graph> {
    let cfg = Cfg::new(function);
    if !cfg.has_cycle() {
        return None;
    }
    let graph = Graph::with_cfg(function, cfg);
    let Graph { cfg, loops, .. } = &graph;
    let blocks = function.blocks.len();
    for id in loops.iter() {
        let header = loops.header(id);
        let entries: Vec<Block> = loops.entries(id, cfg).collect();
        let is_jump = matches!(function.blocks[entries[0]].terminator, Terminator::Jump(_));
        let latches: Vec<Block> = loops.latches(id, cfg).collect();
        if latches.len() > 1 {
            funnel(function, header, &latches, |source| loops.contains(id, source));
        }
        if entries.len() > 1 || !is_jump {
            let is_entry = |source| cfg.is_reachable(source) && !loops.contains(id, source);
            funnel(function, header, &entries, is_entry);
        }
    }
    let graph = if function.blocks.len() == blocks { graph } else { Graph::new(function) };
    (!graph.loops.is_empty()).then_some(graph)
}

/// Sums `weight` over the instructions of each loop, those of nested loops included.
pub(super) fn loop_totals(
    function: &Function,
    graph: &Graph,
    weight: impl Fn(&Op) -> usize,
) -> SecondaryMap<Loop, usize> {
    let mut totals = SecondaryMap::new();
    for &block in graph.cfg.order() {
        if let Some(id) = graph.loops.innermost(block) {
            let values = function.blocks[block].values.iter();
            totals[id] += values.map(|&value| weight(function.op(value))).sum::<usize>();
        }
    }
    for id in graph.loops.iter() {
        if let Some(parent) = graph.loops.parent(id) {
            totals[parent] += totals[id];
        }
    }
    totals
}

/// Leads the edges from `sources` to `header` through one new block.
fn funnel(
    function: &mut Function,
    header: Block,
    sources: &[Block],
    is_source: impl Fn(Block) -> bool,
) {
    let middle = add_jump_block(function, header, header);
    for &source in sources {
        redirect(function, source, header, middle);
    }
    let mut moved = Vec::new();
    edit_phis(function, header, |phi, incoming| {
        moved.push((phi, incoming.extract_if(.., |edge| is_source(edge.0)).collect::<Vec<_>>()));
    });
    let mut builder = Builder::new(function, middle);
    for (phi, edges) in moved {
        builder.position = builder.function.values[phi].position;
        let first = edges[0].1;
        let agree = edges.iter().all(|edge| edge.1 == first);
        let input = if agree { first } else { builder.phi(builder.ty(phi), edges) };
        builder.add_incoming(phi, middle, input);
    }
}
