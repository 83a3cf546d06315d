//! Copies a loop's trips in front of it. The original blocks stay as the last, partial trip, so
//! the code after a loop with one exit needs no change.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::trip_count::CountedExit;
use crate::analysis::{Graph, Loop};
use crate::edit::{edit_phis, incoming_from, redirect};
use crate::{
    Access, Block, Builder, Cell, Condition, ConvertOp, Function, Op, Space, Terminator, Type,
    Value,
};

/// Unrolls a loop. The caller prunes the phis.
pub(super) fn unroll(function: &mut Function, graph: &Graph, id: Loop, exit: &CountedExit) {
    let (header, latch) = (graph.loops.header(id), graph.latch(id));
    let blocks = graph.loops.blocks(id);
    let phis = function.phis(header).to_vec();
    let inputs = |function: &Function, source| -> Vec<Value> {
        phis.iter().map(|&phi| incoming_from(function, phi, source)).collect()
    };
    let (mut source, mut current) = (graph.preheader(id), inputs(function, graph.preheader(id)));
    let nexts = inputs(function, latch);
    let mut outputs = Vec::new();
    for (from, to) in graph.exits(function, id) {
        if !(exit.is_exact && from == exit.block) {
            let output = |&phi| (phi, from, incoming_from(function, phi, from));
            outputs.extend(function.phis(to).iter().map(output));
        }
    }

    let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
    for _ in 0..exit.trips {
        copies.extend(phis.iter().copied().zip(current));
        let new_blocks: Vec<Block> = blocks.iter().map(|_| function.add_block()).collect();
        let copy_of = |block| match graph.loops.contains(id, block) {
            true => new_blocks[graph.loops.place(block) - graph.loops.place(header)],
            false => block,
        };
        for (&block, &new_block) in blocks.iter().zip(&new_blocks) {
            let mut data = function.blocks[block].clone();
            data.values.drain(..if block == header { phis.len() } else { 0 });
            for value in &mut data.values {
                let copy = function.values.push(function.values[*value].clone());
                copies.insert(std::mem::replace(value, copy), copy);
            }
            if exit.is_exact && block == exit.block {
                data.terminator = Terminator::Jump(exit.stay);
            }
            data.terminator.map_successors(|to| if to == header { to } else { copy_of(to) });
            function.blocks[new_block] = data;
        }
        let copied = |value| copies.get(&value).copied().unwrap_or(value);
        for &block in &new_blocks {
            let data = &mut function.blocks[block];
            data.values.iter().for_each(|&value| function.values[value].op.map_operands(copied));
            data.terminator.map_operands(copied);
            edit_phis(function, block, |_, incoming| {
                incoming.iter_mut().for_each(|edge| edge.0 = copy_of(edge.0));
            });
        }
        for &(phi, from, output) in &outputs {
            Builder::new(function, from).add_incoming(phi, copy_of(from), copied(output));
        }
        redirect(function, source, header, copy_of(header));
        (source, current) = (copy_of(latch), nexts.iter().map(|&next| copied(next)).collect());
    }
    for (&phi, input) in phis.iter().zip(current) {
        function.values[phi].op = Op::Phi(vec![(source, input)]);
    }
    function.blocks[exit.block].terminator = Terminator::Jump(exit.leave);
}

/// Passes the values that are used after some loops through new slots. When such a loop has
/// several exits, its copies reach those uses with different values, and promotion adds the phis.
pub(super) fn demote_results(function: &mut Function, graph: &Graph, ids: &[Loop]) {
    let mut owners: SecondaryMap<Block, Option<Loop>> = SecondaryMap::new();
    for &id in ids {
        graph.loops.blocks(id).iter().for_each(|&block| owners[block] = Some(id));
    }
    let mut slots: FxHashMap<Value, Value> = FxHashMap::default();
    let mut reload = |function: &mut Function, value: Value, block: Block| {
        let owner = graph.definitions.block(value).and_then(|home| owners[home]);
        if owner.is_none() || owner == owners[block] {
            return value;
        }
        let mut builder = Builder { position: function.values[value].position, function, block };
        let slot = *slots.entry(value).or_insert_with(|| builder.slot("", 8, 8));
        let loaded = builder.load(access_for(builder.ty(value)), slot);
        if builder.ty(value) != Type::Bool {
            return loaded;
        }
        let zero = builder.int(Type::I32, 0);
        builder.compare(Condition::Ne, loaded, zero)
    };
    for &block in graph.cfg.order() {
        for value in std::mem::take(&mut function.blocks[block].values) {
            if !matches!(function.op(value), Op::Phi(_)) {
                let mut op = function.op(value).clone();
                op.map_operands(|operand| reload(function, operand, block));
                function.values[value].op = op;
            }
            function.blocks[block].values.push(value);
        }
        let mut terminator = function.blocks[block].terminator.clone();
        terminator.map_operands(|operand| reload(function, operand, block));
        function.blocks[block].terminator = terminator;
    }
    for &block in graph.cfg.order() {
        for phi in function.phis(block).to_vec() {
            let mut op = function.op(phi).clone();
            if let Op::Phi(incoming) = &mut op {
                incoming.iter_mut().for_each(|edge| edge.1 = reload(function, edge.1, edge.0));
            }
            function.values[phi].op = op;
        }
    }
    for &block in ids.iter().flat_map(|&id| graph.loops.blocks(id)) {
        for value in function.blocks[block].values.clone() {
            let Some(&slot) = slots.get(&value) else { continue };
            let position = function.values[value].position;
            let mut builder = Builder { function, block, position };
            let stored = match builder.ty(value) {
                Type::Bool => builder.convert(ConvertOp::ZeroExtend, value, Type::I32),
                _ => value,
            };
            builder.store(access_for(builder.ty(value)), slot, stored);
        }
    }
}

fn access_for(ty: Type) -> Access {
    Access::new(if ty == Type::Bool { Cell::I32 } else { Cell::of(ty) }, Space::Private)
}
