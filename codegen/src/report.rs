//! What code generation and compiled code tell their caller.

use cranecl_ir::Position;

use crate::Strategy;

/// Why a kernel could not be compiled.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The triple names no machine that we compile for.
    #[error("unknown target `{0}`: the architectures are x86_64 and aarch64")]
    UnknownTarget(String),
    /// The system refused memory for the code.
    #[error("no memory for compiled code: {0}")]
    Memory(String),
    /// A pass of the user's, by its name, did what it must not.
    #[error("the pass `{0}` {1}")]
    Pass(String, String),
    /// A bug in cranecl or Cranelift.
    #[error("internal compiler error: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn internal(cause: impl std::fmt::Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

/// A stage that can be printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The vectorized IR.
    Simd,
    /// The same, as a graph for Graphviz.
    Graph,
    /// Cranelift's input.
    Clif,
    /// The machine code.
    Asm,
}

/// How a kernel was compiled.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The strategy that the code follows.
    pub strategy: Strategy,
    /// The stretches between barriers, in source order.
    pub regions: Vec<RegionReport>,
    /// The facts of the launch that the code relies on, in words.
    pub specialized: Vec<String>,
    /// The instruction that could not be widened, if one sent the kernel back to narrower
    /// registers.
    pub not_widened: Option<String>,
    /// Remarks on single places: kinds of access, divergent branches, saved values, checks.
    pub remarks: Vec<(Position, String)>,
    /// Where the source holds the kernel back, and what could be done about it.
    pub advice: Vec<(Position, String)>,
}

impl Explanation {
    pub(crate) fn new(
        strategy: Strategy,
        regions: Vec<RegionReport>,
        remarks: Vec<(Position, String)>,
    ) -> Self {
        let (specialized, not_widened, advice) = Default::default();
        Self { strategy, regions, specialized, not_widened, remarks, advice }
    }
}

/// How one region was compiled.
#[derive(Clone, Debug)]
pub struct RegionReport {
    /// Where it starts.
    pub position: Position,
    /// Work-items in a packet; 1 if it is not vectorized.
    pub width: u8,
    /// Why it is not.
    pub reason: Option<&'static str>,
}

impl std::fmt::Display for RegionReport {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.reason {
            Some(reason) => write!(formatter, "not vectorized: {reason}"),
            None => write!(formatter, "vectorized at width {}", self.width),
        }
    }
}
