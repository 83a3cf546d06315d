//! The order of the passes for one function.
//!
//! Every repetition has a fixed bound, so the pipeline is as near linear as its passes are.

use super::inline::Inliner;
use super::{Observer, Options, Step, unroll};
use crate::analysis::{Assumptions, CallGraph, callees};
use crate::{Function, Module};

/// Pointers to slots may be kept in slots, and offsets may only become constants by promotion.
const PROMOTION_ROUNDS: usize = 6;
/// Each round inlines one more level of calls, with the constants that the last one exposed.
const INLINING_ROUNDS: usize = 4;
/// Each round unrolls, or moves accesses out of, one more level of a nest.
const UNROLLING_ROUNDS: usize = 6;
const LOOP_MEMORY_ROUNDS: usize = 3;
const BRANCH_ROUNDS: usize = 3;

/// What the passes know beyond the function at hand, which is not in the module meanwhile.
pub(super) struct Pipeline<'a> {
    pub graph: &'a CallGraph,
    pub assumptions: &'a Assumptions,
    pub inliner: Inliner<'a>,
    pub unrolling_budget: usize,
    observer: Observer<'a>,
}

impl<'a> Pipeline<'a> {
    pub fn new(
        graph: &'a CallGraph,
        options: &'a Options,
        assumptions: &'a Assumptions,
        observer: Observer<'a>,
    ) -> Self {
        let inliner = Inliner::new(graph, options);
        Self { graph, assumptions, inliner, unrolling_budget: unroll::BUDGET, observer }
    }

    /// Optimizes a function as the front end wrote it.
    pub fn optimize(&mut self, function: &mut Function, module: &Module) {
        let mut run = Run { pipeline: self, function, module };
        run.step(Step::Absorb);
        run.step(Step::MergeBlocks);
        run.step(Step::Promote);
        run.step(Step::Simplify);
        run.step(Step::Compact);
        run.promote();
        run.refine();
    }

    /// Optimizes a function again, now that more is known.
    pub fn specialize(&mut self, function: &mut Function, module: &Module) {
        let mut run = Run { pipeline: self, function, module };
        run.step(Step::Simplify);
        run.promote();
        run.refine();
    }
}

struct Run<'r, 'a> {
    pipeline: &'r mut Pipeline<'a>,
    function: &'r mut Function,
    module: &'r Module,
}

impl Run<'_, '_> {
    fn step(&mut self, step: Step) -> bool {
        if self.module.skipped_passes.contains(&step.name()) {
            return false;
        }
        if step.needs_branches() && self.function.blocks.len() == 1 {
            return false;
        }
        crate::interrupt::check();
        let changed = step.apply(self.pipeline, self.function, self.module);
        (self.pipeline.observer)(step.name(), self.function);
        changed
    }

    /// Takes a step, and simplifies what it leaves.
    fn step_and_simplify(&mut self, step: Step) -> bool {
        let changed = self.step(step);
        if changed {
            self.step(Step::Simplify);
        }
        changed
    }

    fn promote(&mut self) {
        for _ in 0..PROMOTION_ROUNDS {
            if self.function.slots.is_empty() || !self.step_and_simplify(Step::Promote) {
                break;
            }
        }
    }

    fn tidy_branches(&mut self) {
        for _ in 0..BRANCH_ROUNDS {
            self.step(Step::MergeBlocks);
            self.step_and_simplify(Step::NarrowPhis);
            if !(self.step(Step::IfConvert) | self.step(Step::ThreadJumps)) {
                return;
            }
            self.step(Step::Simplify);
        }
        self.step(Step::MergeBlocks);
    }

    fn refine(&mut self) {
        self.pipeline.unrolling_budget = unroll::BUDGET;
        for _ in 0..INLINING_ROUNDS {
            if callees(self.function).is_empty() || !self.step_and_simplify(Step::Inline) {
                break;
            }
            self.promote();
        }
        self.tidy_branches();
        self.step_and_simplify(Step::LoopFlags);
        let mut has_unrolled = false;
        for _ in 0..UNROLLING_ROUNDS {
            if !self.step(Step::Unroll) {
                break;
            }
            has_unrolled = true;
            self.step(Step::MergeBlocks);
            self.step(Step::Simplify);
            self.promote();
        }
        if self.step_and_simplify(Step::FoldRanges) || has_unrolled {
            self.tidy_branches();
        }

        let mut is_untidy = self.step(Step::ForwardMemory) | self.step(Step::Hoist);
        for _ in 0..LOOP_MEMORY_ROUNDS {
            if !self.step(Step::LoopMemory) {
                break;
            }
            self.step(Step::Promote);
            self.step(Step::Simplify);
            self.step(Step::ForwardMemory);
            self.step(Step::Hoist);
            is_untidy = true;
        }
        if is_untidy {
            self.step(Step::Simplify);
            self.promote();
            self.tidy_branches();
        }
        self.step(Step::LoopForm);
        self.step(Step::Compact);
    }
}
