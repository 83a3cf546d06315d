//! Finds the blocks where a variable needs a phi: the iterated dominance frontier of its stores.
//!
//! Frontiers are never listed, as together they can be quadratic. The edges that leave a subtree of
//! the dominator tree are found by a range search, and the search stops at the edge of the
//! subtree in which the variable is used, so a temporary costs the same however deep it lies.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Cfg, Dominators};
use crate::{Block, Function};

/// How many blocks are searched, besides a few for each use, to show that a variable is local.
const LIVENESS_BUDGET: usize = 64;

/// What one block does with one variable.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub block: Block,
    /// Whether it needs the value that the variable had on entry.
    pub reads_first: bool,
    pub writes: bool,
}

pub(super) struct Placement<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    /// The targets of the edges into joins, by the preorder of their sources.
    targets: Vec<Block>,
    /// The range of `targets` for the edges that start in each block's subtree.
    ranges: SecondaryMap<Block, (usize, usize)>,
    /// A segment tree of minima. An edge's key is the least depth of a block whose frontier has its
    /// target because of this edge, and of no earlier one.
    keys: Vec<u32>,
    /// The number of the search that last marked each block.
    marks: SecondaryMap<Block, u32>,
    search: u32,
}

impl<'a> Placement<'a> {
    pub fn new(function: &Function, cfg: &'a Cfg, dominators: &'a Dominators) -> Self {
        let mut previous_source: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        let (mut targets, mut leaves) = (Vec::new(), Vec::new());
        let mut starts = Vec::with_capacity(cfg.order().len() + 1);
        for &source in dominators.preorder() {
            starts.push(targets.len());
            for target in function.blocks[source].terminator.successors() {
                if cfg.predecessors(target).len() > 1 {
                    let shared = previous_source[target]
                        .replace(source)
                        .map_or(0, |other| dominators.depth(dominators.common(source, other)) + 1);
                    targets.push(target);
                    leaves.push(dominators.depth(target).max(shared));
                }
            }
        }
        starts.push(targets.len());
        let mut ranges = SecondaryMap::new();
        for (place, &block) in dominators.preorder().iter().enumerate() {
            ranges[block] = (starts[place], starts[place + dominators.subtree(block).len()]);
        }
        let mut keys = [&leaves[..], &leaves[..]].concat();
        for node in (1..leaves.len()).rev() {
            keys[node] = keys[2 * node].min(keys[2 * node + 1]);
        }
        Self { cfg, dominators, targets, ranges, keys, marks: SecondaryMap::new(), search: 0 }
    }

    /// Gives `add_phi` each block that needs a phi, until it refuses one, and says whether it took
    /// all. `usages` are in the dominator tree's preorder.
    pub fn place(&mut self, usages: &[Usage], mut add_phi: impl FnMut(Block) -> bool) -> bool {
        let (Some(first), Some(last)) = (usages.first(), usages.last()) else { return true };
        if !usages.iter().any(|usage| usage.reads_first) {
            return true;
        }
        let scope = self.dominators.common(first.block, last.block);
        let is_local = if first.block == scope && first.writes {
            !first.reads_first
        } else {
            self.is_written_before_use(usages, scope)
        };
        let min_depth = if is_local { self.dominators.depth(scope) + 1 } else { 0 };

        self.search += 1;
        let stores = usages.iter().filter(|usage| usage.writes).map(|usage| usage.block);
        let mut pending: Vec<Block> = stores.collect();
        let mut nodes = Vec::new();
        while let Some(block) = pending.pop() {
            let depth = self.dominators.depth(block);
            if depth >= min_depth {
                self.cover(self.ranges[block], &mut nodes);
            }
            while let Some(node) = nodes.pop() {
                match node.checked_sub(self.targets.len()) {
                    _ if self.keys[node] > depth => {}
                    None => nodes.extend([2 * node, 2 * node + 1]),
                    Some(edge) => {
                        let join = self.targets[edge];
                        if self.dominators.depth(join) >= min_depth && self.mark(join) {
                            if !add_phi(join) {
                                return false;
                            }
                            pending.push(join);
                        }
                    }
                }
            }
        }
        true
    }

    /// Whether `block` is new to this search.
    fn mark(&mut self, block: Block) -> bool {
        std::mem::replace(&mut self.marks[block], self.search) != self.search
    }

    /// Adds the nodes of the segment tree that make up a range of edges.
    fn cover(&self, (start, end): (usize, usize), nodes: &mut Vec<usize>) {
        let (mut low, mut high) = (start + self.targets.len(), end + self.targets.len());
        while low < high {
            nodes.extend((low % 2 == 1).then_some(low));
            nodes.extend((high % 2 == 1).then_some(high - 1));
            (low, high) = (low.div_ceil(2), high / 2);
        }
    }

    /// Whether a short search shows that every path from `scope` to a read passes a write.
    fn is_written_before_use(&mut self, usages: &[Usage], scope: Block) -> bool {
        self.search += 1;
        for usage in usages {
            self.mark(usage.block);
        }
        let reads = usages.iter().filter(|usage| usage.reads_first).map(|usage| usage.block);
        let mut pending: Vec<Block> = reads.collect();
        let mut budget = LIVENESS_BUDGET + 8 * usages.len();
        let cfg = self.cfg;
        while let Some(block) = pending.pop() {
            let sources = cfg.predecessors(block);
            if block == scope || sources.len() > budget {
                return false;
            }
            budget -= sources.len();
            pending.extend(sources.iter().filter(|&&source| self.mark(source)));
        }
        true
    }
}
