//! The order in which a packet visits blocks when its lanes disagree.
//!
//! It is topological, and each loop and each dominator subtree is contiguous. So always running the
//! first block that some lane waits at brings the lanes together again as early as can be, and a
//! definition that dominated its uses still does.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Graph, Groups};
use crate::{Block, Function};

/// A linear order of the reachable blocks.
#[derive(Default)]
pub struct Order {
    /// The blocks, in order.
    pub blocks: Vec<Block>,
    /// The index of each in [`Self::blocks`].
    pub places: SecondaryMap<Block, usize>,
    /// Each block's immediate dominator, or the header of the loop around that dominator which the
    /// block lies outside of. `true` marks the second kind.
    pub parents: SecondaryMap<Block, Option<(Block, bool)>>,
}

impl Order {
    pub(super) fn new(function: &Function, graph: &Graph) -> Self {
        let loops = &graph.loops;
        let mut order = Self::default();
        let mut edges = [Vec::new(), Vec::new()];
        for &block in graph.cfg.order() {
            let Some(dominator) = graph.dominators.parent(block) else { continue };
            let left = graph.around(dominator).take_while(|&id| !loops.contains(id, block)).last();
            let parent = left.map_or(dominator, |id| loops.header(id));
            order.parents[block] = Some((parent, left.is_some()));
            edges[usize::from(left.is_some())].push((parent, block));
        }
        let [inside, after] = edges.map(|edges| Groups::new(function.blocks.len(), &edges));
        let mut stack = vec![Function::ENTRY];
        while let Some(block) = stack.pop() {
            order.places[block] = order.blocks.len();
            order.blocks.push(block);
            stack.extend(inside[block].iter().chain(&after[block]).rev());
        }
        order
    }
}
