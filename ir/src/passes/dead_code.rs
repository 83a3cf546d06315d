//! Removes the instructions that no effect, branch or result depends on, cycles of phis included.

use cranelift_entity::EntityRef;

use crate::analysis::Cfg;
use crate::{Effect, Function, Value};

pub(super) fn run(function: &mut Function) -> bool {
    sweep(function, &Cfg::new(function))
}

/// As [`run`], for a caller that has the graph.
pub(super) fn sweep(function: &mut Function, cfg: &Cfg) -> bool {
    let mut is_live = vec![false; function.values.len()];
    let mut pending = Vec::new();
    let mut mark = |value: Value, pending: &mut Vec<Value>| {
        if !std::mem::replace(&mut is_live[value.index()], true) {
            pending.push(value);
        }
    };
    for &block in cfg.order() {
        let data = &function.blocks[block];
        for &value in &data.values {
            if function.op(value).effect() == Effect::Writes {
                mark(value, &mut pending);
            }
        }
        data.terminator.operands().iter().for_each(|&operand| mark(operand, &mut pending));
    }
    while let Some(value) = pending.pop() {
        function.op(value).for_each_operand(|operand| mark(operand, &mut pending));
    }

    let mut changed = false;
    for &block in cfg.order() {
        let values = &mut function.blocks[block].values;
        let before = values.len();
        values.retain(|value| is_live[value.index()]);
        changed |= values.len() != before;
    }
    changed
}
