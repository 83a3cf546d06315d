//! Makes a kernel fit to run in [turns](cranecl_ir::turns), when its sub-groups cannot be packets.
//!
//! Wherever a work-item may have to wait, it writes the reason to the frame and reaches a barrier.
//! So each pause ends a region, and `run::turns` decides who goes on.

use cranecl_ir::analysis::Graph;
use cranecl_ir::edit::{instructions, rename_predecessor, rewrite_block};
use cranecl_ir::turns::{Pause, Place, cycle_ends};
use cranecl_ir::{
    Access, BinaryOp, Block, Builder, Cell, Condition, ConvertOp, FaultKind, Function, Op, Space,
    SubGroupOp, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use super::waiting::{Callees, watches_memory};
use crate::frame::header;
use crate::tables::{Site, SiteIndex, Tables};

/// A loop that may be waiting yields once in this many iterations.
const LAPS_PER_TURN: i64 = 64;

/// `kernel` with its pauses; none if barriers would be the only ones.
pub(crate) fn add_pauses(
    kernel: &Function,
    callees: &Callees,
    tables: &mut Tables,
) -> Option<Function> {
    let graph = Graph::new(kernel);
    let meets = |value| matches!(kernel.op(value), Op::SubGroup(..));
    let watches = |value| watches_memory(kernel.op(value), callees);
    let cycles = |holds: &dyn Fn(Value) -> bool| {
        FxHashMap::from_iter(cycle_ends(kernel, &graph.loops, holds))
    };
    let (meeting, waiting) = (cycles(&meets), cycles(&watches));
    if waiting.is_empty() && !instructions(kernel, &graph.cfg).any(meets) {
        return None;
    }
    let mut function = kernel.clone();
    let mut results = FxHashMap::default();
    for (place, &block) in graph.loops.order().iter().enumerate() {
        let mut index = 0;
        rewrite_block(&mut function, block, |builder, value| {
            index += 1;
            match *kernel.op(value) {
                Op::Barrier => {
                    let site = tables.site(Site {
                        kind: FaultKind::DivergentBarrier,
                        position: builder.position,
                        bytes: 0,
                        is_write: false,
                        index: SiteIndex::None,
                    });
                    pause(builder, Pause::Barrier((site as usize, 0)), tables);
                }
                Op::SubGroup(op, ref operands) => {
                    let (place, ty) = ((place, index), kernel.ty(value));
                    results.insert(value, meet(builder, place, op, operands, ty, tables));
                }
                _ => return true,
            }
            false
        });
        for target in kernel.blocks[block].terminator.successors() {
            if graph.loops.place(target) > place {
                continue;
            }
            if let Some(&end) = meeting.get(&target) {
                let mut builder = on_edge(&mut function, block, target);
                meet(&mut builder, end, SubGroupOp::Barrier, &[], Type::Void, tables);
            } else if waiting.contains_key(&target) {
                yield_now_and_then(&mut function, block, target);
            }
        }
    }
    let swap = |value| results.get(&value).copied().flatten().unwrap_or(value);
    function.values.values_mut().for_each(|data| data.op.map_operands(swap));
    function.blocks.values_mut().for_each(|block| block.terminator.map_operands(swap));
    Some(function)
}

/// Pauses with `operands` in the frame, and gives the result that is there afterwards.
fn meet(
    builder: &mut Builder<'_>,
    place: Place,
    op: SubGroupOp,
    operands: &[Value],
    ty: Type,
    tables: &mut Tables,
) -> Option<Value> {
    for (index, &operand) in operands.iter().enumerate() {
        let mut bits = operand;
        if builder.ty(bits).is_float() {
            bits = builder.bitcast(bits, builder.ty(bits).as_int());
        }
        if builder.ty(bits) != Type::I64 {
            bits = builder.convert(ConvertOp::ZeroExtend, bits, Type::I64);
        }
        write(builder, header!(exchange[index]), bits);
    }
    pause(builder, Pause::Meeting(place, op, ty, [0; 2]), tables);
    (ty != Type::Void).then(|| read(builder, header!(exchange), ty))
}

fn pause(builder: &mut Builder<'_>, pause: Pause<Place>, tables: &mut Tables) {
    tables.pauses.push(pause);
    let number = builder.int(Type::I64, tables.pauses.len() as i64);
    write(builder, header!(pause), number);
    builder.push(Op::Barrier, Type::Void);
}

fn yield_now_and_then(function: &mut Function, from: Block, to: Block) {
    let last = on_edge(function, from, to).block;
    let yielding = function.add_block();
    let mut builder = on_edge(function, from, last);
    let laps = read(&mut builder, header!(laps), Type::I64);
    let laps = builder.binary_constant(BinaryOp::Add, laps, 1);
    write(&mut builder, header!(laps), laps);
    let limit = builder.int(Type::I64, LAPS_PER_TURN);
    let goes_on = builder.compare(Condition::ULt, laps, limit);
    builder.branch(goes_on, last, yielding);
    builder.block = yielding;
    builder.push(Op::Barrier, Type::Void);
    builder.jump(last);
}

/// A cursor in a new block on an edge.
fn on_edge(function: &mut Function, from: Block, to: Block) -> Builder<'_> {
    let (middle, position) = (function.add_block(), function.blocks[from].position);
    function.blocks[from].terminator.map_successors(|next| if next == to { middle } else { next });
    rename_predecessor(function, to, from, middle);
    let mut builder = Builder { function, block: middle, position };
    builder.terminate(Terminator::Jump(to));
    builder
}

fn read(builder: &mut Builder<'_>, offset: u32, ty: Type) -> Value {
    let address = builder.frame_address(offset.into());
    builder.load(Access { cell: Cell::of(ty), space: Space::Private, volatile: true }, address)
}

fn write(builder: &mut Builder<'_>, offset: u32, word: Value) {
    let address = builder.frame_address(offset.into());
    builder.store(Access { cell: Cell::I64, space: Space::Private, volatile: true }, address, word);
}
