//! The passes by name.

use super::pipeline::Pipeline;
use super::{
    Error, Options, check_inlined_size, convergence, copy, dead_code, division, fold_ranges,
    forward_memory, hoist, if_convert, loop_flags, loop_form, loop_memory, merge_blocks,
    narrow_phis, promote, simplify, thread_jumps, unroll, with_function,
};
use crate::analysis::{Assumptions, CallGraph};
use crate::{Function, Module};

/// A transformation that can be run by itself.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// What `cranecl opt --passes` calls it.
    pub name: &'static str,
    /// What it does, in a line.
    pub description: &'static str,
    step: Step,
}

macro_rules! passes {
    ($($step:ident $name:literal $description:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Step {
            $($step,)*
        }

        /// Every pass.
        pub const PASSES: &[Pass] =
            &[$(Pass { name: $name, description: $description, step: Step::$step },)*];
    };
}

passes! {
    Absorb "absorb" "Inline what holds a barrier, is marked always-inline or is called once",
    Inline "inline" "Inline the calls that repay their size",
    Promote "promote" "Turn private objects with constant offsets into SSA values",
    Simplify "simplify" "Fold constants and branches, apply identities and number values",
    DeadCode "dead-code" "Remove instructions that nothing depends on",
    MergeBlocks "merge-blocks" "Skip empty blocks and join straight chains of blocks",
    NarrowPhis "narrow-phis" "Turn phis of extended values into phis of booleans or 32-bit integers",
    IfConvert "if-convert" "Replace branches around a little arithmetic with selects",
    ThreadJumps "thread-jumps" "Send an edge past a branch whose outcome it decides",
    LoopFlags "loop-flags" "Make a loop that runs on a flag test its counter",
    LoopForm "loop-form" "Give each loop a preheader and one latch",
    Unroll "unroll" "Fully unroll counted loops that are small or index a private array",
    FoldRanges "fold-ranges" "Fold and narrow operations by the ranges of their operands",
    ForwardMemory "forward-memory" "Remove redundant loads and dead stores",
    Hoist "hoist" "Move invariant arithmetic out of loops, regrouping sums to expose it",
    LoopMemory "loop-memory" "Move loads and stores of an invariant address out of loops",
    Division "division" "Replace division by constants with multiplication and shifts",
    Compact "compact" "Renumber values and blocks in program order",
}

/// The pass called `name`.
pub fn find(name: &str) -> Option<&'static Pass> {
    PASSES.iter().find(|pass| pass.name == name)
}

impl Pass {
    /// Runs the pass once on each function of `module`, callees first.
    pub fn run(&self, module: &mut Module, options: &Options) -> Result<(), Error> {
        let graph = CallGraph::new(module, module.functions.keys());
        check_inlined_size(module, &graph)?;
        convergence::protect_exits(module, &graph);
        let (assumptions, mut observer) = (Assumptions::default(), |_: &str, _: &Function| {});
        let mut pipeline = Pipeline::new(&graph, options, &assumptions, &mut observer);
        pipeline.inliner.keep(module.kernels.iter().map(|kernel| kernel.function));
        for &id in graph.order() {
            with_function(module, id, |function, module| {
                self.step.apply(&mut pipeline, function, module);
            });
        }
        Ok(())
    }
}

impl Step {
    pub(super) fn name(self) -> &'static str {
        PASSES[self as usize].name
    }

    /// Whether the pass has nothing to do in a function of one block.
    pub(super) fn needs_branches(self) -> bool {
        use Step::*;
        matches!(
            self,
            MergeBlocks
                | NarrowPhis
                | IfConvert
                | ThreadJumps
                | LoopFlags
                | LoopForm
                | Unroll
                | Hoist
                | LoopMemory
        )
    }

    /// Runs the pass, and tells whether it changed anything.
    pub(super) fn apply(
        self,
        pipeline: &mut Pipeline,
        function: &mut Function,
        module: &Module,
    ) -> bool {
        let Pipeline { graph, assumptions, .. } = *pipeline;
        match self {
            Self::Absorb => pipeline.inliner.absorb(function, module),
            Self::Inline => pipeline.inliner.inline(function, module),
            Self::Promote => promote::run(function),
            Self::Simplify => simplify::run(function, Some(module)),
            Self::DeadCode => dead_code::run(function),
            Self::MergeBlocks => merge_blocks::run(function),
            Self::NarrowPhis => narrow_phis::run(function),
            Self::IfConvert => if_convert::run(function),
            Self::ThreadJumps => thread_jumps::run(function),
            Self::LoopFlags => loop_flags::run(function),
            Self::LoopForm => loop_form::run(function),
            Self::Unroll => unroll::run(function, assumptions, &mut pipeline.unrolling_budget),
            Self::FoldRanges => fold_ranges::run(function, assumptions),
            Self::ForwardMemory => forward_memory::run(function, graph, assumptions),
            Self::Hoist => hoist::run(function),
            Self::LoopMemory => loop_memory::run(function, graph, assumptions),
            Self::Division => division::run(function, assumptions),
            Self::Compact => {
                copy::compact(function);
                false
            }
        }
    }
}
