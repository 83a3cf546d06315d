//! Interleaves the two arms of a branch into straight code.
//!
//! What both arms compute is computed once. They may access memory only if they make the same
//! accesses in the same order: `if (c) p[i] = a; else p[i] = b;` becomes one store of a select.

use crate::edit::Forwarding;
use crate::{BinaryOp, Builder, Effect, Function, Op, UnaryOp, Value};

#[derive(Default)]
pub(super) struct Zip {
    /// The instructions that remain. A store comes with the value that the second arm stores.
    steps: Vec<(Value, Option<Value>)>,
    /// Each instruction of the second arm that the first arm has too, with that one.
    twins: Vec<(Value, Value)>,
    /// The work that only one arm needed, in simple instructions.
    pub cost: usize,
}

impl Zip {
    /// None if the arms cannot both be run.
    pub fn new(function: &Function, first: &[Value], second: &[Value]) -> Option<Self> {
        let is_pure = |value: &Value| function.op(*value).effect() == Effect::Pure;
        let mut zip = Self::default();
        // How much of the first arm is among the steps.
        let mut done = 0;
        let take_pure = |zip: &mut Self, done: &mut usize| {
            for &value in first[*done..].iter().take_while(|value| is_pure(value)) {
                zip.steps.push((value, None));
                zip.cost += cost(function, value);
                *done += 1;
            }
        };
        take_pure(&mut zip, &mut done);
        for &value in second {
            let mut op = function.op(value).clone();
            op.map_operands(|operand| zip.twin_of(operand));
            if is_pure(&value) {
                let is_equal =
                    |&&it: &&Value| *function.op(it) == op && function.ty(it) == function.ty(value);
                if let Some(&twin) = first[..done].iter().find(is_equal) {
                    zip.twins.push((value, twin));
                    zip.cost = zip.cost.saturating_sub(cost(function, twin));
                } else {
                    zip.steps.push((value, None));
                    zip.cost += cost(function, value);
                }
                continue;
            }
            let twin = *first.get(done)?;
            if op.access().is_none_or(|it| it.0.volatile)
                || op.access() != function.op(twin).access()
            {
                return None;
            }
            zip.steps.push(match (&op, function.op(twin)) {
                (Op::Load(..), Op::Load(..)) => (twin, None),
                (&Op::Store(_, _, stored), Op::Store(..)) => (twin, Some(stored)),
                _ => return None,
            });
            zip.twins.push((value, twin));
            done += 1;
            take_pure(&mut zip, &mut done);
        }
        (done == first.len()).then_some(zip)
    }

    /// What stands for a value of the second arm.
    pub fn twin_of(&self, value: Value) -> Value {
        self.twins.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1)
    }

    /// Appends the code. The first arm ran if `condition` is true.
    pub fn append(&self, builder: &mut Builder, condition: Value, forwarding: &mut Forwarding) {
        for &(value, other) in &self.steps {
            if let (&Op::Store(access, address, own), Some(other)) =
                (builder.function.op(value), other)
            {
                let stored = builder.select(condition, own, other);
                builder.function.values[value].op = Op::Store(access, address, stored);
            }
            builder.function.blocks[builder.block].values.push(value);
        }
        for &(value, twin) in &self.twins {
            forwarding.replace(value, twin);
        }
    }
}

fn cost(function: &Function, value: Value) -> usize {
    use BinaryOp::*;
    match *function.op(value) {
        Op::Binary(SDiv | UDiv | SRem | URem, _, by) if function.as_constant(by).is_some() => 5,
        Op::Binary(SDiv | UDiv | SRem | URem, ..) => 40,
        Op::Binary(FDiv, ..) | Op::Unary(UnaryOp::Sqrt, _) => 12,
        _ => 1,
    }
}
