//! Small edits and measures of a function, for the passes and for code generation.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::analysis::Cfg;
use crate::{Block, BlockData, Builder, Function, Op, Terminator, Value};

/// Replacements of values, gathered during a pass and made in one sweep, as there are no use lists.
#[derive(Default)]
pub struct Forwarding {
    targets: SecondaryMap<Value, PackedOption<Value>>,
    count: usize,
}

impl Forwarding {
    /// For a pass that expects to replace many of `function`'s values.
    pub fn with_room(function: &Function) -> Self {
        Self { targets: SecondaryMap::with_capacity(function.values.len()), count: 0 }
    }

    /// Arranges for `old` to leave its block, and for its users to use `new`.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.targets[old] = Some(new).into();
        self.count += 1;
    }

    /// How many values have been replaced.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether `value` has been replaced.
    pub fn is_replaced(&self, value: Value) -> bool {
        self.targets[value].is_some()
    }

    /// What stands for `value` after all replacements so far.
    #[inline]
    pub fn resolve(&mut self, mut value: Value) -> Value {
        while let Some(next) = self.targets[value].expand() {
            if self.targets[next].is_some() {
                self.targets[value] = self.targets[next];
            }
            value = next;
        }
        value
    }

    /// Makes the replacements in `blocks`.
    pub fn apply(&mut self, function: &mut Function, blocks: &[Block]) {
        if self.count == 0 {
            return;
        }
        for &block in blocks {
            let data = &mut function.blocks[block];
            data.values.retain(|&value| !self.is_replaced(value));
            for &value in &data.values {
                function.values[value].op.map_operands(|operand| self.resolve(operand));
            }
            data.terminator.map_operands(|operand| self.resolve(operand));
        }
    }
}

/// The number of instructions in `blocks`, terminators included.
pub fn size_of(function: &Function, blocks: &[Block]) -> usize {
    blocks.iter().map(|&block| function.blocks[block].values.len() + 1).sum()
}

/// The instructions of the reachable blocks, definitions before uses.
pub fn instructions<'f>(function: &'f Function, cfg: &'f Cfg) -> impl Iterator<Item = Value> + 'f {
    cfg.order().iter().flat_map(|&block| function.blocks[block].values.iter().copied())
}

/// How often each value is used.
pub fn count_uses(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::new();
    uses.resize(function.values.len());
    for &block in cfg.order() {
        function.for_each_use(block, |operand| uses[operand] += 1);
    }
    uses
}

/// The edges of a phi; none for another value.
pub fn incoming(function: &Function, phi: Value) -> &[(Block, Value)] {
    match function.op(phi) {
        Op::Phi(incoming) => incoming,
        _ => &[],
    }
}

/// The edges of a phi, to be changed.
pub fn incoming_mut(function: &mut Function, phi: Value) -> &mut Vec<(Block, Value)> {
    match &mut function.values[phi].op {
        Op::Phi(incoming) => incoming,
        other => unreachable!("{other:?} is not a phi"),
    }
}

/// The value of `phi` on the edge from `predecessor`.
pub fn incoming_from(function: &Function, phi: Value, predecessor: Block) -> Value {
    let edge = incoming(function, phi).iter().find(|&&(source, _)| source == predecessor);
    edge.expect("a phi lists each predecessor").1
}

/// Calls `edit` on each phi of `block`, with its edges.
pub fn edit_phis(
    function: &mut Function,
    block: Block,
    mut edit: impl FnMut(Value, &mut Vec<(Block, Value)>),
) {
    for &value in &function.blocks[block].values {
        match &mut function.values[value].op {
            Op::Phi(incoming) => edit(value, incoming),
            _ => break,
        }
    }
}

/// Tells the phis of `block` that the edge from `old` now comes from `new`.
pub fn rename_predecessor(function: &mut Function, block: Block, old: Block, new: Block) {
    edit_phis(function, block, |_, incoming| {
        incoming.iter_mut().filter(|edge| edge.0 == old).for_each(|edge| edge.0 = new);
    });
}

/// Points the edge from `source` to `old` at `new`, leaving phis to the caller.
pub fn redirect(function: &mut Function, source: Block, old: Block, new: Block) {
    let terminator = &mut function.blocks[source].terminator;
    terminator.map_successors(|target| if target == old { new } else { target });
}

/// Adds an empty block that jumps to `target`, with the position and coldness of `like`.
pub fn add_jump_block(function: &mut Function, like: Block, target: Block) -> Block {
    let block = function.add_block();
    function.blocks[block].terminator = Terminator::Jump(target);
    function.blocks[block].position = function.blocks[like].position;
    function.blocks[block].cold = function.blocks[like].cold;
    block
}

/// Puts an empty block on an edge.
pub fn split_edge(function: &mut Function, source: Block, target: Block) -> Block {
    let middle = add_jump_block(function, source, target);
    redirect(function, source, target, middle);
    rename_predecessor(function, target, source, middle);
    middle
}

/// Rebuilds `block`. `visit` may append instructions, and says whether the old one follows them.
pub fn rewrite_block(
    function: &mut Function,
    block: Block,
    mut visit: impl FnMut(&mut Builder<'_>, Value) -> bool,
) {
    let old = std::mem::take(&mut function.blocks[block].values);
    let mut builder = Builder::new(function, block);
    for value in old {
        builder.position = builder.function.values[value].position;
        if visit(&mut builder, value) {
            builder.function.blocks[block].values.push(value);
        }
    }
}

/// Moves the instructions of `block` from `index` on, and its terminator, to a new block that it
/// jumps to.
pub fn split_block(function: &mut Function, block: Block, index: usize) -> Block {
    let tail = function.add_block();
    let head = &mut function.blocks[block];
    let values = head.values.split_off(index);
    let terminator = std::mem::replace(&mut head.terminator, Terminator::Jump(tail));
    let (position, cold) = (head.position, head.cold);
    for successor in terminator.successors() {
        rename_predecessor(function, successor, block, tail);
    }
    function.blocks[tail] = BlockData { values, terminator, position, cold, unroll: None };
    tail
}

/// Gives a memory access another address, which is always its first operand.
pub fn set_address(op: &mut Op, address: Value) {
    let mut replacement = Some(address);
    op.map_operands(|operand| replacement.take().unwrap_or(operand));
}

/// After edges have been removed: drops them from the phis, and gives the new graph.
pub fn prune_phis(function: &mut Function) -> Cfg {
    let cfg = Cfg::new(function);
    let mut leads_to: SecondaryMap<Block, PackedOption<Block>> = SecondaryMap::new();
    for &block in cfg.order() {
        for &source in cfg.predecessors(block) {
            leads_to[source] = Some(block).into();
        }
        edit_phis(function, block, |_, incoming| {
            incoming.retain(|&(source, _)| leads_to[source].expand() == Some(block));
        });
    }
    cfg
}
