//! Chooses the blocks at which regions start.

use cranecl_ir::analysis::{CallGraph, Cfg, Does, Graph};
use cranecl_ir::edit::{count_uses, split_block};
use cranecl_ir::{Block, Function, Op, PacketOp, Position};
use cranelift_entity::{EntitySet, SecondaryMap};

/// Code after a join is copied into each region that reaches it, up to this many instructions.
const MAX_COPIED_TAIL: usize = 64;

/// The start of a region. Only a jump leads to it.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub block: Block,
    pub position: Position,
    /// Whether the source has a barrier here.
    pub waits: bool,
}

pub(super) fn first_position(function: &Function, block: Block) -> Position {
    let data = &function.blocks[block];
    let mut positions = data.values.iter().map(|&value| function.values[value].position);
    positions.find(|position| position.line != 0).unwrap_or(data.position)
}

/// Replaces each barrier and each yield with a jump, and gives the blocks that follow one.
pub(super) fn cut_at_pauses(kernel: &mut Function) -> Vec<Start> {
    let mut starts = Vec::new();
    for &block in Cfg::new(kernel).order() {
        for index in (0..kernel.blocks[block].values.len()).rev() {
            let value = &kernel.values[kernel.blocks[block].values[index]];
            let (position, waits) = (value.position, value.op == Op::Barrier);
            if waits || matches!(value.op, Op::Packet(PacketOp::Yield, _)) {
                starts.push(Start {
                    block: split_block(kernel, block, index + 1),
                    position,
                    waits,
                });
                kernel.blocks[block].values.pop();
            }
        }
    }
    starts
}

/// The blocks that follow the use of an atomic or volatile read, with no barrier in between.
///
/// Elsewhere, work-items that read one address find the same value, or the kernel has a race. In
/// these blocks they may hold a lock one after another, so a load from a uniform address need not
/// be uniform.
pub(super) fn unsettled(
    kernel: &Function,
    graph: &Graph,
    calls: &CallGraph,
    starts: &[Start],
) -> EntitySet<Block> {
    let (uses, mut found) = (count_uses(kernel, &graph.cfg), EntitySet::new());
    let acquires = |block: &Block| {
        kernel.blocks[*block].values.iter().any(|&value| {
            let op = kernel.op(value);
            calls.does(op).contains(Does::WATCH) && (uses[value] > 0 || matches!(op, Op::Call(..)))
        })
    };
    let mut barriers = EntitySet::new();
    barriers.extend(starts.iter().filter(|it| it.waits).map(|it| it.block));
    let mut pending: Vec<Block> = graph.cfg.order().iter().copied().filter(acquires).collect();
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            let successors = kernel.blocks[block].terminator.successors();
            pending.extend(successors.into_iter().filter(|&next| !barriers.contains(next)));
        }
    }
    found
}

/// Starts a region at each join that several regions reach and much code follows, if it `may_cut`.
pub(super) fn cut_at_shared_joins(
    kernel: &mut Function,
    graph: &Graph,
    may_cut: impl Fn(Block) -> bool,
    starts: &mut Vec<Start>,
) -> bool {
    let mut is_start = SecondaryMap::<Block, bool>::new();
    let mut holds_barrier = SecondaryMap::<Block, bool>::new();
    for &Start { block: start, .. } in starts.iter() {
        is_start[start] = true;
        graph.around(start).for_each(|id| holds_barrier[graph.loops.header(id)] = true);
    }
    let mut tails = SecondaryMap::<Block, usize>::new();
    for &block in graph.cfg.order().iter().rev() {
        let data = &kernel.blocks[block];
        let successors = data.terminator.successors().into_iter().filter(|&next| !is_start[next]);
        tails[block] =
            successors.fold(data.values.len() + 1, |sum, next| sum.saturating_add(tails[next]));
    }
    let mut cuts = Vec::new();
    // The one region that reaches the end of each block; none if there are several.
    let mut owners = SecondaryMap::<Block, Option<Block>>::new();
    for &block in graph.cfg.order() {
        let predecessors = graph.cfg.predecessors(block).iter();
        let forward = predecessors.filter(|&&from| graph.cfg.rank(from) < graph.cfg.rank(block));
        owners[block] = match forward.map(|&from| owners[from]).reduce(|a, b| a.filter(|_| a == b))
        {
            _ if is_start[block] => Some(block),
            _ if holds_barrier[block] => None,
            owner => owner.unwrap_or(Some(block)),
        };
        if owners[block].is_none() && tails[block] > MAX_COPIED_TAIL && may_cut(block) {
            owners[block] = Some(block);
            cuts.push(block);
        }
    }
    for &block in &cuts {
        let start = split_block(kernel, block, kernel.phis(block).len());
        starts.push(Start { block: start, position: first_position(kernel, start), waits: false });
    }
    !cuts.is_empty()
}
