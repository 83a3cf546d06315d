//! Stacks the packets of neighbouring rows, where a work-group is too narrow for a wide packet.
//!
//! One trip of the loop over rows then does several. Each instruction that depends on the row is
//! repeated in place, so the rows hide each other's latency, and all else is shared between them.

use cranecl_ir::analysis::Graph;
use cranecl_ir::edit::{incoming, incoming_mut, instructions};
use cranecl_ir::{
    BinaryOp, Block, Builder, Effect, Function, Op, PacketOp, Space, Spread, Value, passes,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Stacks `rows` rows in each loop that allows it, and says whether any did. `counters` are the
/// loops' row numbers, which count up to a multiple of `rows`. Each packet has storage of its own.
pub(super) fn stack(function: &mut Function, counters: &[Value], rows: u8) -> bool {
    passes::clean_up(function);
    let graph = Graph::new(function);
    let mut users = SecondaryMap::<Value, SmallVec<[Value; 2]>>::new();
    for value in instructions(function, &graph.cfg) {
        function.op(value).for_each_operand(|operand| users[operand].push(value));
    }
    // Loops over rows do not overlap, so one set serves them all.
    let (mut dependent, mut is_any_stacked) = (EntitySet::new(), false);
    for &counter in counters {
        let Some(head) = graph.definitions.block(counter) else { continue };
        let Some(id) = graph.loops.headed_by(head) else { continue };
        let mut pending = vec![counter];
        while let Some(value) = pending.pop() {
            let is_inside = |block: Block| graph.loops.contains(id, block);
            if graph.definitions.block(value).is_some_and(is_inside) && dependent.insert(value) {
                pending.extend(&users[value]);
            }
        }
        let blocks = graph.loops.blocks(id);
        let latches: Vec<Block> = graph.loops.latches(id, &graph.cfg).collect();
        let stays_in_step = |block: &Block| {
            let data = &function.blocks[*block];
            let parts = data.terminator.operands().iter().any(|&value| dependent.contains(value));
            (!parts || latches == [*block])
                && data.values.iter().all(|&value| may_interleave(function, value, &dependent))
        };
        if function.phis(head) == [counter] && blocks.iter().all(stays_in_step) {
            repeat(function, blocks, counter, &dependent, rows);
            is_any_stacked = true;
        }
    }
    is_any_stacked
}

/// Whether other rows may run between this instruction and the next. They would get in each
/// other's way in the compiler's own buffers, in a call, and in an atomic that takes no lock.
fn may_interleave(function: &Function, value: Value, dependent: &EntitySet<Value>) -> bool {
    let is_own = |address: &Value| dependent.contains(*address);
    match function.op(value) {
        Op::Load(access, address) => !(access.volatile && is_own(address)),
        // A value that the group shares is saved once for all rows.
        Op::Store(access, ..) if access.space == Space::Private && !dependent.contains(value) => {
            true
        }
        Op::Store(access, address, _) => !access.volatile && is_own(address),
        Op::Packet(PacketOp::Store(_, Spread::Indexed(_)), operands) => {
            operands[..2].iter().any(is_own)
        }
        Op::Packet(PacketOp::Store(..) | PacketOp::MaskedStore, operands) => is_own(&operands[0]),
        op => op.effect() != Effect::Writes || *op == Op::Fence,
    }
}

/// The old instructions become those of the stack's last row, so the loop's test and all that
/// follows the loop stay as they are.
fn repeat(
    function: &mut Function,
    blocks: &[Block],
    counter: Value,
    dependent: &EntitySet<Value>,
    rows: u8,
) {
    let ahead = i64::from(rows) - 1;
    let mut copies = vec![FxHashMap::<Value, Value>::default(); usize::from(rows) - 1];
    for &block in blocks {
        let old = std::mem::take(&mut function.blocks[block].values);
        let mut builder = Builder::new(function, block);
        let mut rest = &old[..];
        while let Some(&first) = rest.first() {
            let is_result = |value: &&Value| matches!(builder.function.op(**value), Op::Result(..));
            let together;
            (together, rest) = rest.split_at(1 + rest[1..].iter().take_while(is_result).count());
            for copies in
                copies.iter_mut().filter(|_| dependent.contains(first) && first != counter)
            {
                for &value in together {
                    let copy = builder.function.values.push(builder.function.values[value].clone());
                    builder.function.blocks[block].values.push(copy);
                    copies.insert(value, copy);
                }
            }
            builder.function.blocks[block].values.extend(together);
            for (copies, back) in copies.iter_mut().zip(-ahead..).filter(|_| first == counter) {
                copies.insert(counter, builder.binary_constant(BinaryOp::Add, counter, back));
            }
        }
    }
    for copies in &copies {
        for (_, &copy) in copies.iter().filter(|(value, _)| **value != counter) {
            let in_this_row = |operand| copies.get(&operand).copied().unwrap_or(operand);
            function.values[copy].op.map_operands(in_this_row);
        }
    }
    for (edge, (from, first_row)) in incoming(function, counter).to_vec().into_iter().enumerate() {
        let last_row =
            Builder::new(function, from).binary_constant(BinaryOp::Add, first_row, ahead);
        incoming_mut(function, counter)[edge].1 = last_row;
    }
}
