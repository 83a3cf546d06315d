//! Turns the usual loop for adding to a float atomically into one instruction.
//!
//! ```text
//! do { seen = *p; } while (cmpxchg(p, seen, bits(float(seen) + x)) != seen)    =>    atomic fadd p, x
//! ```
//!
//! The loop keeps a packet's lanes from running together, and the instruction does not.

use cranecl_ir::analysis::{Cfg, Graph, Loop};
use cranecl_ir::edit::{count_uses, instructions, prune_phis};
use cranecl_ir::{
    Access, AtomicOp, BinaryOp, Block, Cell, Condition, ConvertOp, Effect, Function, Op,
    Terminator, Value, passes,
};
use rustc_hash::FxHashSet;

/// A loop that only adds `addend` to the cell of `exchange`.
struct Addition {
    exchange: Value,
    addend: Value,
    exit: (Block, Block),
}

pub(super) fn find_float_atomics(function: &mut Function) {
    if !function.values.values().any(|it| matches!(it.op, Op::CompareExchange(..))) {
        return;
    }
    let (graph, mut escaping) = (Graph::new(function), FxHashSet::default());
    for &block in graph.cfg.order() {
        let mut note = |value: Value| {
            let own = graph.definitions.block(value).and_then(|it| graph.loops.innermost(it));
            escaping
                .extend(own.filter(|&id| !graph.loops.contains(id, block)).map(|id| (id, value)));
        };
        function.blocks[block]
            .values
            .iter()
            .for_each(|&it| function.op(it).for_each_operand(&mut note));
        function.blocks[block].terminator.operands().iter().copied().for_each(note);
    }
    let found: Vec<Addition> =
        graph.loops.iter().filter_map(|id| addition(function, &graph, id, &escaping)).collect();
    let mut addresses = FxHashSet::default();
    for &Addition { exchange, addend, exit: (from, to) } in &found {
        let Op::CompareExchange(access, address, ..) = *function.op(exchange) else { continue };
        let (ty, position) = (function.ty(addend), function.values[exchange].position);
        let add =
            Op::Atomic(AtomicOp::FAdd, Access { cell: Cell::of(ty), ..access }, address, addend);
        let (old, block) = (
            function.add_value(add, ty, position),
            graph.definitions.block(exchange).unwrap_or(from),
        );
        let values = &mut function.blocks[block].values;
        values.insert(values.iter().position(|&it| it == exchange).unwrap_or(0), old);
        function.values[exchange].op = Op::Convert(ConvertOp::Bitcast, old);
        function.blocks[from].terminator = Terminator::Jump(to);
        addresses.insert(address);
    }
    if found.is_empty() {
        return;
    }
    // The reads that only gave the loop a first guess can go.
    prune_phis(function);
    passes::clean_up(function);
    let cfg = Cfg::new(function);
    let uses = count_uses(function, &cfg);
    for value in instructions(function, &cfg).collect::<Vec<_>>() {
        if let Op::Load(access, address) = &mut function.values[value].op {
            access.volatile &= uses[value] > 0 || !addresses.contains(address);
        }
    }
    passes::clean_up(function);
}

fn addition(
    function: &Function,
    graph: &Graph,
    id: Loop,
    escaping: &FxHashSet<(Loop, Value)>,
) -> Option<Addition> {
    let blocks = Some(graph.loops.blocks(id)).filter(|it| it.len() <= 4)?;
    let values = || blocks.iter().flat_map(|&block| function.blocks[block].values.iter().copied());
    let exchange = values().find(|&it| matches!(function.op(it), Op::CompareExchange(..)))?;
    let (Op::CompareExchange(access, address, expected, new), &[exit]) =
        (function.op(exchange), &graph.exits(function, id)[..])
    else {
        return None;
    };
    let Terminator::Branch(condition, taken, _) = function.blocks[exit.0].terminator else {
        return None;
    };
    let success = if taken == exit.1 { Condition::Eq } else { Condition::Ne };
    let ends_on_success = [(exchange, *expected), (*expected, exchange)]
        .iter()
        .any(|&(a, b)| *function.op(condition) == Op::Compare(success, a, b));
    let is_harmless = |value: Value| match function.op(value) {
        _ if value == exchange => true,
        _ if escaping.contains(&(id, value)) => false,
        Op::Load(access, from) => from == address || !access.volatile,
        op => matches!(op.effect(), Effect::Pure | Effect::Pinned),
    };
    let bits = |value: Value| {
        if let Op::Convert(ConvertOp::Bitcast, inner) = *function.op(value) { inner } else { value }
    };
    let Op::Binary(BinaryOp::FAdd, a, b) = *function.op(bits(*new)) else { return None };
    let (_, addend) = [(a, b), (b, a)]
        .into_iter()
        .find(|it| bits(it.0) == *expected || it.0 == bits(*expected))?;
    // What does not depend on the cell is the same in every attempt.
    let mut changing = FxHashSet::default();
    for value in values() {
        let op = function.op(value);
        let mut changes =
            matches!(op, Op::Phi(_)) || op.access().is_some_and(|it| it.1 == *address);
        op.for_each_operand(|operand| changes |= changing.contains(&operand));
        changing.extend(changes.then_some(value));
    }
    let is_invariant = !changing.contains(&addend) && !changing.contains(address);
    let has_inner_loop = blocks.iter().any(|&it| graph.loops.innermost(it) != Some(id));
    (access.cell.bytes() >= 4
        && ends_on_success
        && is_invariant
        && !has_inner_loop
        && values().all(is_harmless))
    .then_some(Addition { exchange, addend, exit })
}
