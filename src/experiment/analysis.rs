//! The facts about a function that most passes need.

use cranecl_runtime::ir::analysis::{Graph, Groups};

use super::{Block, Function, Loop, Value};

/// The control flow, dominators, loops and uses of a function. It knows only the blocks that the
/// entry reaches, and is stale once the function changes.
#[derive(Clone, Debug)]
pub struct Analysis {
    graph: Graph,
    users: Groups<Value, User>,
}

/// A place that uses a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// An instruction, which may be a phi.
    Instruction(Value),
    /// The branch or return that ends a block.
    Terminator(Block),
}

impl Analysis {
    /// Takes near-linear time.
    pub fn new(function: &Function) -> Self {
        let (graph, mut uses) = (Graph::new(function), Vec::new());
        for &block in graph.cfg.order() {
            let data = &function.blocks[block];
            for &value in &data.values {
                function.op(value).for_each_operand(|it| uses.push((it, User::Instruction(value))));
            }
            uses.extend(data.terminator.operands().iter().map(|&it| (it, User::Terminator(block))));
        }
        Self { graph, users: Groups::new(function.values.len(), &uses) }
    }

    /// The blocks, each after those that dominate it.
    pub fn blocks(&self) -> &[Block] {
        self.graph.cfg.order()
    }

    /// The blocks with an edge to `block`.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.graph.cfg.predecessors(block)
    }

    /// Whether every path to `block` passes `dominator`, or is `block` itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.graph.dominators.dominates(dominator, block)
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.graph.dominators.parent(block)
    }

    /// The block that holds an instruction; none for a constant, a parameter or another leaf.
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.graph.definitions.block(value)
    }

    /// The places that use a value, once for each operand.
    pub fn users(&self, value: Value) -> &[User] {
        &self.users[value]
    }

    /// The natural loops. A cycle with several entries is none.
    pub fn loops(&self) -> impl Iterator<Item = Loop> + use<> {
        self.graph.loops.iter()
    }

    /// The loops that hold `block`, from the inside out.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Loop> {
        self.graph.around(block)
    }

    /// The block through which a loop is entered.
    pub fn header(&self, id: Loop) -> Block {
        self.graph.loops.header(id)
    }

    /// The blocks of a loop, with those of its inner loops.
    pub fn loop_blocks(&self, id: Loop) -> &[Block] {
        self.graph.loops.blocks(id)
    }

    /// The blocks outside a loop that lead to its header.
    pub fn entries(&self, id: Loop) -> impl Iterator<Item = Block> {
        self.graph.loops.entries(id, &self.graph.cfg)
    }

    /// The blocks inside a loop that lead back to its header.
    pub fn latches(&self, id: Loop) -> impl Iterator<Item = Block> {
        self.graph.loops.latches(id, &self.graph.cfg)
    }

    /// Whether `value` is defined outside a loop.
    pub fn is_invariant(&self, id: Loop, value: Value) -> bool {
        self.graph.is_invariant(id, value)
    }
}

/// Makes every user of `old` use `new`, apart from `new` itself. It takes linear time, so replace
/// many values with [`rewrite`](super::rewrite).
pub fn replace_uses(function: &mut Function, old: Value, new: Value) {
    let replace = |operand| if operand == old { new } else { operand };
    let others = function.values.iter_mut().filter(|it| it.0 != new);
    others.for_each(|(_, data)| data.op.map_operands(replace));
    function.blocks.values_mut().for_each(|block| block.terminator.map_operands(replace));
}
