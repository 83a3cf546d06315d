//! Blocks, branches and phis.
//!
//! A block is lowered once one of its predecessors has been. All the blocks that dominate it have
//! then been too, whatever their order in the module, and blocks that nothing reaches are left out.

use cranecl_ir::{Block, Condition, Value};
use cranecl_stdlib::ElementFacts;
use rspirv::spirv::{LoopControl, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::call::Signature;
use super::{Lowerer, Target, Words};
use crate::binary::{Id, Instruction, number};
use crate::error::{Result, refuse, require};

/// A `switch` with more cases becomes a binary search.
const MAX_LINEAR_CASES: usize = 4;

#[derive(Default)]
struct Flow<'m> {
    /// The index in the body of each label, and its block once something leads there.
    labels: FxHashMap<Id, (usize, Option<Block>)>,
    pending: Vec<(usize, Block)>,
    /// The block in which the edge between two labels starts.
    edges: FxHashMap<(Id, Id), Block>,
    /// Each phi, with its label and its words.
    phis: Vec<(Id, Instruction<'m>, Words)>,
}

impl<'m> Lowerer<'_, 'm> {
    pub(super) fn blocks(&mut self, signature: &Signature<'m>, body: &[Instruction<'m>]) -> Result {
        let mut flow = Flow::default();
        for (index, label) in body.iter().enumerate().filter(|(_, it)| it.op == Op::Label) {
            if flow.labels.is_empty() {
                flow.pending.push((index, self.builder.block));
            }
            require!(
                flow.labels.insert(label.id, (index, None)).is_none(),
                "%{} is defined twice",
                label.id
            );
        }
        let Some(&(first, _)) = flow.pending.first() else { refuse!("the function has no body") };
        // No branch may lead back to the first block.
        flow.labels.remove(&body[first].id);
        while let Some((start, block)) = flow.pending.pop() {
            cranecl_ir::interrupt::check();
            self.builder.block = block;
            self.block(&mut flow, signature, &body[start..])
                .map_err(|error| error.at(body[start].place))?;
        }
        for (label, it, words) in &flow.phis {
            self.complete_phi(&flow, *label, it, words).map_err(|error| error.at(it.place))?;
        }
        Ok(())
    }

    /// Lowers the block that `rest` starts with.
    fn block(
        &mut self,
        flow: &mut Flow<'m>,
        signature: &Signature<'m>,
        rest: &[Instruction<'m>],
    ) -> Result {
        let (label, head) = (rest[0].id, self.builder.block);
        for it in rest[1..].iter().take_while(|it| it.op != Op::Label) {
            self.begin(it);
            if self.step(flow, signature, (label, head), it).map_err(|error| error.at(it.place))? {
                self.origins.terminators.push((self.builder.block, it.place));
                return Ok(());
            }
        }
        refuse!("the block does not end with a branch or a return")
    }

    /// Lowers one instruction, and says whether it ends its block.
    fn step(
        &mut self,
        flow: &mut Flow<'m>,
        signature: &Signature<'m>,
        (label, head): (Id, Block),
        it: &Instruction<'m>,
    ) -> Result<bool> {
        match it.op {
            Op::Branch => {
                let target = self.edge(flow, label, it.word(0)?)?;
                self.builder.jump(target);
            }
            Op::BranchConditional => {
                let [condition, taken, other] = it.words()?;
                let [condition] = self.operand(condition)?.words[..] else {
                    refuse!("the condition has to be one truth value")
                };
                let (taken, other) =
                    (self.edge(flow, label, taken)?, self.edge(flow, label, other)?);
                self.builder.branch(condition, taken, other);
            }
            Op::Switch => self.switch(flow, label, it)?,
            Op::Return | Op::Unreachable => self.leave(signature, None)?,
            Op::ReturnValue => self.leave(signature, Some(it.word(0)?))?,
            _ => {
                match it.op {
                    Op::Phi => {
                        let ty = self.unit.ty(it.ty)?;
                        let words: Words = self
                            .unit
                            .leaves(&ty)?
                            .iter()
                            .map(|leaf| self.builder.phi(leaf.ty, Vec::new()))
                            .collect();
                        flow.phis.push((label, *it, words.clone()));
                        self.define(it, words, Target::default())?;
                    }
                    Op::LoopMerge => self.builder.function.blocks[head].unroll = unrolling(it)?,
                    _ => self.instruction(it)?,
                }
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Notes an edge that starts in the current block, and gives the block at its end.
    fn edge(&mut self, flow: &mut Flow<'_>, from: Id, to: Id) -> Result<Block> {
        let Some((start, block)) = flow.labels.get_mut(&to) else {
            refuse!("%{to} is no block that a branch can lead to")
        };
        flow.edges.insert((from, to), self.builder.block);
        Ok(*block.get_or_insert_with(|| {
            let block = self.builder.function.add_block();
            flow.pending.push((*start, block));
            block
        }))
    }

    fn complete_phi(
        &mut self,
        flow: &Flow<'_>,
        label: Id,
        it: &Instruction<'_>,
        phis: &[Value],
    ) -> Result {
        let mut seen = FxHashSet::default();
        for &[value, parent] in it.operands.as_chunks().0 {
            if let Some(&block) = flow.edges.get(&(parent, label)).filter(|_| seen.insert(parent)) {
                let words = self.operand(value)?.words;
                require!(words.len() == phis.len(), "%{value} is not of the phi's type");
                phis.iter()
                    .zip(words)
                    .for_each(|(&phi, word)| self.builder.add_incoming(phi, block, word));
            }
        }
        Ok(())
    }

    fn switch(&mut self, flow: &mut Flow<'_>, label: Id, it: &Instruction<'_>) -> Result {
        let (selector, start) = (self.operand(it.word(0)?)?, self.builder.block);
        let (element, 1) = selector.ty.number()? else {
            refuse!("the selector has to be one integer")
        };
        require!(!element.is_floating(), "the selector has to be an integer");
        // The cases that share a target meet in a block of their own, so that it has one edge.
        let mut joins = FxHashMap::default();
        let mut join = |target| -> Result<Block> {
            if let Some(&known) = joins.get(&target) {
                return Ok(known);
            }
            self.builder.block = self.builder.function.add_block();
            let end = self.edge(flow, label, target)?;
            self.builder.jump(end);
            Ok(*joins.entry(target).or_insert(self.builder.block))
        };
        let (default, length) = (join(it.word(1)?)?, element.width().div_ceil(32) as usize);
        require!(it.rest(2).len().is_multiple_of(length + 1), "a case lacks its target");
        let mask = u64::MAX >> (64 - element.width());
        let cases = it
            .rest(2)
            .chunks(length + 1)
            .map(|case| Ok((number(&case[..length]) & mask, join(case[length])?)));
        let mut cases = cases.collect::<Result<Vec<_>>>()?;
        cases.sort_unstable();
        self.builder.block = start;
        self.dispatch(selector.words[0], &cases, default);
        Ok(())
    }

    fn dispatch(&mut self, selector: Value, cases: &[(u64, Block)], default: Block) {
        let fork = |lowerer: &mut Self, condition, number: u64, taken| {
            let builder = &mut lowerer.builder;
            let (number, other) =
                (builder.int(builder.ty(selector), number as i64), builder.function.add_block());
            let holds = builder.compare(condition, selector, number);
            builder.branch(holds, taken, other);
            builder.block = other;
        };
        if cases.len() <= MAX_LINEAR_CASES {
            cases.iter().for_each(|&(number, target)| fork(self, Condition::Eq, number, target));
            return self.builder.jump(default);
        }
        let ((below, rest), lower) =
            (cases.split_at(cases.len() / 2), self.builder.function.add_block());
        fork(self, Condition::ULt, rest[0].0, lower);
        self.dispatch(selector, rest, default);
        self.builder.block = lower;
        self.dispatch(selector, below, default);
    }
}

/// The unrolling hint of an `OpLoopMerge`.
fn unrolling(it: &Instruction<'_>) -> Result<Option<u8>> {
    let control = LoopControl::from_bits_truncate(it.word(2)?);
    Ok(if control.contains(LoopControl::DONT_UNROLL) {
        Some(1)
    } else if control == LoopControl::PARTIAL_COUNT {
        Some(it.word(3)?.clamp(1, u8::MAX.into()) as u8)
    } else {
        control.contains(LoopControl::UNROLL).then_some(u8::MAX)
    })
}
