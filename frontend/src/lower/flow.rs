//! Blocks and the edges between them. Tracks what control can reach, so dead code is left out.

use cranecl_ir::{Block, Escape, Function, Op, Terminator, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::{Lowerer, Words};
use crate::program::LabelId;

#[derive(Default)]
pub(super) struct Flow {
    /// Whether nothing leads to the current block.
    pub is_dead: bool,
    /// The blocks that live code jumps to, or may yet.
    entered: EntitySet<Block>,
    labels: FxHashMap<LabelId, Block>,
    pub break_targets: Vec<Block>,
    pub continue_targets: Vec<Block>,
    /// Where the next iteration of each enclosing loop begins, if it may repeat.
    pub next_iterations: Vec<Block>,
    pub escapes: Vec<Escape>,
    has_phis: bool,
}

impl Lowerer<'_, '_, '_> {
    pub(super) fn add_block(&mut self) -> Block {
        self.builder.function.add_block()
    }

    pub(super) fn label_block(&mut self, label: LabelId) -> Block {
        *self.flow.labels.entry(label).or_insert_with(|| self.builder.function.add_block())
    }

    /// Continues in `block`, after the current block has been ended.
    pub(super) fn enter(&mut self, block: Block) {
        self.builder.block = block;
        self.flow.is_dead = !self.flow.entered.contains(block);
        self.unit.variables.forget();
    }

    /// Counts `block` as reached, as a jump to it may follow.
    pub(super) fn expect_jump(&mut self, block: Block) {
        self.flow.entered.insert(block);
    }

    pub(super) fn jump(&mut self, target: Block) {
        self.write_back();
        self.note_edge(target);
        self.builder.jump(target);
    }

    pub(super) fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        if let Some(known) = self.builder.function.as_constant(condition) {
            return self.jump(if known != 0 { if_true } else { if_false });
        }
        self.write_back();
        self.note_edge(if_true);
        self.note_edge(if_false);
        self.builder.branch(condition, if_true, if_false);
    }

    /// Continues at `target`, which no later code jumps to. If no earlier code does either, the
    /// current block simply goes on.
    pub(super) fn fall_into(&mut self, target: Block) {
        if self.flow.entered.contains(target) {
            self.jump(target);
            self.enter(target);
        }
    }

    /// Continues in a block that nothing leads to.
    pub(super) fn enter_dead_code(&mut self) {
        let block = self.add_block();
        self.enter(block);
    }

    /// Jumps to `target`, bringing `words` for [`Self::merge`].
    pub(super) fn arrive(&mut self, target: Block, words: Words) -> (Block, Words) {
        self.jump(target);
        (self.builder.block, words)
    }

    /// Enters the block where two ways meet, and gives the words that came with the one taken.
    pub(super) fn merge(&mut self, join: Block, ways: [(Block, Words); 2]) -> Words {
        self.enter(join);
        self.flow.has_phis = true;
        let [(first, first_words), (second, second_words)] = ways;
        let phi = |(a, b)| self.builder.phi(self.builder.ty(a), vec![(first, a), (second, b)]);
        first_words.into_iter().zip(second_words).map(phi).collect()
    }

    /// Takes the edges that can never be followed out of every phi.
    pub(super) fn prune_phis(&mut self) {
        if !self.flow.has_phis {
            return;
        }
        let function = &mut *self.builder.function;
        let mut reached = EntitySet::new();
        let mut pending = vec![Function::ENTRY];
        while let Some(block) = pending.pop() {
            let successors = function.blocks[block].terminator.successors();
            if reached.insert(block) {
                pending.extend(successors);
            }
        }
        for value in function.values.values_mut() {
            if let Op::Phi(incoming) = &mut value.op {
                incoming.retain(|&(block, _)| reached.contains(block));
            }
        }
    }

    /// Ends the block with a return. What it changed in variables no longer matters.
    pub(super) fn leave(&mut self, results: Vec<Value>) {
        self.unit.variables.discard_changes();
        self.builder.terminate(Terminator::Return(results));
    }

    /// Notes that the current block may leave a loop, for [`cranecl_ir::keep_in_loops`].
    pub(super) fn note_escape(&mut self) {
        let (from, nexts) = (self.builder.block, self.flow.next_iterations.iter());
        self.flow.escapes.extend(nexts.map(|&next| Escape { from, next }));
    }

    fn note_edge(&mut self, target: Block) {
        if !self.flow.is_dead {
            self.flow.entered.insert(target);
        }
    }
}
