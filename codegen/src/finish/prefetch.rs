//! Fetches ahead for loops whose packets jump far at each iteration, as a column's or a grid-stride
//! loop's do. The processor follows only streams that stay within a page.

use cranecl_ir::analysis::{Axis, Graph, Shape, Shapes, likely_trips};
use cranecl_ir::edit::rewrite_block;
use cranecl_ir::{Function, Op, PacketOp, Spread, Type};

/// A shorter stride is left to the processor.
const FAR: u64 = 2048;
/// How many iterations ahead.
const AHEAD: i64 = 8;
const LINE: usize = 64;
/// Each loop costs an analysis of the whole function.
const MOST_LOOPS: usize = 8;

pub(super) fn prefetch(function: &mut Function, graph: &Graph) {
    let is_hot = |&id: &_| {
        !function.blocks[graph.loops.header(id)].cold
            && likely_trips(function, graph, id).is_none_or(|trips| trips > 2.0 * AHEAD as f64)
    };
    for id in graph.loops.iter().filter(is_hot).take(MOST_LOOPS).collect::<Vec<_>>() {
        let shapes = Shapes::estimate(function, graph, Axis::Iterations(id));
        for &block in
            graph.loops.blocks(id).iter().filter(|&&it| graph.loops.innermost(it) == Some(id))
        {
            rewrite_block(function, block, |builder, value| {
                let data = &builder.function.values[value];
                let (address, size) = match data.op {
                    Op::Packet(
                        PacketOp::Load(unit, Spread::Strided(step))
                        | PacketOp::Store(unit, Spread::Strided(step)),
                        ref operands,
                    ) if step == unit.bytes() as i32 => (operands[0], step as usize),
                    Op::Packet(PacketOp::MaskedLoad | PacketOp::MaskedStore, ref operands) => {
                        (operands[0], 4)
                    }
                    _ => return true,
                };
                if let Shape::Strided(stride) = shapes.of(address)
                    && stride.unsigned_abs() >= FAR
                {
                    for offset in (0..size * usize::from(data.lanes)).step_by(LINE) {
                        let ahead = builder.ptr_offset(
                            address,
                            stride.wrapping_mul(AHEAD).wrapping_add(offset as i64),
                        );
                        builder.packet(PacketOp::Prefetch, &[ahead], Type::Void, 1);
                    }
                }
                true
            });
        }
    }
}
