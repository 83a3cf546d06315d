//! Replaces branches around a little pure arithmetic with selects, and two tests that share an
//! outcome with one. Inner shapes go first, so that nests collapse in one pass.

use cranelift_entity::SecondaryMap;

use super::edit::{Forwarding, edit_phis, incoming_from, rename_edge};
use super::merge_blocks::absorb;
use crate::analysis::Cfg;
use crate::{BinaryOp, Block, Builder, Effect, Function, Op, Terminator, UnaryOp, Value};

/// The most work, in simple instructions, that a branch is traded for.
const MAX_COST: usize = 14;
/// Joins with more edges are left alone: each change would search all of them.
const MAX_EDGES: usize = 16;

pub(super) fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut converter =
        Converter { function, edges: SecondaryMap::new(), forwarding: Forwarding::default() };
    for &block in cfg.order() {
        converter.edges[block] = cfg.predecessors(block).len();
    }
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        while converter.convert(block).is_some() {
            converter.absorb_join(block);
            changed = true;
        }
    }
    converter.forwarding.apply(function, cfg.order());
    changed
}

struct Converter<'f> {
    function: &'f mut Function,
    /// The number of edges into each block.
    edges: SecondaryMap<Block, usize>,
    forwarding: Forwarding,
}

impl Converter<'_> {
    fn terminator(&self, block: Block) -> &Terminator {
        &self.function.blocks[block].terminator
    }

    fn convert(&mut self, head: Block) -> Option<()> {
        let Terminator::Branch(condition, taken, other) = *self.terminator(head) else {
            return None;
        };
        if taken == head || other == head {
            return None;
        }
        if let (&Terminator::Jump(join), &Terminator::Jump(second)) =
            (self.terminator(taken), self.terminator(other))
            && join == second
        {
            self.flatten(head, condition, [taken, other], join)?;
            self.function.blocks[head].terminator = Terminator::Jump(join);
            return Some(());
        }
        self.convert_side(head, condition, taken, other, true)
            .or_else(|| self.convert_side(head, condition, other, taken, false))
    }

    /// Converts `side`, which runs when `condition` is `outcome`, if it may lead on to `join`.
    fn convert_side(
        &mut self,
        head: Block,
        condition: Value,
        side: Block,
        join: Block,
        outcome: bool,
    ) -> Option<()> {
        let arms = if outcome { [side, head] } else { [head, side] };
        match *self.terminator(side) {
            Terminator::Jump(target) if target == join => {
                self.flatten(head, condition, arms, join)?;
                self.function.blocks[head].terminator = Terminator::Jump(join);
            }
            Terminator::Branch(second, taken, other) if taken == join || other == join => {
                let onward = if taken == join { other } else { taken };
                if self.edges[onward] > MAX_EDGES {
                    return None;
                }
                self.flatten(head, condition, arms, join)?;
                rename_edge(self.function, onward, side, head);
                let mut builder = self.builder(head);
                // An `And` of what leads onward, or an `Or` of what leads to the join.
                let op = if taken == onward { BinaryOp::And } else { BinaryOp::Or };
                let is_inverted = outcome != (taken == onward);
                let first =
                    if is_inverted { builder.unary(UnaryOp::Not, condition) } else { condition };
                let combined = builder.binary(op, first, second);
                builder.branch(combined, taken, other);
            }
            _ => return None,
        }
        Some(())
    }

    fn builder(&mut self, block: Block) -> Builder<'_> {
        Builder { position: self.function.blocks[block].position, function: self.function, block }
    }

    /// Moves the code of `arms` into `head`, and makes their two edges to `join` one edge from
    /// `head`. An arm that is `head` stands for a direct edge. Gives none if that would not pay.
    fn flatten(
        &mut self,
        head: Block,
        condition: Value,
        arms: [Block; 2],
        join: Block,
    ) -> Option<()> {
        let sides = || arms.into_iter().filter(move |&arm| arm != head);
        let work = sides().map(|side| self.cost(side)).sum::<Option<usize>>()?;
        let phis = self.function.phis(join);
        let has_too_many_inputs = !phis.is_empty() && self.edges[join] > MAX_EDGES;
        if has_too_many_inputs || phis.len() > 8 * MAX_COST {
            return None;
        }
        let inputs = |&phi: &Value| arms.map(|arm| incoming_from(self.function, phi, arm));
        let inputs: Vec<[Value; 2]> = phis.iter().map(inputs).collect();
        if work + inputs.iter().filter(|[a, b]| a != b).count() > MAX_COST {
            return None;
        }

        for side in sides() {
            let values = std::mem::take(&mut self.function.blocks[side].values);
            self.function.blocks[head].values.extend(values);
        }
        let mut builder = self.builder(head);
        let choose = |[a, b]: [Value; 2]| if a == b { a } else { builder.select(condition, a, b) };
        let mut chosen = inputs.into_iter().map(choose).collect::<Vec<_>>().into_iter();
        edit_phis(self.function, join, |_, incoming| {
            incoming.retain(|edge| !arms.contains(&edge.0));
            incoming.extend(chosen.next().map(|value| (head, value)));
        });
        self.edges[join] -= 1;
        Some(())
    }

    /// What it costs to run `side` unconditionally; none if it must not be.
    fn cost(&self, side: Block) -> Option<usize> {
        use BinaryOp::*;
        let data = &self.function.blocks[side];
        if self.edges[side] != 1 || data.cold || data.values.len() > MAX_COST {
            return None;
        }
        let cost = |&value: &Value| match *self.function.op(value) {
            ref op if op.effect() != Effect::Pure => None,
            Op::Binary(SDiv | UDiv | SRem | URem, _, divisor) => {
                self.function.as_constant(divisor).map(|_| 5)
            }
            Op::Binary(FDiv, ..) | Op::Unary(UnaryOp::Sqrt, _) => Some(8),
            _ => Some(1),
        };
        data.values.iter().map(cost).sum()
    }

    /// Joins a small block that now follows only `head`, so that `head` can be an arm in its turn.
    fn absorb_join(&mut self, head: Block) {
        let Terminator::Jump(join) = *self.terminator(head) else { return };
        let data = &self.function.blocks[join];
        let successors = data.terminator.successors();
        if self.edges[join] == 1
            && data.values.len() <= 2 * MAX_COST
            && data.cold == self.function.blocks[head].cold
            && successors.iter().all(|&successor| self.edges[successor] <= MAX_EDGES)
        {
            absorb(self.function, head, join, &mut self.forwarding);
            for successor in successors {
                rename_edge(self.function, successor, join, head);
            }
        }
    }
}
