//! Splits the float sums of long loops into partial sums, so that iterations can run side by side.
//!
//! ```text
//! sum = start                 partial[0..64] = 0
//! for i: sum += x[i]     =>   for i: partial[i % 64] += x[i]
//!                             sum = start + partial[0] + ... + partial[63]
//! ```
//!
//! This changes the rounding, so it needs a build option that allows that. It is done before any
//! strategy is chosen, and all of them then keep this order.

use super::loop_form::form_loops;
use crate::analysis::{Axis, Graph, Loop, Recurrences, Shape, Shapes, likely_trips};
use crate::edit::{incoming_from, instructions, rename_predecessor, split_edge};
use crate::{
    Access, BinaryOp, Block, Builder, Cell, Condition, ConvertOp, Function, Op, Space, Terminator,
    Touch, Type, Value,
};

/// How many partial sums there are: as many as the widest packet has lanes.
pub const PARTIAL_SUMS: i64 = 64;
const MOST_LOOPS: usize = 8;
const MOST_SUMS: usize = 4;

/// Rewrites the loops that run through adjacent memory. Says whether there was one.
pub fn split_sums(function: &mut Function) -> bool {
    let Some(mut graph) = form_loops(function) else { return false };
    let is_innermost =
        |id| graph.loops.blocks(id).iter().all(|&it| graph.loops.innermost(it) == Some(id));
    let innermost = graph.loops.iter().take(4 * MOST_LOOPS).filter(|&id| is_innermost(id));
    let headers: Vec<Block> = innermost.take(MOST_LOOPS).map(|id| graph.loops.header(id)).collect();
    let mut has_changed = false;
    for header in headers {
        let id = graph.loops.headed_by(header).expect("the loop is still there");
        if let Some(sums) = sums(function, &graph, id) {
            split(function, &graph, id, &sums);
            (graph, has_changed) = (Graph::new(function), true);
        }
    }
    has_changed
}

/// The float sums of a loop that is worth splitting: for each its phi, and the one value computed
/// from that phi which is used after the loop.
fn sums(function: &Function, graph: &Graph, id: Loop) -> Option<Vec<(Value, Value)>> {
    let is_long =
        likely_trips(function, graph, id).is_none_or(|it| it >= 2.0 * PARTIAL_SUMS as f64);
    (is_long && graph.exits(function, id).len() == 1).then_some(())?;
    let (recurrences, mut sums) = (Recurrences::new(function, graph, id), Vec::new());
    let shapes = Shapes::estimate(function, graph, Axis::Iterations(id));
    for &phi in
        function.phis(graph.loops.header(id)).iter().filter(|&&it| shapes.of(it) == Shape::Varying)
    {
        let reduction = recurrences.reduction(phi)?;
        if reduction.op != BinaryOp::FAdd {
            continue;
        }
        let mut results = Vec::new();
        let mut note = |operand| results.extend(reduction.members.get(&operand));
        for &block in graph.cfg.order().iter().filter(|&&block| !graph.loops.contains(id, block)) {
            function.for_each_use(block, &mut note);
        }
        results.dedup();
        let [result] = results[..] else { return None };
        sums.push((phi, result));
        (sums.len() <= MOST_SUMS).then_some(())?;
    }
    let values = graph.loops.blocks(id).iter().flat_map(|&block| &function.blocks[block].values);
    let is_near = |touch: Touch| match shapes.of(touch.address) {
        Shape::Strided(stride) => stride.unsigned_abs() <= touch.unit.bytes().into(),
        Shape::Varying => false,
    };
    (!sums.is_empty() && values.filter_map(|&it| Touch::of(function.op(it))).all(is_near))
        .then_some(sums)
}

fn split(function: &mut Function, graph: &Graph, id: Loop, sums: &[(Value, Value)]) {
    let (header, latch, (from, to)) =
        (graph.loops.header(id), graph.latch(id), graph.exits(function, id)[0]);
    let outside: Vec<Value> =
        instructions(function, &graph.cfg).filter(|&it| graph.is_invariant(id, it)).collect();
    let starts: Vec<Value> =
        sums.iter().map(|it| incoming_from(function, it.0, graph.preheader(id))).collect();
    let nexts: Vec<Value> = sums.iter().map(|it| incoming_from(function, it.0, latch)).collect();
    let exit = split_edge(function, from, to);
    let (first, position) =
        (split_edge(function, graph.preheader(id), header), function.values[sums[0].0].position);
    let mut builder = Builder { function, block: first, position };
    let add_array = |&(phi, _): &(Value, Value)| {
        let cell = Cell::of(builder.ty(phi));
        let slot = builder.slot("partial sums", PARTIAL_SUMS as u64 * u64::from(cell.bytes()), 64);
        (slot, Access::new(cell, Space::Private))
    };
    let cells: Vec<(Value, Access)> = sums.iter().map(add_array).collect();
    let place = |builder: &mut Builder<'_>, (slot, access): (Value, Access), index| {
        let index = builder.convert(ConvertOp::ZeroExtend, index, Type::I64);
        let offset =
            builder.binary_constant(BinaryOp::Shl, index, access.cell.bytes().ilog2().into());
        builder.ptr_add(slot, offset)
    };

    // Before the loop, each partial sum is set to -0, the identity of addition.
    repeat(&mut builder, 1, &[], |builder, index, _| {
        for &cell in &cells {
            let (address, nothing) =
                (place(builder, cell, index), builder.float(cell.1.cell.ty(), -0.0));
            builder.store(cell.1, address, nothing);
        }
        Vec::new()
    });
    builder.jump(header);
    let entry = builder.block;
    rename_predecessor(builder.function, header, first, entry);

    // In the loop, each phi becomes a load of this iteration's partial sum, which the latch stores.
    let mut old = std::mem::take(&mut builder.function.blocks[header].values);
    let rest =
        old.split_off(old.partition_point(|&it| matches!(builder.function.op(it), Op::Phi(_))));
    old.retain(|&phi| sums.iter().all(|it| it.0 != phi));
    (builder.function.blocks[header].values, builder.block) = (old, header);
    let zero = builder.int(Type::I32, 0);
    let count = builder.phi(Type::I32, vec![(entry, zero)]);
    let index = builder.binary_constant(BinaryOp::And, count, PARTIAL_SUMS - 1);
    let addresses: Vec<Value> =
        cells.iter().map(|&cell| place(&mut builder, cell, index)).collect();
    for ((&(phi, _), cell), &address) in sums.iter().zip(&cells).zip(&addresses) {
        builder.function.values[phi].op = Op::Load(cell.1, address);
        builder.function.blocks[header].values.push(phi);
    }
    builder.function.blocks[header].values.extend(rest);
    builder.block = latch;
    (0..sums.len()).for_each(|it| builder.store(cells[it].1, addresses[it], nexts[it]));
    let next = builder.binary_constant(BinaryOp::Add, count, 1);
    builder.add_incoming(count, latch, next);

    // After the loop, the partial sums are added to the start, and that total replaces the result.
    builder.block = exit;
    let mut totals = Vec::new();
    for (it, &cell) in cells.iter().enumerate() {
        builder.store(cell.1, addresses[it], sums[it].1);
        // Four independent chains hide the latency of addition.
        let nothing = builder.float(cell.1.cell.ty(), -0.0);
        let quarters = repeat(
            &mut builder,
            4,
            &[starts[it], nothing, nothing, nothing],
            |builder, index, sums| {
                let add = |(ahead, &sum)| {
                    let index = builder.binary_constant(BinaryOp::Add, index, ahead);
                    let address = place(builder, cell, index);
                    let partial = builder.load(cell.1, address);
                    builder.binary(BinaryOp::FAdd, sum, partial)
                };
                (0..).zip(sums).map(add).collect()
            },
        );
        totals.extend(quarters.into_iter().reduce(|a, b| builder.binary(BinaryOp::FAdd, a, b)));
    }
    builder.jump(to);
    let last = builder.block;
    rename_predecessor(function, to, exit, last);
    let total = |value| sums.iter().position(|it| it.1 == value).map_or(value, |it| totals[it]);
    outside.into_iter().for_each(|value| function.values[value].op.map_operands(total));
    for &block in graph.cfg.order().iter().filter(|&&block| !graph.loops.contains(id, block)) {
        function.blocks[block].terminator.map_operands(total);
    }
}

/// Appends a loop over the partial sums, `step` at a time, which carries `values`.
fn repeat(
    builder: &mut Builder<'_>,
    step: i64,
    values: &[Value],
    body: impl FnOnce(&mut Builder<'_>, Value, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let (from, [head, done]) = (builder.block, [(); 2].map(|()| builder.function.add_block()));
    builder.terminate(Terminator::Jump(head));
    builder.block = head;
    let [zero, end] = [0, PARTIAL_SUMS].map(|it| builder.int(Type::I32, it));
    let index = builder.phi(Type::I32, vec![(from, zero)]);
    let phis: Vec<Value> =
        values.iter().map(|&it| builder.phi(builder.ty(it), vec![(from, it)])).collect();
    let (results, next) =
        (body(builder, index, &phis), builder.binary_constant(BinaryOp::Add, index, step));
    for (&phi, &value) in phis.iter().zip(&results).chain([(&index, &next)]) {
        builder.add_incoming(phi, head, value);
    }
    let has_more = builder.compare(Condition::SLt, next, end);
    builder.branch(has_more, head, done);
    builder.block = done;
    results
}
