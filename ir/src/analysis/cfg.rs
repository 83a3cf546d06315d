//! The control-flow graph, and where in it each value is defined.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};

use super::Groups;
use crate::{Block, Function, Value};

const UNREACHED: u32 = u32::MAX;

/// The reachable blocks and the edges between them.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    ranks: Vec<u32>,
    predecessors: Groups<Block, Block>,
    /// The search tree in preorder: each block, with its parent's index in this list.
    pub(super) search_tree: Vec<(Block, u32)>,
}

impl Cfg {
    /// Searches `function` from its entry.
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut ranks = vec![UNREACHED; count];
        let mut order = Vec::with_capacity(count);
        let mut search_tree = Vec::with_capacity(count);
        let successors = |block: Block| function.blocks[block].terminator.successors();

        ranks[Function::ENTRY.index()] = 0;
        search_tree.push((Function::ENTRY, 0));
        let mut stack = Vec::with_capacity(count.min(64));
        stack.push((Function::ENTRY, 0, successors(Function::ENTRY)));
        while let Some((block, number, unvisited)) = stack.last_mut() {
            // The last successor is searched first, so that the first comes first in the end.
            match unvisited.pop() {
                Some(next) if ranks[next.index()] == UNREACHED => {
                    ranks[next.index()] = 0;
                    search_tree.push((next, *number));
                    stack.push((next, search_tree.len() as u32 - 1, successors(next)));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();

        let mut edges = Vec::with_capacity(order.len() * 2);
        for (rank, &block) in (0..).zip(&order) {
            ranks[block.index()] = rank;
            for &successor in &successors(block) {
                edges.push((successor, block));
            }
        }
        Self { order, ranks, predecessors: Groups::new(count, &edges), search_tree }
    }

    /// The reachable blocks in reverse postorder: each comes after the blocks that dominate it.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The index of a reachable block in [`Self::order`].
    pub fn rank(&self, block: Block) -> usize {
        self.ranks[block.index()] as usize
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.ranks.get(block.index()).is_some_and(|&rank| rank != UNREACHED)
    }

    /// The reachable blocks with an edge to `block`, in reverse postorder.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// Whether an edge leads back to `block`, as one does to a loop's header.
    pub fn is_reentered(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|&last| self.rank(last) >= self.rank(block))
    }

    /// Whether some block can run more than once.
    pub fn has_cycle(&self) -> bool {
        self.order.iter().any(|&block| self.is_reentered(block))
    }

    /// The size of the function's block arena, leftovers included.
    pub(super) fn arena_size(&self) -> usize {
        self.ranks.len()
    }
}

/// The block of each instruction.
#[derive(Clone, Debug)]
pub struct Definitions(SecondaryMap<Value, PackedOption<Block>>);

impl Definitions {
    /// Lists the instructions of the reachable blocks.
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut blocks = SecondaryMap::new();
        blocks.resize(function.values.len());
        for &block in cfg.order() {
            for &value in &function.blocks[block].values {
                blocks[value] = Some(block).into();
            }
        }
        Self(blocks)
    }

    /// The block that lists `value`; none for a leaf or a leftover.
    pub fn block(&self, value: Value) -> Option<Block> {
        self.0[value].expand()
    }

    /// Records that `value` was added to, or moved to, `block`.
    pub fn set(&mut self, value: Value, block: Block) {
        self.0[value] = Some(block).into();
    }
}
