//! Blocks a long loop across packets: the whole group runs a few iterations before any runs more.
//!
//! ```text
//! for (k = 0; k < n; k++)                for (k = 0; k < n; k++) {
//!     sum += a[i][k] * b[k][j];    =>        sum += a[i][k] * b[k][j];
//!                                            if (++laps % block == 0) yield;
//!                                        }
//! ```
//!
//! What one packet has read is then still in the cache for the others. A yield ends a region as a
//! barrier does, so the loop must be one that all work-items of the group go around equally often.

use cranecl_ir::analysis::{Axis, Graph, Inputs, Loop, Shape, Shapes, likely_trips};
use cranecl_ir::edit::split_edge;
use cranecl_ir::{BinaryOp, Builder, Condition, Function, PacketOp, Touch, Type};

use super::canonicalize;

/// A loop with fewer iterations gains nothing.
const FEWEST_TRIPS: f64 = 64.0;
/// Each loop costs an analysis of the whole function, and is copied into two regions.
const MOST_LOOPS: usize = 4;

/// An outermost loop that can be blocked.
pub(crate) struct LongLoop {
    id: Loop,
    /// How often it runs, if that shows.
    pub trips: Option<f64>,
    /// How far its furthest-reaching load moves at each iteration, in bytes.
    pub stride: u64,
}

/// The loops of a kernel without barriers that the whole group runs together, and that read memory
/// as they go.
pub(crate) fn long_loops(kernel: &Function, graph: &Graph) -> Vec<LongLoop> {
    let is_long = |&id: &Loop| {
        graph.loops.depth(id) == 1
            && !kernel.blocks[graph.loops.header(id)].cold
            && likely_trips(kernel, graph, id).is_none_or(|it| it >= FEWEST_TRIPS)
    };
    let loops: Vec<Loop> = graph.loops.iter().filter(is_long).take(MOST_LOOPS).collect();
    if loops.is_empty() || graph.loops.is_irreducible() {
        return Vec::new();
    }
    let inputs = Inputs { axis: Axis::Group, trusts_no_load: true, ..Inputs::default() };
    let in_group = Shapes::new(kernel, graph, inputs);
    let describe = |id: Loop| {
        (in_group.is_full(graph.latch(id)) && !in_group.is_tangled()).then_some(())?;
        let along = Shapes::estimate(kernel, graph, Axis::Iterations(id));
        let values = graph.loops.blocks(id).iter().flat_map(|&it| &kernel.blocks[it].values);
        let loads = values.filter_map(|&it| Touch::of(kernel.op(it))).filter(|it| !it.writes);
        let strides = loads.filter_map(|load| match along.of(load.address) {
            Shape::Strided(stride) => Some(stride.unsigned_abs()),
            Shape::Varying => None,
        });
        let stride = strides.max().filter(|&it| it > 0)?;
        Some(LongLoop { id, trips: likely_trips(kernel, graph, id), stride })
    };
    loops.into_iter().filter_map(describe).collect()
}

/// Makes each long loop yield after every `block` iterations.
pub(super) fn block_loops(kernel: &mut Function, block: u16) {
    let graph = canonicalize(kernel);
    for LongLoop { id, .. } in long_loops(kernel, &graph) {
        let header = graph.loops.header(id);
        let back = split_edge(kernel, graph.latch(id), header);
        let (test, pause) = (split_edge(kernel, graph.latch(id), back), kernel.add_block());
        let position = kernel.blocks[header].position;
        let mut builder = Builder { function: kernel, block: header, position };
        let [zero, whole] = [0, block.into()].map(|it| builder.int(Type::I32, it));
        let left = builder.phi(Type::I32, vec![(graph.preheader(id), whole)]);
        builder.block = test;
        let fewer = builder.binary_constant(BinaryOp::Add, left, -1);
        let goes_on = builder.compare(Condition::Ne, fewer, zero);
        builder.branch(goes_on, back, pause);
        builder.block = pause;
        builder.packet(PacketOp::Yield, &[], Type::Void, 1);
        builder.jump(back);
        builder.block = back;
        let next = builder.phi(Type::I32, vec![(test, fewer), (pause, whole)]);
        builder.add_incoming(left, back, next);
    }
}
