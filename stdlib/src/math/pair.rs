//! Turns a `sin` and a `cos` of one angle into a `sincos`, which reduces the angle once.
//!
//! That may change the last bit of either, so it is done before any optimization, and the result
//! does not depend on the passes or the strategy.

use cranecl_ir::edit::{Forwarding, rewrite_block};
use cranecl_ir::{Block, Effect, Element, Function, Inlining, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::trigonometric::sincos;
use crate::Library;

/// A call, and whether it is of `cos`.
type Wave = (Value, bool);

impl Library {
    /// Pairs the sines and cosines within each block of a function that is complete.
    pub fn pair_sines(&mut self, module: &mut Module, function: &mut Function) {
        let (blocks, mut forwarding) =
            (Vec::from_iter(function.blocks.keys()), Forwarding::default());
        for &block in &blocks {
            let pairs = find_pairs(module, function, block);
            if pairs.is_empty() {
                continue;
            }
            let mut both = FxHashMap::default();
            rewrite_block(function, block, |builder, value| match *builder.function.op(value) {
                Op::Call(_, ref arguments) if let Some(&(first, _)) = pairs.get(&value) => {
                    let (angle, is_double) = (arguments[0], builder.ty(arguments[0]) == Type::F64);
                    both.entry(first).or_insert_with(|| {
                        self.template(module, builder, |b| {
                            let x = b.expr(
                                if is_double { Element::Double } else { Element::Float },
                                angle,
                            );
                            b.call("sincos", Inlining::Auto, [x], |[x]| sincos(x).into())
                                .map(|it| it.value())
                        })
                    });
                    false
                }
                Op::Result(call, _) if let Some(&(first, is_cosine)) = pairs.get(&call) => {
                    forwarding.replace(value, both[&first][usize::from(is_cosine)]);
                    false
                }
                _ => true,
            });
        }
        forwarding.apply(function, &blocks);
    }
}

/// Finds the angles that are passed to both `sin` and `cos`. Maps each such call to the first call
/// with its angle, and to whether it is itself a call of `cos`.
fn find_pairs(module: &Module, function: &Function, block: Block) -> FxHashMap<Value, Wave> {
    let is_cosine = |value: Value| {
        let Op::Call(callee, _) = *function.op(value) else { return None };
        match module.functions[callee].name.strip_prefix("builtin.")?.split_once('.')? {
            (name @ ("sin" | "cos"), _) => Some(name == "cos"),
            _ => None,
        }
    };
    let values = &function.blocks[block].values;
    if values.iter().filter_map(|&it| is_cosine(it)).nth(1).is_none() {
        return FxHashMap::default();
    }
    // An angle that is written out twice is found by value numbering.
    let (mut numbers, mut firsts, mut writes) = (FxHashMap::default(), FxHashMap::default(), 0);
    let mut waves = FxHashMap::<Value, Vec<Wave>>::default();
    for &value in values {
        let mut op = function.op(value).clone();
        op.map_operands(|operand| numbers.get(&operand).copied().unwrap_or(operand));
        let since = match (&op, is_cosine(value)) {
            (Op::Call(_, arguments), Some(is_cosine)) => {
                waves.entry(arguments[0]).or_default().push((value, is_cosine));
                continue;
            }
            _ if op.effect() == Effect::Pure => 0,
            (Op::Load(access, _), _) if !access.volatile => writes,
            _ => {
                writes += usize::from(op.effect() == Effect::Writes);
                continue;
            }
        };
        numbers.insert(value, *firsts.entry((op, function.ty(value), since)).or_insert(value));
    }
    let mixed = waves.values().filter(|calls| calls.iter().any(|it| it.1 != calls[0].1));
    mixed
        .flat_map(|calls| calls.iter().map(|&(call, is_cosine)| (call, (calls[0].0, is_cosine))))
        .collect()
}
