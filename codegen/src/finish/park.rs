//! Keeps long-lived values in the frame, where a function has far more of them than registers.
//!
//! Register allocation takes time for each value in each block that it lives through. A value that
//! is stored after its definition and loaded before each use lives through none.

use cranecl_ir::analysis::Graph;
use cranecl_ir::edit::{incoming, rewrite_block, size_of};
use cranecl_ir::{Builder, Cell, Function, Op, PacketOp, Spread, Type, Unit, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::frame::{Layout, own_memory};

/// The budget for the sum, over all values, of the blocks that each lives through: a fixed part,
/// and a part for each instruction. The longest-lived values beyond it go to the frame.
const SPARE_SPAN: usize = 50_000;
const SPAN_PER_INSTRUCTION: usize = 16;

pub(super) fn park(function: &mut Function, graph: &Graph, layout: &mut Layout) {
    let (order, rank) = (graph.cfg.order(), |block| graph.cfg.rank(block));
    if order.len() * function.values.len() <= SPARE_SPAN {
        return;
    }
    let mut spans = SecondaryMap::<Value, usize>::new();
    for &block in order {
        let mut note = |value: Value, user| {
            let start = graph.definitions.block(value).map_or(usize::MAX, rank);
            spans[value] = spans[value].max(rank(user).saturating_sub(start));
        };
        for &value in &function.blocks[block].values {
            match function.op(value) {
                Op::Phi(edges) => edges.iter().for_each(|&(from, input)| note(input, from)),
                op => op.for_each_operand(|operand| note(operand, block)),
            }
        }
    }
    let is_costly = |&(value, span): &(Value, usize)| {
        span > SPAN_PER_INSTRUCTION
            && !matches!(function.ty(value), Type::Bool | Type::Void)
            && !matches!(function.op(value), Op::Packet(PacketOp::Steps(_) | PacketOp::Frame, _))
    };
    let mut costly: Vec<_> =
        spans.iter().map(|(value, &span)| (value, span)).filter(is_costly).collect();
    costly.sort_by_key(|&(_, span)| span);
    let mut left = SPARE_SPAN + SPAN_PER_INSTRUCTION * size_of(function, order);
    let parked = costly
        .into_iter()
        .skip_while(|it| left.checked_sub(it.1).map(|rest| left = rest).is_some());
    let mut place = |value: Value| layout.allocate(8 * u64::from(function.values[value].lanes), 8);
    let places: FxHashMap<Value, i64> = parked.map(|(value, _)| (value, place(value))).collect();
    if !places.is_empty() {
        move_to_frame(function, graph, &places);
    }
}

fn move_to_frame(function: &mut Function, graph: &Graph, places: &FxHashMap<Value, i64>) {
    let reload = |builder: &mut Builder<'_>, value: Value| match places.get(&value) {
        Some(&offset) if graph.definitions.block(value) != Some(builder.block) => {
            transfer(builder, value, offset, false)
        }
        _ => value,
    };
    for &block in graph.cfg.order() {
        let old = function.blocks[block].values.clone();
        rewrite_block(function, block, |builder, value| {
            let mut op = builder.function.op(value).clone();
            if !matches!(op, Op::Phi(_)) {
                op.map_operands(|operand| reload(builder, operand));
                builder.function.values[value].op = op;
            }
            true
        });
        for value in old.into_iter().filter(|value| places.contains_key(value)) {
            transfer(&mut Builder::new(function, block), value, places[&value], true);
        }
    }
    for &block in graph.cfg.order() {
        for phi in function.phis(block).to_vec() {
            let mut edges = incoming(function, phi).to_vec();
            for (from, input) in &mut edges {
                *input = reload(&mut Builder::new(function, *from), *input);
            }
            function.values[phi].op = Op::Phi(edges);
        }
    }
}

/// Stores `value` in the frame, or loads it from there.
fn transfer(builder: &mut Builder<'_>, value: Value, offset: i64, is_store: bool) -> Value {
    let (ty, lanes) = (builder.ty(value), builder.function.values[value].lanes);
    let (cell, address) = (Cell::of(ty), builder.frame_address(offset));
    let access = own_memory(cell);
    let (unit, spread) = (Unit::Cell(cell), Spread::Strided(cell.bytes() as i32));
    match (is_store, lanes) {
        (true, 1) => builder.push(Op::Store(access, address, value), Type::Void),
        (false, 1) => builder.load(access, address),
        (true, _) => {
            builder.packet(PacketOp::Store(unit, spread), &[address, value], Type::Void, lanes)
        }
        (false, _) => builder.packet(PacketOp::Load(unit, spread), &[address], ty, lanes),
    }
}
