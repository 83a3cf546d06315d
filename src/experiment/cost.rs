//! What a cost model of one's own is asked.

use cranecl_runtime::{self as runtime, Extent};

use super::Function;
use crate::Strategy;

/// A way to run a kernel that [`Pipeline::cost_model`](super::Pipeline::cost_model) is to judge.
pub struct Candidate<'a> {
    pub(super) candidate: &'a runtime::Candidate,
    pub(super) function: &'a Function,
    pub(super) extent: &'a Extent,
}

impl Candidate<'_> {
    /// The strategy.
    pub fn strategy(&self) -> Strategy {
        Strategy(self.candidate.strategy.into())
    }

    /// Whether the lanes hold work-items, and not iterations, components or nothing.
    pub fn lanes_are_work_items(&self) -> bool {
        self.candidate.strategy.lanes.are_items()
    }

    /// The lanes in a packet; 1 for scalar code.
    pub fn width(&self) -> u8 {
        self.candidate.strategy.width
    }

    /// The size of a register.
    pub fn vector_bits(&self) -> u16 {
        self.candidate.strategy.vector_bits
    }

    /// How many packets of neighbouring rows run in lockstep.
    pub fn rows(&self) -> u8 {
        self.candidate.strategy.rows
    }

    /// The size of the work-groups that would run.
    pub fn local_size(&self) -> [u64; 3] {
        self.extent.local_size
    }

    /// The kernel's optimized function.
    pub fn function(&self) -> &Function {
        self.function
    }

    /// What cranecl's own model expects, in cycles for each work-item.
    pub fn usual_cost(&self) -> f64 {
        self.candidate.cost
    }
}
