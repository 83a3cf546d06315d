//! The dominator tree, by the semi-NCA algorithm.
//!
//! Each node also has a skew-binary jump pointer, so that any climb takes logarithmic time: a
//! chain of 100,000 early exits to one label is as cheap as any other shape.

use cranelift_entity::EntityRef;

use super::{Cfg, Groups};
use crate::{Block, Function};

/// Which blocks lie on every path to which. Every block given must be reachable.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    children: Groups<Block, Block>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Block,
    jump: Block,
    depth: u32,
    /// The subtree is `preorder[start..start + size]`.
    start: u32,
    size: u32,
}

impl Dominators {
    /// Builds the tree.
    pub fn new(cfg: &Cfg) -> Self {
        let root =
            Node { parent: Function::ENTRY, jump: Function::ENTRY, depth: 0, start: 0, size: 1 };
        let mut nodes = vec![root; cfg.arena_size()];
        let mut numbers = vec![0; cfg.arena_size()];
        for (number, &(block, _)) in (0..).zip(&cfg.search_tree) {
            numbers[block.index()] = number;
        }
        let semidominators = semidominators(cfg, &numbers);
        for (&(block, parent), &semi) in cfg.search_tree.iter().zip(&semidominators).skip(1) {
            let from = cfg.search_tree[parent as usize].0;
            let parent = climb(&nodes, from, |ancestor| numbers[ancestor.index()] <= semi);
            let above = nodes[parent.index()];
            let far = nodes[above.jump.index()];
            let is_even = above.depth - far.depth == far.depth - nodes[far.jump.index()].depth;
            let jump = if is_even { far.jump } else { parent };
            nodes[block.index()] = Node { parent, jump, depth: above.depth + 1, ..root };
        }

        let edges: Vec<_> =
            cfg.order()[1..].iter().map(|&block| (nodes[block.index()].parent, block)).collect();
        for &(parent, block) in edges.iter().rev() {
            nodes[parent.index()].size += nodes[block.index()].size;
        }
        let children = Groups::new(nodes.len(), &edges);
        let mut preorder = cfg.order().to_vec();
        for &block in cfg.order() {
            let mut next = nodes[block.index()].start + 1;
            for &child in &children[block] {
                preorder[next as usize] = child;
                nodes[child.index()].start = next;
                next += nodes[child.index()].size;
            }
        }
        Self { nodes, children, preorder }
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let above = &self.nodes[dominator.index()];
        self.nodes[block.index()].start.wrapping_sub(above.start) < above.size
    }

    /// The immediate dominator; none for the entry.
    pub fn parent(&self, block: Block) -> Option<Block> {
        (block != Function::ENTRY).then(|| self.nodes[block.index()].parent)
    }

    /// The blocks whose immediate dominator is `block`, in reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block]
    }

    /// The number of blocks that strictly dominate `block`.
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block.index()].depth
    }

    /// The deepest block that dominates both.
    pub fn common(&self, a: Block, b: Block) -> Block {
        climb(&self.nodes, a, |ancestor| self.dominates(ancestor, b))
    }

    /// Every block, each followed by those that it dominates. If the graph is reducible, only a
    /// loop's back edges lead backward in this order.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The blocks that `block` dominates, itself first.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let Node { start, size, .. } = self.nodes[block.index()];
        &self.preorder[start as usize..][..size as usize]
    }
}

/// The nearest of `block` and its ancestors that is `wanted`. All above that one must be, too.
fn climb(nodes: &[Node], mut block: Block, wanted: impl Fn(Block) -> bool) -> Block {
    while !wanted(block) {
        let node = &nodes[block.index()];
        block = if wanted(node.jump) { node.parent } else { node.jump };
    }
    block
}

/// Each block's semidominator, with blocks named by their `numbers` in the search tree.
fn semidominators(cfg: &Cfg, numbers: &[u32]) -> Vec<u32> {
    let count = cfg.search_tree.len() as u32;
    let mut semis: Vec<u32> = (0..count).collect();
    // A forest over the finished blocks, with the least semidominator on each compressed path.
    let mut ancestors: Vec<u32> = cfg.search_tree.iter().map(|&(_, parent)| parent).collect();
    let mut least = semis.clone();
    let mut path = Vec::new();
    for number in (1..count).rev() {
        let mut semi = number;
        for predecessor in cfg.predecessors(cfg.search_tree[number as usize].0) {
            let start = numbers[predecessor.index()];
            let mut top = start as usize;
            while top as u32 > number && ancestors[top] > number {
                path.push(top);
                top = ancestors[top] as usize;
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestors[below] = ancestors[top];
                top = below;
            }
            semi = semi.min(least[start as usize]);
        }
        semis[number as usize] = semi;
        least[number as usize] = semi;
    }
    semis
}
