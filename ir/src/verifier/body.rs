//! Verifies the shape of a function: its edges, its phis and that definitions come before uses.

use cranelift_entity::SecondaryMap;

use super::typing::{verify_leaf, verify_terminator, verify_types};
use super::{Part, Verdict, require, verify_extent};
use crate::analysis::{Cfg, Dominators};
use crate::{Block, Function, Linkage, Module, Op, Position, Terminator, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Scalar,
    Vectorized,
}

/// A block and an index into its instructions.
type Point = (Block, usize);

pub(super) fn verify(
    module: &Module,
    function: &Function,
    form: Form,
) -> Result<(), (Part, String)> {
    verify_signature(function).map_err(|message| (Part::Signature, message))?;
    for (slot, data) in &function.slots {
        verify_extent(data.size, data.align).map_err(|message| (Part::Slot(slot), message))?;
    }
    if function.linkage == Linkage::Imported {
        return Ok(());
    }
    if form == Form::Scalar && !function.leaves_are_interned() {
        let message = "a constant or other leaf was changed in place, or not made by `leaf`";
        return Err((Part::Signature, message.into()));
    }
    verify_edges(function)?;

    let cfg = Cfg::new(function);
    let mut definitions = SecondaryMap::with_capacity(function.values.len());
    for &block in cfg.order() {
        for (index, &value) in function.blocks[block].values.iter().enumerate() {
            if !function.values.is_valid(value) {
                return Err((Part::Terminator(block), format!("{value} does not exist")));
            }
            if Option::replace(&mut definitions[value], (block, index)).is_some() {
                return Err((Part::Instruction(value), "it is listed twice".into()));
            }
        }
    }
    let dominators = Dominators::new(&cfg);
    let body = Body { module, function, form, cfg: &cfg, dominators, definitions };
    for &block in cfg.order() {
        for (index, &value) in function.blocks[block].values.iter().enumerate() {
            body.instruction(value, (block, index))
                .map_err(|message| (Part::Instruction(value), message))?;
        }
        body.terminator(block).map_err(|message| (Part::Terminator(block), message))?;
    }
    Ok(())
}

fn verify_signature(function: &Function) -> Verdict {
    require!(!function.params.contains(&Type::Void), "a parameter cannot be void");
    require!(!function.results.contains(&Type::Void), "a result cannot be void");
    let entry = function.blocks.get(Function::ENTRY).ok_or("there is no entry block")?;
    require!(
        function.linkage != Linkage::Imported
            || (entry.values.is_empty() && entry.terminator.successors().is_empty()),
        "an imported function cannot have a body"
    );
    Ok(())
}

/// Checks what [`Cfg`] takes on trust.
fn verify_edges(function: &Function) -> Result<(), (Part, String)> {
    for (block, data) in &function.blocks {
        let successors = data.terminator.successors();
        if let Some(target) = successors.iter().find(|&&next| !function.blocks.is_valid(next)) {
            return Err((Part::Terminator(block), format!("{target} does not exist")));
        }
    }
    Ok(())
}

struct Body<'a> {
    module: &'a Module,
    function: &'a Function,
    form: Form,
    cfg: &'a Cfg,
    dominators: Dominators,
    definitions: SecondaryMap<Value, Option<Point>>,
}

impl Body<'_> {
    fn instruction(&self, value: Value, point: Point) -> Verdict {
        let data = &self.function.values[value];
        require!(!data.op.is_leaf(), "a constant or other leaf cannot lie in a block");
        self.position(data.position)?;
        if let Op::Phi(incoming) = &data.op {
            self.phi(incoming, point)?;
        } else {
            let (mut verdict, mut index) = (Ok(()), 0);
            data.op.for_each_operand(|operand| {
                if verdict.is_ok() {
                    verdict = self.operand(operand, index, point);
                }
                index += 1;
            });
            verdict?;
        }
        if let Op::Result(call, _) = data.op {
            require!(
                self.definitions[call].is_some_and(|(block, _)| block == point.0),
                "a result must follow its call in the same block"
            );
        }
        let is_packet = matches!(data.op, Op::Packet(..));
        if self.form == Form::Scalar {
            require!(
                !is_packet && data.lanes == 1,
                "only code generation may use packets or lanes"
            );
        } else if is_packet {
            return Ok(());
        } else {
            self.lanes(value)?;
        }
        verify_types(self.module, self.function, data)
    }

    fn lanes(&self, value: Value) -> Verdict {
        let data = &self.function.values[value];
        require!(data.lanes > 0, "it has no lanes");
        let mut wrong = None;
        data.op.for_each_operand(|operand| {
            let lanes = self.function.values[operand].lanes;
            // Each result of a call has lanes of its own.
            if lanes != 1 && lanes != data.lanes && !matches!(data.op, Op::Result(..)) {
                wrong = Some(format!("{operand} has {lanes} lanes, not 1 or {}", data.lanes));
            }
        });
        wrong.map_or(Ok(()), Err)
    }

    fn phi(&self, incoming: &[(Block, Value)], (block, index): Point) -> Verdict {
        let before = self.function.blocks[block].values[..index].last();
        require!(
            before.is_none_or(|&before| matches!(self.function.op(before), Op::Phi(_))),
            "phis must come first in their block"
        );
        require!(block != Function::ENTRY, "the entry block cannot have a phi");
        let mut listed: Vec<Block> = incoming.iter().map(|&(from, _)| from).collect();
        let mut predecessors = self.cfg.predecessors(block).to_vec();
        listed.sort_unstable();
        predecessors.sort_unstable();
        require!(
            listed == predecessors,
            "a phi must list each block that leads to it once, and no other ({} in all)",
            predecessors.len()
        );
        incoming
            .iter()
            .enumerate()
            .try_for_each(|(index, &(from, value))| self.operand(value, index, (from, usize::MAX)))
    }

    fn terminator(&self, block: Block) -> Verdict {
        let data = &self.function.blocks[block];
        self.position(data.position)?;
        require!(
            !data.terminator.successors().contains(&Function::ENTRY),
            "no edge may lead to the entry block"
        );
        for (index, &operand) in data.terminator.operands().iter().enumerate() {
            self.operand(operand, index, (block, usize::MAX))?;
        }
        if let Terminator::Branch(_, taken, other) = data.terminator {
            require!(taken != other, "the two targets of a branch must differ");
        }
        verify_terminator(self.function, &data.terminator)
    }

    fn operand(&self, operand: Value, index: usize, (block, before): Point) -> Verdict {
        let number = index + 1;
        let Some(data) = self.function.values.get(operand) else {
            return Err(format!("operand {number} does not exist"));
        };
        if data.op.is_leaf() {
            require!(
                self.form == Form::Vectorized || data.lanes == 1,
                "operand {number} has lanes"
            );
            return verify_leaf(self.module, self.function, data)
                .map_err(|message| format!("operand {number}: {message}"));
        }
        let Some((home, place)) = self.definitions[operand] else {
            return Err(format!("operand {number} is not defined in any block that can run"));
        };
        require!(
            if home == block { place < before } else { self.dominators.dominates(home, block) },
            "operand {number} is not defined on every path that leads here"
        );
        Ok(())
    }

    fn position(&self, position: Position) -> Verdict {
        require!(
            position.line == 0 || usize::from(position.file) < self.module.files.len(),
            "its position names file {}, which is not listed",
            position.file
        );
        Ok(())
    }
}
