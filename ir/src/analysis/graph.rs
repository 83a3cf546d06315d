//! The control-flow analyses that are usually wanted together.

use super::{Cfg, Definitions, Dominators, Loop, Loops};
use crate::{Block, Function, Value};

/// The control-flow analyses of one function.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each field is the analysis of its name")]
pub struct Graph {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub definitions: Definitions,
}

impl Graph {
    /// Analyses `function`.
    pub fn new(function: &Function) -> Self {
        Self::with_cfg(function, Cfg::new(function))
    }

    /// Analyses `function`, whose `cfg` is at hand.
    pub fn with_cfg(function: &Function, cfg: Cfg) -> Self {
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let definitions = Definitions::new(function, &cfg);
        Self { cfg, dominators, loops, definitions }
    }

    /// The block that leads into a loop which has one entry edge and one latch.
    pub fn preheader(&self, id: Loop) -> Block {
        self.cfg.predecessors(self.loops.header(id))[0]
    }

    /// The block that leads back in a loop which has one entry edge and one latch.
    pub fn latch(&self, id: Loop) -> Block {
        self.cfg.predecessors(self.loops.header(id))[1]
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        self.loops.around(block)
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
}
