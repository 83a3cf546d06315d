//! Replaces branches around a little pure arithmetic with selects, and two tests that share an
//! outcome with one. Inner shapes go first, so that nests collapse in one pass.

mod zip;

use cranelift_entity::SecondaryMap;

use self::zip::Zip;
use super::merge_blocks::absorb;
use crate::analysis::Cfg;
use crate::edit::{Forwarding, edit_phis, incoming_from, rename_predecessor};
use crate::{BinaryOp, Block, Builder, Function, Terminator, UnaryOp, Value};

/// The most work, in simple instructions, that a branch is traded for.
const MAX_COST: usize = 14;
/// The most instructions in an arm, counting those that the other arm shares.
const MAX_ARM: usize = 64;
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
        if let (Terminator::Return(first), Terminator::Return(second)) =
            (self.terminator(taken), self.terminator(other))
        {
            let inputs = first.iter().zip(second).map(|(&a, &b)| [a, b]).collect();
            let results = self.run_both(head, condition, [taken, other], inputs)?;
            self.function.blocks[head].terminator = Terminator::Return(results);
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
                rename_predecessor(self.function, onward, side, head);
                let position = self.function.blocks[head].position;
                let mut builder = Builder { function: self.function, block: head, position };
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

    /// Moves the code of `arms` into `head`, and makes their two edges to `join` one edge from
    /// `head`. An arm that is `head` stands for a direct edge. Gives none if that would not pay.
    fn flatten(
        &mut self,
        head: Block,
        condition: Value,
        arms: [Block; 2],
        join: Block,
    ) -> Option<()> {
        let phis = self.function.phis(join);
        let has_too_many_inputs = !phis.is_empty() && self.edges[join] > MAX_EDGES;
        if has_too_many_inputs || phis.len() > 2 * MAX_ARM {
            return None;
        }
        let inputs = |&phi: &Value| arms.map(|arm| incoming_from(self.function, phi, arm));
        let inputs = phis.iter().map(inputs).collect();
        let mut chosen = self.run_both(head, condition, arms, inputs)?.into_iter();
        edit_phis(self.function, join, |_, incoming| {
            incoming.retain(|edge| !arms.contains(&edge.0));
            incoming.extend(chosen.next().map(|value| (head, value)));
        });
        self.edges[join] -= 1;
        Some(())
    }

    /// Moves the code of `arms` into `head` if that pays, and selects between each pair of `inputs`.
    fn run_both(
        &mut self,
        head: Block,
        condition: Value,
        arms: [Block; 2],
        mut inputs: Vec<[Value; 2]>,
    ) -> Option<Vec<Value>> {
        let [first, second] = arms.map(|arm| {
            let data = &self.function.blocks[arm];
            let can_move = self.edges[arm] == 1 && !data.cold && data.values.len() <= MAX_ARM;
            if arm == head { Some(&[][..]) } else { can_move.then_some(&data.values[..]) }
        });
        let zip = Zip::new(self.function, first?, second?)?;
        inputs.iter_mut().for_each(|pair| pair[1] = zip.twin_of(pair[1]));
        if zip.cost + inputs.iter().filter(|[a, b]| a != b).count() > MAX_COST {
            return None;
        }
        for arm in arms.into_iter().filter(|&arm| arm != head) {
            self.function.blocks[arm].values.clear();
        }
        let position = self.function.blocks[head].position;
        let mut builder = Builder { function: self.function, block: head, position };
        zip.append(&mut builder, condition, &mut self.forwarding);
        let choose = |[a, b]: [Value; 2]| if a == b { a } else { builder.select(condition, a, b) };
        Some(inputs.into_iter().map(choose).collect())
    }

    /// Joins a small block that now follows only `head`, so that `head` can be an arm in its turn.
    fn absorb_join(&mut self, head: Block) {
        let Terminator::Jump(join) = *self.terminator(head) else { return };
        let data = &self.function.blocks[join];
        let successors = data.terminator.successors();
        if self.edges[join] == 1
            && data.values.len() <= MAX_ARM
            && data.cold == self.function.blocks[head].cold
            && successors.iter().all(|&successor| self.edges[successor] <= MAX_EDGES)
        {
            absorb(self.function, head, join, &mut self.forwarding);
            for successor in successors {
                rename_predecessor(self.function, successor, join, head);
            }
        }
    }
}
