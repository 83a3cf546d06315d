//! Copies the live part of one function into another.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::analysis::Cfg;
use crate::{Block, Function, Op, Position, Value, ValueData};

/// Renumbers a function in program order without its leftovers, so that side tables are small.
pub(super) fn compact(function: &mut Function) {
    *function = with_arguments(function, &[]);
}

/// A compact copy of `source` in which the given parameters are constants with the given bits.
pub(super) fn with_arguments(source: &Function, constants: &[Option<u64>]) -> Function {
    let mut copy = Function::new(&*source.name, source.params.clone(), source.results.clone());
    (copy.linkage, copy.inlining) = (source.linkage, source.inlining);
    let arguments: Vec<_> = (0..source.params.len())
        .map(|index| match constants.get(index) {
            Some(&Some(bits)) => copy.constant(source.params[index], bits),
            _ => copy.param(index),
        })
        .collect();
    copy_body(source, &mut copy, Function::ENTRY, &arguments, Position::default());
    copy
}

/// Copies the body of `source` into `target`, starting in its empty block `entry`, and gives the
/// copied blocks in reverse postorder. `call` is the call that the body replaces, if any. What has
/// no position of its own gets that.
pub(super) fn copy_body(
    source: &Function,
    target: &mut Function,
    entry: Block,
    arguments: &[Value],
    call: Position,
) -> Vec<Block> {
    let cfg = Cfg::new(source);
    let copies: Vec<Block> = cfg
        .order()
        .iter()
        .map(|&block| if block == Function::ENTRY { entry } else { target.add_block() })
        .collect();
    let calls = vec![None; 1 + source.inlined_calls.len()];
    let mut copier = Copier { source, target, arguments, values: SecondaryMap::new(), call, calls };
    copier.values.resize(source.values.len());
    copier.calls[0] = (call.line == 0).then_some(0);

    let mut phis = Vec::new();
    for (&block, &copy) in cfg.order().iter().zip(&copies) {
        let mut data = source.blocks[block].clone();
        for value in &mut data.values {
            let mut definition = source.values[*value].clone();
            definition.position = copier.position(definition.position);
            let is_phi = matches!(definition.op, Op::Phi(_));
            if !is_phi {
                definition.op.map_operands(|operand| copier.value(operand));
            }
            *value = copier.define(*value, definition);
            phis.extend(is_phi.then_some(*value));
        }
        data.position = copier.position(data.position);
        data.terminator.map_operands(|operand| copier.value(operand));
        data.terminator.map_successors(|successor| copies[cfg.rank(successor)]);
        copier.target.blocks[copy] = data;
    }
    for phi in phis {
        let mut op = std::mem::replace(&mut copier.target.values[phi].op, Op::Fence);
        if let Op::Phi(incoming) = &mut op {
            incoming.retain(|&(block, _)| cfg.is_reachable(block));
            for edge in incoming {
                *edge = (copies[cfg.rank(edge.0)], copier.value(edge.1));
            }
        }
        copier.target.values[phi].op = op;
    }
    copies
}

struct Copier<'a> {
    source: &'a Function,
    target: &'a mut Function,
    arguments: &'a [Value],
    values: SecondaryMap<Value, PackedOption<Value>>,
    call: Position,
    /// What each [`Position::inlined_at`] of the source has become. Only those in use are copied.
    calls: Vec<Option<u32>>,
}

impl Copier<'_> {
    /// The position of a copied instruction. Adds its chain of inlined calls to the target.
    fn position(&mut self, own: Position) -> Position {
        if own.line == 0 {
            return self.call;
        }
        let (mut missing, mut number) = (Vec::new(), own.inlined_at as usize);
        while self.calls[number].is_none() && missing.last() != Some(&0) {
            missing.push(number);
            number = number
                .checked_sub(1)
                .map_or(0, |it| self.source.inlined_calls[it].inlined_at as usize);
        }
        for number in missing.into_iter().rev() {
            let call = number
                .checked_sub(1)
                .map_or(self.call, |it| self.position(self.source.inlined_calls[it]));
            self.target.inlined_calls.push(call);
            self.calls[number] = Some(self.target.inlined_calls.len() as u32);
        }
        Position { inlined_at: self.calls[own.inlined_at as usize].unwrap_or(0), ..own }
    }

    fn define(&mut self, original: Value, definition: ValueData) -> Value {
        let copy = self.target.values.push(definition);
        self.values[original] = Some(copy).into();
        copy
    }

    /// The copy of a leaf, or of an instruction that has been copied.
    fn value(&mut self, original: Value) -> Value {
        if let Some(copy) = self.values[original].expand() {
            return copy;
        }
        let ValueData { op, ty, .. } = &self.source.values[original];
        debug_assert!(op.is_leaf(), "{original} is used before it is defined");
        let copy = match *op {
            Op::Param(index) => self.arguments[index as usize],
            Op::Slot(slot) => {
                let slot = self.target.slots.push(self.source.slots[slot].clone());
                self.target.leaf(Op::Slot(slot), *ty)
            }
            _ => self.target.leaf(op.clone(), *ty),
        };
        self.values[original] = Some(copy).into();
        copy
    }
}
