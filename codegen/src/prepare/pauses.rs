//! Adds the places at which a work-item lets others run, for code that cannot run in lockstep.
//!
//! A loop that may be waiting for another work-item yields now and then. A kernel whose sub-groups
//! cannot be packets runs in [turns](cranecl_ir::turns): wherever a work-item may have to wait, it
//! writes the reason to the frame and ends its region, and `run::turns` decides who goes on.

use cranecl_ir::analysis::{CallGraph, Does, Graph};
use cranecl_ir::edit::{instructions, rename_predecessor, rewrite_block};
use cranecl_ir::turns::{Pause, Place, cycle_ends};
use cranecl_ir::{
    BinaryOp, Block, Builder, Cell, Condition, ConvertOp, Function, Op, PacketOp, SubGroupOp,
    Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::frame::{header, own_memory};
use crate::tables::{Site, Tables};

/// A loop that may be waiting yields once in this many iterations, a power of two.
const LAPS_PER_TURN: i64 = 64;

/// `kernel` with a yield in each cycle that reads what another work-item may be changing.
pub(crate) fn add_yields(kernel: &Function, calls: &CallGraph) -> Function {
    let (graph, mut function) = (Graph::new(kernel), kernel.clone());
    let watches = |value| calls.does(kernel.op(value)).contains(Does::WATCH);
    for (start, _) in cycle_ends(kernel, &graph.loops, watches) {
        let place = graph.loops.place(start);
        for &from in graph.cfg.predecessors(start) {
            if graph.loops.place(from) >= place {
                yield_now_and_then(&mut function, from, start);
            }
        }
    }
    function
}

/// `kernel` with its pauses; none if barriers would be the only ones.
pub(crate) fn add_pauses(
    kernel: &Function,
    calls: &CallGraph,
    tables: &mut Tables,
) -> Option<Function> {
    let graph = Graph::new(kernel);
    let is_convergent = |value| matches!(kernel.op(value), Op::SubGroup(..));
    let watches = |value| calls.does(kernel.op(value)).contains(Does::WATCH);
    let cycles = |holds: &dyn Fn(Value) -> bool| {
        FxHashMap::from_iter(cycle_ends(kernel, &graph.loops, holds))
    };
    let (collective, waiting) = (cycles(&is_convergent), cycles(&watches));
    if waiting.is_empty() && !instructions(kernel, &graph.cfg).any(is_convergent) {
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
                    let site = tables.site(Site::at(kernel, builder.position));
                    pause(builder, Pause::Barrier((site as usize, 0)), tables);
                }
                Op::SubGroup(op, ref operands) => {
                    let (place, ty) = ((place, index), kernel.ty(value));
                    results
                        .insert(value, hold_collective(builder, place, op, operands, ty, tables));
                }
                _ => return true,
            }
            false
        });
        for target in kernel.blocks[block].terminator.successors() {
            if graph.loops.place(target) > place {
                continue;
            }
            if let Some(&end) = collective.get(&target) {
                let mut builder = on_edge(&mut function, block, target);
                hold_collective(&mut builder, end, SubGroupOp::Barrier, &[], Type::Void, tables);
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
fn hold_collective(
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
    pause(builder, Pause::Collective(place, op, ty, [0; 2]), tables);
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
    let (phase, zero) = (
        builder.binary_constant(BinaryOp::And, laps, LAPS_PER_TURN - 1),
        builder.int(Type::I64, 0),
    );
    let goes_on = builder.compare(Condition::Ne, phase, zero);
    builder.branch(goes_on, last, yielding);
    builder.block = yielding;
    builder.packet(PacketOp::Yield, &[], Type::Void, 1);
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
    builder.load(own_memory(Cell::of(ty)), address)
}

fn write(builder: &mut Builder<'_>, offset: u32, word: Value) {
    let address = builder.frame_address(offset.into());
    builder.store(own_memory(Cell::I64), address, word);
}
