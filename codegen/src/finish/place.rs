//! Decides where pure instructions run: outside the loops that they do not depend on, and in cold
//! code if only that needs them. Most of what it moves is the scalar work of the loops over packets
//! and the splats that feed vector code.

use cranecl_ir::analysis::Graph;
use cranecl_ir::edit::{incoming, instructions, rewrite_block};
use cranecl_ir::{Block, Effect, Function, Op, PacketOp, Spread, Type, Unit, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{ramps, takes_lanes};
use crate::target::Machine;

pub(super) fn place(function: &mut Function, graph: &mut Graph, machine: Machine) {
    broadcast_loads(function, graph, machine);
    add_splats(function, graph, machine);
    graph.definitions = cranecl_ir::analysis::Definitions::new(function, &graph.cfg);
    sink(function, graph);
    hoist(function, graph);
}

/// Loads straight into all lanes what no scalar instruction needs.
fn broadcast_loads(function: &mut Function, graph: &Graph, machine: Machine) {
    // The lanes that every user wants; 1 if they differ, as the steps of a reduction do.
    let mut wanted = SecondaryMap::<Value, Option<u8>>::new();
    let mut want = |value: Value, lanes: u8| {
        wanted[value] = Some(if wanted[value].is_none_or(|it| it == lanes) { lanes } else { 1 })
    };
    for value in instructions(function, &graph.cfg) {
        let (data, mut index) = (&function.values[value], 0);
        data.op.for_each_operand(|operand| {
            want(operand, if takes_lanes(&data.op, index, machine) { data.lanes } else { 1 });
            index += 1;
        });
    }
    for &block in graph.cfg.order() {
        function.blocks[block].terminator.operands().iter().for_each(|&operand| want(operand, 1));
    }
    for (value, data) in function.values.iter_mut() {
        if let (&Op::Load(access, address), Some(lanes @ 2..)) = (&data.op, wanted[value])
            && access.cell.bytes() >= 4
        {
            data.op = Op::Packet(
                PacketOp::Load(Unit::Cell(access.cell), Spread::Strided(0)),
                vec![address],
            );
            data.lanes = lanes;
        }
    }
}

fn add_splats(function: &mut Function, graph: &Graph, machine: Machine) {
    for &block in graph.cfg.order() {
        rewrite_block(function, block, |builder, value| {
            let lanes = builder.function.values[value].lanes;
            if lanes > 1 {
                let mut op = std::mem::replace(&mut builder.function.values[value].op, Op::Fence);
                let takes: [bool; 6] =
                    std::array::from_fn(|index| takes_lanes(&op, index, machine));
                let mut takes = takes.into_iter();
                op.map_operands(|operand| {
                    let data = &builder.function.values[operand];
                    let is_scalar = data.lanes == 1 && !matches!(data.op, Op::Const(_));
                    match takes.next() == Some(true) && is_scalar {
                        true => builder.packet(PacketOp::Splat, &[operand], data.ty, lanes),
                        false => operand,
                    }
                });
                builder.function.values[value].op = op;
            }
            true
        });
    }
}

/// Drops what nothing uses, and moves into cold code what only that uses. A guard's mask moves
/// behind the guard.
fn sink(function: &mut Function, graph: &mut Graph) {
    // The deepest block that dominates every use.
    let mut needed = SecondaryMap::<Value, Option<Block>>::new();
    let need = |needed: &mut SecondaryMap<Value, Option<Block>>, value: Value, block: Block| {
        needed[value] =
            Some(needed[value].map_or(block, |other| graph.dominators.common(other, block)));
    };
    for &block in graph.cfg.order() {
        for &(from, value) in function.phis(block).iter().flat_map(|&phi| incoming(function, phi)) {
            need(&mut needed, value, from);
        }
        function.blocks[block]
            .terminator
            .operands()
            .iter()
            .for_each(|&v| need(&mut needed, v, block));
    }
    let mut sunk = SecondaryMap::<Block, Vec<Value>>::new();
    for &block in graph.cfg.order().iter().rev() {
        let mut values = std::mem::take(&mut function.blocks[block].values);
        values.reverse();
        values.retain(|&value| {
            let op = function.op(value);
            let mut home = block;
            if op.effect() == Effect::Pure {
                let Some(latest) = needed[value] else { return false };
                let is_guarded = latest != block
                    && graph.loops.innermost(latest) == graph.loops.innermost(block)
                    && ramps::is_ramp_or_test(function, value);
                if is_guarded || (function.blocks[latest].cold && !function.blocks[block].cold) {
                    home = latest;
                    sunk[home].push(value);
                    graph.definitions.set(value, home);
                }
            }
            if !matches!(op, Op::Phi(_)) {
                op.for_each_operand(|operand| need(&mut needed, operand, home));
            }
            home == block
        });
        values.reverse();
        function.blocks[block].values = values;
    }
    for (block, values) in sunk.iter_mut().filter(|(_, values)| !values.is_empty()) {
        let start = function.phis(block).len();
        function.blocks[block].values.splice(start..start, values.drain(..).rev());
    }
}

/// Moves invariant instructions out of loops, and merges those that then meet.
fn hoist(function: &mut Function, graph: &mut Graph) {
    let mut known: FxHashMap<(Op, Type, u8), Value> = FxHashMap::default();
    let mut merged = SecondaryMap::<Value, Option<Value>>::new();
    for &block in graph.cfg.order() {
        let is_cold = function.blocks[block].cold;
        for value in std::mem::take(&mut function.blocks[block].values) {
            let data = &mut function.values[value];
            data.op.map_operands(|operand| merged[operand].unwrap_or(operand));
            // A constant is loaded again wherever it is used.
            let is_constant =
                matches!(data.op, Op::Packet(PacketOp::Steps(_) | PacketOp::Frame, _));
            let mut home = block;
            if data.op.effect() == Effect::Pure {
                if is_constant {
                    home = Function::ENTRY;
                }
                while let Some(id) = graph.loops.innermost(home).filter(|_| !is_cold) {
                    let mut is_invariant = true;
                    data.op.for_each_operand(|operand| {
                        let defining = graph.definitions.block(operand);
                        is_invariant &=
                            defining.is_none_or(|defining| !graph.loops.contains(id, defining));
                    });
                    match graph.dominators.parent(graph.loops.header(id)) {
                        Some(before) if is_invariant => home = before,
                        _ => break,
                    }
                }
                // Cold code makes its own copy, which frees a register in the code around it.
                let key = (data.op.clone(), data.ty, data.lanes);
                let is_at_hand = |&&earlier: &&Value| {
                    graph.definitions.block(earlier).is_some_and(|at| {
                        graph.dominators.dominates(at, home)
                            && (is_constant || !is_cold || at == home)
                    })
                };
                if let Some(&earlier) = known.get(&key).filter(is_at_hand) {
                    merged[value] = Some(earlier);
                    continue;
                }
                if !is_cold || !known.contains_key(&key) {
                    known.insert(key, value);
                }
            }
            graph.definitions.set(value, home);
            function.blocks[home].values.push(value);
        }
    }
    let merge = |operand| merged[operand].unwrap_or(operand);
    for &block in graph.cfg.order() {
        function.blocks[block].terminator.map_operands(merge);
        for phi in function.phis(block).to_vec() {
            function.values[phi].op.map_operands(merge);
        }
    }
}
