//! Cuts a kernel at its barriers into regions that each run for the whole group.
//!
//! A region is all the code from one barrier to the next ones, and returns the number of the region
//! that follows, or [`FINISHED`]. Invariant: no SSA value leaves its region. Whatever outlives a
//! barrier is recomputed, or saved by the region that defines it and restored by those that use it.

mod cuts;
mod extract;

use cranecl_ir::analysis::{Axis, CallGraph, Graph, Inputs, Shape, Shapes};
use cranecl_ir::{Function, Position, Type};
use cranelift_entity::EntitySet;

use super::canonicalize;
use cuts::{Start, cut_at_pauses, cut_at_shared_joins, first_position, unsettled};

/// The number of the first region, which no other leads to, also means that the kernel has ended.
pub(crate) const FINISHED: usize = 0;

pub(crate) struct Region {
    pub function: Function,
    pub graph: Graph,
    pub position: Position,
    /// The numbers that it may return.
    pub successors: Vec<usize>,
    /// Whether it starts at a barrier of the source.
    pub waits: bool,
    /// Whether it may lead back to itself or to an earlier place in the kernel.
    pub repeats: bool,
    /// A guess at how often it runs for each work-item.
    pub runs: f64,
}

/// A value that outlives a barrier.
pub(crate) struct Saved {
    pub ty: Type,
    /// The best shape that it could be saved in.
    pub shape: Shape,
    /// Whether it is sure to be the same for the whole group, which then needs only one copy.
    pub is_shared: bool,
    pub position: Position,
}

/// A kernel in regions.
pub(crate) struct Split {
    /// Where work-items go their own ways, the regions that wait come after all that do not.
    pub regions: Vec<Region>,
    pub saved: Vec<Saved>,
    /// Whether the work-items of a group might go on to different regions, or only some return.
    pub may_part: bool,
    /// Whether some might go on to one barrier while others go on to another.
    pub may_diverge: bool,
    /// Whether not even a race can make them disagree.
    pub is_certain: bool,
}

/// `are_independent` says that each work-item goes from region to region by itself.
pub(crate) fn split(mut kernel: Function, calls: &CallGraph, are_independent: bool) -> Split {
    let mut starts = cut_at_pauses(&mut kernel);
    let mut graph = canonicalize(&mut kernel);
    let position = first_position(&kernel, Function::ENTRY);
    if starts.is_empty() {
        let (successors, waits, repeats, runs) = (vec![FINISHED], false, false, 1.0);
        let region = Region { function: kernel, graph, position, successors, waits, repeats, runs };
        return Split {
            regions: vec![region],
            saved: Vec::new(),
            may_part: false,
            may_diverge: false,
            is_certain: true,
        };
    }
    let may_agree = !are_independent && !graph.loops.is_irreducible();
    let inputs = Inputs { axis: Axis::Group, ..Inputs::default() };
    let certain =
        may_agree.then(|| Shapes::new(&kernel, &graph, Inputs { trusts_no_load: true, ..inputs }));
    let certain = certain.filter(|shapes| starts.iter().all(|start| shapes.is_full(start.block)));
    let is_certain = certain.is_some();
    let in_group = certain.or_else(|| {
        let unsettled = may_agree.then(|| unsettled(&kernel, &graph, calls, &starts))?;
        Some(Shapes::new(&kernel, &graph, Inputs { unsettled: Some(&unsettled), ..inputs }))
    });
    let is_full = |block| in_group.as_ref().is_some_and(|shapes| shapes.is_full(block));
    let may_part = !starts.iter().all(|start| is_full(start.block));
    let mut leads_on = EntitySet::new();
    let mut pending: Vec<_> =
        starts.iter().flat_map(|it| graph.cfg.predecessors(it.block)).collect();
    while let Some(&block) = pending.pop() {
        if leads_on.insert(block) {
            pending.extend(graph.cfg.predecessors(block));
        }
    }
    let may_diverge = in_group.as_ref().is_none_or(|shapes| {
        let mut others = starts.iter().flat_map(|start| shapes.others(start.block));
        shapes.is_tangled() || others.any(|block| leads_on.contains(block))
    });
    // Unless work-items are independent, a cut acts as a barrier, which the whole group must reach.
    if cut_at_shared_joins(&mut kernel, &graph, |it| are_independent || is_full(it), &mut starts) {
        graph = Graph::new(&kernel);
    }
    starts.push(Start { block: Function::ENTRY, position, waits: false });
    starts.sort_by_key(|start| (are_independent && start.waits, graph.cfg.rank(start.block)));
    let (regions, saved) =
        extract::regions(&kernel, &graph, &starts, in_group.as_ref().filter(|_| is_certain));
    Split { regions, saved, may_part, may_diverge, is_certain }
}
