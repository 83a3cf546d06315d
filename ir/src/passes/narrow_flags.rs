//! Turns integer phis that only ever hold 0 or 1 into `Bool` phis. C keeps its truth values in
//! integers, and simplification cannot see through a phi.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::edit::instructions;
use crate::analysis::{Cfg, Groups};
use crate::{BinaryOp, ConvertOp, Function, Op, Type, Value};

pub(super) fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let flags = find_flags(function, &cfg);
    if !flags.iter().any(|&flag| matches!(function.op(flag), Op::Phi(_))) {
        return false;
    }
    let mut narrow: SecondaryMap<Value, PackedOption<Value>> = SecondaryMap::new();
    for &flag in &flags {
        let data = function.values[flag].clone();
        narrow[flag] = Some(function.add_value(data.op, Type::Bool, data.position)).into();
    }
    for &flag in &flags {
        let twin = narrow[flag].unwrap();
        let extension = Op::Convert(ConvertOp::ZeroExtend, twin);
        let mut op = std::mem::replace(&mut function.values[flag].op, extension);
        op.map_operands(|operand| match (narrow[operand].expand(), function.op(operand)) {
            (Some(twin), _) | (None, &Op::Convert(ConvertOp::ZeroExtend, twin)) => twin,
            (None, &Op::Const(bits)) => function.constant(Type::Bool, bits),
            (None, _) => operand,
        });
        function.values[twin].op = op;
    }
    for &block in cfg.order() {
        let old = std::mem::take(&mut function.blocks[block].values);
        let with_twins = old.into_iter().flat_map(|it| narrow[it].expand().into_iter().chain([it]));
        let (mut values, rest): (Vec<_>, Vec<_>) =
            with_twins.partition(|&value| matches!(function.op(value), Op::Phi(_)));
        values.extend(rest);
        function.blocks[block].values = values;
    }
    true
}

/// Takes every phi, select and logic operation for a flag, until an input shows that it is not.
fn find_flags(function: &Function, cfg: &Cfg) -> Vec<Value> {
    let passes_flags_on = |value| {
        function.ty(value) == Type::I32
            && matches!(
                function.op(value),
                Op::Phi(_)
                    | Op::Select(..)
                    | Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..)
            )
    };
    let mut flags: Vec<Value> =
        instructions(function, cfg.order()).filter(|&value| passes_flags_on(value)).collect();
    let mut flows = Vec::new();
    let mut refuted = Vec::new();
    for &flag in &flags {
        function.op(flag).for_each_operand(|input| match *function.op(input) {
            _ if function.ty(input) == Type::Bool => {}
            Op::Const(0 | 1) | Op::Convert(ConvertOp::ZeroExtend, _) => {}
            _ if passes_flags_on(input) => flows.push((input, flag)),
            _ => refuted.push(flag),
        });
    }
    let users = Groups::new(function.values.len(), &flows);
    let mut is_refuted: SecondaryMap<Value, bool> = SecondaryMap::new();
    while let Some(value) = refuted.pop() {
        if !std::mem::replace(&mut is_refuted[value], true) {
            refuted.extend(&users[value]);
        }
    }
    flags.retain(|&flag| !is_refuted[flag]);
    flags
}
