//! Replaces calls with copies of their callees.

use std::ops::Deref;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
use crate::edit::{Forwarding, edit_phis, prune_phis};
use crate::passes::copy::copy_body;
use crate::{Block, Builder, Function, FunctionId, Op, Terminator, Value};

/// A call that might be inlined.
pub(super) struct Site<'a> {
    pub caller: &'a Function,
    pub callee: FunctionId,
    pub arguments: &'a [Value],
    /// The block that held the call before any was inlined.
    pub block: Block,
}

/// What became of a call.
enum Outcome {
    Kept(Block),
    Inlined(Vec<Value>),
}

/// Replaces each call for which `choose` gives a body. With `is_transitive`, it is also asked
/// about the calls in those bodies.
pub(super) fn splice_calls<Body: Deref<Target = Function>>(
    function: &mut Function,
    cfg: &Cfg,
    is_transitive: bool,
    mut choose: impl FnMut(&Site) -> Option<Body>,
) -> bool {
    let mut pending: Vec<Block> = cfg.order().iter().rev().copied().collect();
    let mut forwarding = Forwarding::default();
    let mut outcomes = FxHashMap::default();
    // The block that now has each split block's terminator.
    let mut tails: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    let mut changed = false;
    while let Some(block) = pending.pop() {
        let mut tail = block;
        for value in std::mem::take(&mut function.blocks[block].values) {
            match *function.op(value) {
                Op::Call(callee, ref arguments) => {
                    let site = Site { caller: function, callee, arguments, block };
                    let outcome = if let Some(body) = choose(&site) {
                        let (copies, results) = splice(function, &mut tail, value, &body);
                        pending.extend(copies.into_iter().filter(|_| is_transitive));
                        (tails[block], changed) = (Some(tail), true);
                        Outcome::Inlined(results)
                    } else {
                        function.blocks[tail].values.push(value);
                        Outcome::Kept(tail)
                    };
                    outcomes.insert(value, outcome);
                }
                Op::Result(call, index) => match &outcomes[&call] {
                    Outcome::Kept(home) => function.blocks[*home].values.push(value),
                    Outcome::Inlined(results) => forwarding.replace(value, results[index as usize]),
                },
                _ => function.blocks[tail].values.push(value),
            }
        }
    }
    if changed {
        for block in function.blocks.keys() {
            edit_phis(function, block, |_, incoming| {
                incoming.iter_mut().for_each(|edge| edge.0 = tails[edge.0].unwrap_or(edge.0));
            });
        }
        // A callee that never returns leaves the rest of its caller unreachable.
        let cfg = prune_phis(function);
        forwarding.apply(function, cfg.order());
    }
    changed
}

/// Makes the block `tail` run `body` and go on in a new `tail`, which takes over its terminator.
/// Gives the copied blocks and the call's results.
fn splice(
    function: &mut Function,
    tail: &mut Block,
    call: Value,
    body: &Function,
) -> (Vec<Block>, Vec<Value>) {
    let mut arguments = Vec::new();
    function.op(call).for_each_operand(|argument| arguments.push(argument));
    let position = function.values[call].position;
    let entry = function.add_block();
    let copies = copy_body(body, function, entry, &arguments, position);

    let rest = function.add_block();
    let head = &mut function.blocks[std::mem::replace(tail, rest)];
    let terminator = std::mem::replace(&mut head.terminator, Terminator::Jump(entry));
    let (end_position, is_cold) = (std::mem::replace(&mut head.position, position), head.cold);
    let data = &mut function.blocks[rest];
    (data.terminator, data.position, data.cold) = (terminator, end_position, is_cold);

    let mut returns = Vec::new();
    for &copy in &copies {
        let data = &mut function.blocks[copy];
        data.cold |= is_cold;
        if let Terminator::Return(results) = &mut data.terminator {
            returns.push((copy, std::mem::take(results)));
            data.terminator = Terminator::Jump(rest);
        }
    }
    if let [(_, results)] = &mut returns[..] {
        return (copies, std::mem::take(results));
    }
    let mut builder = Builder { function, block: rest, position };
    let results = body.results.iter().enumerate().map(|(index, &ty)| {
        builder.phi(ty, returns.iter().map(|(block, results)| (*block, results[index])).collect())
    });
    (copies, results.collect())
}
