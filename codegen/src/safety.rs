//! The levels of safety at which a kernel can run.

/// What a launch tests, and what a failed test does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Safety {
    /// Nothing is tested. A wrong kernel may do anything.
    #[default]
    Unchecked,
    /// A stray access is reported to the launch's [`Guard`](cranecl_ir::Guard). It is made only if
    /// it stays in memory where it can do no harm, and the launch goes on.
    Guarded,
    /// A stray access or a divergent barrier stops the launch.
    Checked,
    /// The same, and races and uninitialized reads are named. The runtime turns this into a checked
    /// launch of an instrumented kernel.
    Sanitized,
}

impl Safety {
    /// Whether accesses are tested, so that no kernel can reach the host's memory.
    pub fn tests_accesses(self) -> bool {
        self != Self::Unchecked
    }

    /// Whether a failed test ends the launch.
    pub fn stops_at_faults(self) -> bool {
        matches!(self, Self::Checked | Self::Sanitized)
    }
}
