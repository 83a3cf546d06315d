//! The forest of natural loops.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, Keys, PrimaryMap, entity_impl};

use super::{Cfg, Dominators};
use crate::Block;

/// A header, and the blocks that it dominates and that lead back to it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// How loops nest. A cycle with several entries is no loop: see [`Self::is_irreducible`].
#[derive(Clone, Debug)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
    order: Vec<Block>,
    places: Vec<u32>,
    is_irreducible: bool,
}

#[derive(Clone, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    /// Where the loop's blocks lie in [`Loops::order`].
    places: Range<u32>,
}

impl Loops {
    /// Finds the loops.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut forest = Self {
            loops: PrimaryMap::new(),
            innermost: vec![None.into(); cfg.arena_size()],
            order: cfg.order().to_vec(),
            places: vec![u32::MAX; cfg.arena_size()],
            is_irreducible: false,
        };
        let mut outermost = Vec::new();
        let mut pending = Vec::new();
        for &header in cfg.order().iter().rev() {
            for &source in cfg.predecessors(header) {
                if dominators.dominates(header, source) {
                    pending.push(source);
                } else if cfg.rank(source) > cfg.rank(header) {
                    forest.is_irreducible = true;
                }
            }
            if !pending.is_empty() {
                forest.add_loop(cfg, header, &mut pending, &mut outermost);
            }
        }
        forest.lay_out(cfg);
        forest
    }

    /// Walks back from the latches in `pending`, stepping over whole inner loops with the
    /// union-find forest `outermost`. Leaves the number of blocks in `places.end`.
    fn add_loop(
        &mut self,
        cfg: &Cfg,
        header: Block,
        pending: &mut Vec<Block>,
        outermost: &mut Vec<Loop>,
    ) {
        let new = self.loops.push(LoopData { header, parent: None, depth: 1, places: 0..1 });
        outermost.push(new);
        self.innermost[header.index()] = Some(new).into();
        while let Some(block) = pending.pop() {
            let Some(mut inner) = self.innermost(block) else {
                self.innermost[block.index()] = Some(new).into();
                self.loops[new].places.end += 1;
                pending.extend(cfg.predecessors(block));
                continue;
            };
            while outermost[inner.index()] != inner {
                outermost[inner.index()] = outermost[outermost[inner.index()].index()];
                inner = outermost[inner.index()];
            }
            if inner != new {
                outermost[inner.index()] = new;
                self.loops[inner].parent = Some(new);
                self.loops[new].places.end += self.loops[inner].places.end;
                pending.extend(cfg.predecessors(self.loops[inner].header));
            }
        }
    }

    /// Gives each loop a stretch of the order, and fills it.
    fn lay_out(&mut self, cfg: &Cfg) {
        let mut top_cursor = 0;
        let mut take = |loops: &mut PrimaryMap<Loop, LoopData>, owner: Option<Loop>, count| {
            let cursor = owner.map_or(&mut top_cursor, |owner| &mut loops[owner].places.end);
            *cursor += count;
            *cursor - count
        };
        for &block in cfg.order() {
            if let Some(headed) = self.headed_by(block) {
                let LoopData { parent, places, .. } = self.loops[headed].clone();
                let start = take(&mut self.loops, parent, places.end);
                self.loops[headed].places = start..start;
                self.loops[headed].depth = parent.map_or(1, |parent| self.loops[parent].depth + 1);
            }
            let owner = self.innermost(block);
            let place = take(&mut self.loops, owner, 1);
            self.places[block.index()] = place;
            self.order[place as usize] = block;
        }
    }

    /// Every loop, each before the loops around it.
    pub fn iter(&self) -> Keys<Loop> {
        self.loops.keys()
    }

    /// Whether there is no loop.
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Whether some cycle can be entered at more than one block.
    pub fn is_irreducible(&self) -> bool {
        self.is_irreducible
    }

    /// The block through which a loop is entered.
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    /// The loop directly around a loop.
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    /// 1 for an outermost loop, 2 for one directly inside it, and so on.
    pub fn depth(&self, id: Loop) -> u32 {
        self.loops[id].depth
    }

    /// The smallest loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block.index())?.expand()
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(block), |&id| self.parent(id))
    }

    /// The number of loops that hold `block`.
    pub fn block_depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.depth(id))
    }

    /// The loop whose header is `block`.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    /// Whether `block` is in a loop or in one nested in it.
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.places.get(block.index()).is_some_and(|place| self.loops[id].places.contains(place))
    }

    /// A loop's blocks, those of nested loops included, as they lie in [`Self::order`].
    pub fn blocks(&self, id: Loop) -> &[Block] {
        let Range { start, end } = self.loops[id].places;
        &self.order[start as usize..end as usize]
    }

    /// The reachable blocks, with each loop contiguous and its header first. If the graph is
    /// reducible, only back edges lead backward in this order.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The index of a reachable block in [`Self::order`].
    pub fn place(&self, block: Block) -> usize {
        self.places[block.index()] as usize
    }

    /// The blocks of a loop that lead straight back to its header.
    pub fn latches(&self, id: Loop, cfg: &Cfg) -> impl Iterator<Item = Block> {
        let sources = cfg.predecessors(self.header(id)).iter().copied();
        sources.filter(move |&source| self.contains(id, source))
    }

    /// The blocks outside a loop that lead straight to its header.
    pub fn entries(&self, id: Loop, cfg: &Cfg) -> impl Iterator<Item = Block> {
        let sources = cfg.predecessors(self.header(id)).iter().copied();
        sources.filter(move |&source| !self.contains(id, source))
    }
}
