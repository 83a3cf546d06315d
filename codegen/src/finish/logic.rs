//! Merges bitwise operations on up to three values into one `vpternlog`. Hashes are full of them.

use cranecl_ir::analysis::Cfg;
use cranecl_ir::edit::{count_uses, instructions};
use cranecl_ir::{BinaryOp, Function, Op, PacketOp, UnaryOp, Value};
use smallvec::SmallVec;

/// The truth tables of the first, second and third operand alone.
const COLUMNS: [u8; 3] = [0xf0, 0xcc, 0xaa];

type Inputs = SmallVec<[Value; 6]>;

pub(super) fn merge_logic(function: &mut Function, cfg: &Cfg) {
    let uses = count_uses(function, cfg);
    for value in instructions(function, cfg).collect::<Vec<Value>>() {
        let Some(mut inputs) = inputs_of(function, value) else { continue };
        let mut merged = SmallVec::<[Value; 2]>::new();
        for operand in inputs.clone().into_iter().filter(|&operand| uses[operand] == 1) {
            let Some(mut wider) = inputs_of(function, operand) else { continue };
            wider.extend(inputs.iter().copied().filter(|&other| other != operand));
            wider.sort_unstable();
            wider.dedup();
            if wider.len() <= 3 {
                inputs = wider;
                merged.push(operand);
            }
        }
        if merged.is_empty() {
            continue;
        }
        // The instruction overwrites its first operand, which should have no later use. Its last
        // may be in memory.
        inputs.sort_by_key(|&input| (function.values[input].lanes == 1, uses[input]));
        let column =
            |input| COLUMNS[inputs.iter().position(|&known| known == input).expect("an input")];
        let table = evaluate(function, value, &|operand| match merged.contains(&operand) {
            true => evaluate(function, operand, &column),
            false => column(operand),
        });
        inputs.resize(3, inputs[inputs.len() - 1]);
        function.values[value].op = Op::Packet(PacketOp::Logic(table), inputs.into_vec());
    }
}

/// The operands of a bitwise operation on integers with lanes.
fn inputs_of(function: &Function, value: Value) -> Option<Inputs> {
    let data = &function.values[value];
    let is_logic = matches!(
        data.op,
        Op::Unary(UnaryOp::Not, _)
            | Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..)
            | Op::Packet(PacketOp::Logic(_), _)
    );
    (is_logic && data.lanes > 1 && data.ty.is_int()).then(|| {
        let mut inputs = Inputs::new();
        data.op.for_each_operand(|operand| inputs.push(operand));
        inputs
    })
}

/// The truth table of a bitwise operation, from those of its operands.
fn evaluate(function: &Function, value: Value, table_of: &dyn Fn(Value) -> u8) -> u8 {
    match *function.op(value) {
        Op::Unary(_, a) => !table_of(a),
        Op::Binary(BinaryOp::And, a, b) => table_of(a) & table_of(b),
        Op::Binary(BinaryOp::Or, a, b) => table_of(a) | table_of(b),
        Op::Binary(_, a, b) => table_of(a) ^ table_of(b),
        Op::Packet(PacketOp::Logic(table), ref operands) => {
            let tables = [0, 1, 2].map(|index| table_of(operands[index]));
            let row =
                |bit: u8| tables.iter().fold(0, |row, table| (row << 1) | ((table >> bit) & 1));
            (0..8).map(|bit| ((table >> row(bit)) & 1) << bit).sum()
        }
        ref other => unreachable!("{other:?} is not bitwise"),
    }
}
