//! Gives each loop a preheader, which is its only entry and leads nowhere else, and one latch.

use cranelift_entity::SecondaryMap;

use super::edit::{add_jump_block, edit_phis, instructions, redirect};
use crate::analysis::{Cfg, Definitions, Dominators, Loop, Loops};
use crate::{Block, Builder, Function, Op, Terminator, Value};

/// The analyses of a function whose loops are in form.
pub(super) struct Nest {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub definitions: Definitions,
}

pub(super) fn run(function: &mut Function) -> bool {
    let blocks = function.blocks.len();
    Nest::new(function);
    function.blocks.len() != blocks
}

impl Nest {
    /// Brings the loops into form; none if there is no loop.
    pub fn new(function: &mut Function) -> Option<Self> {
        let mut cfg = Cfg::new(function);
        if !cfg.has_cycle() {
            return None;
        }
        let mut dominators = Dominators::new(&cfg);
        let mut loops = Loops::new(&cfg, &dominators);
        let blocks = function.blocks.len();
        for id in loops.iter() {
            let header = loops.header(id);
            let entries: Vec<Block> = loops.entries(id, &cfg).collect();
            let is_jump = matches!(function.blocks[entries[0]].terminator, Terminator::Jump(_));
            let latches: Vec<Block> = loops.latches(id, &cfg).collect();
            if latches.len() > 1 {
                funnel(function, header, &latches, |source| loops.contains(id, source));
            }
            if entries.len() > 1 || !is_jump {
                let is_entry = |source| cfg.is_reachable(source) && !loops.contains(id, source);
                funnel(function, header, &entries, is_entry);
            }
        }
        if function.blocks.len() != blocks {
            cfg = Cfg::new(function);
            dominators = Dominators::new(&cfg);
            loops = Loops::new(&cfg, &dominators);
        }
        let definitions = Definitions::new(function, &cfg);
        (!loops.is_empty()).then_some(Self { cfg, dominators, loops, definitions })
    }

    pub fn preheader(&self, id: Loop) -> Block {
        self.cfg.predecessors(self.loops.header(id))[0]
    }

    pub fn latch(&self, id: Loop) -> Block {
        self.cfg.predecessors(self.loops.header(id))[1]
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.loops.innermost(block), |&id| self.loops.parent(id))
    }

    /// Whether `value` is defined outside a loop.
    pub fn is_invariant(&self, id: Loop, value: Value) -> bool {
        self.definitions.block(value).is_none_or(|block| !self.loops.contains(id, block))
    }

    /// The edges that leave a loop.
    pub fn exits(&self, function: &Function, id: Loop) -> Vec<(Block, Block)> {
        let edges = self.loops.blocks(id).iter().flat_map(|&source| {
            function.blocks[source].terminator.successors().into_iter().map(move |to| (source, to))
        });
        edges.filter(|&(_, target)| !self.loops.contains(id, target)).collect()
    }

    /// Sums `weight` over the instructions of each loop, those of nested loops included.
    pub fn totals(
        &self,
        function: &Function,
        weight: impl Fn(&Op) -> usize,
    ) -> SecondaryMap<Loop, usize> {
        let mut totals = SecondaryMap::new();
        for block in self.cfg.order().chunks(1) {
            if let Some(id) = self.loops.innermost(block[0]) {
                let weights = instructions(function, block).map(|value| weight(function.op(value)));
                totals[id] += weights.sum::<usize>();
            }
        }
        for id in self.loops.iter() {
            if let Some(parent) = self.loops.parent(id) {
                totals[parent] += totals[id];
            }
        }
        totals
    }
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
