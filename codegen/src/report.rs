//! What code generation and compiled code tell their caller.

use cranecl_ir::Position;

/// Why a kernel could not be compiled.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The triple names no machine that we compile for.
    #[error("unknown target `{0}`: the architectures are x86_64 and aarch64")]
    UnknownTarget(String),
    /// The system refused memory for the code.
    #[error("no memory for compiled code: {0}")]
    Memory(String),
    /// A bug in cranecl or Cranelift.
    #[error("internal compiler error: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn internal(cause: impl std::fmt::Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

/// A stage that [`emit`](crate::emit) can print.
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
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// The stretches between barriers, in source order.
    pub regions: Vec<RegionReport>,
    /// The register width in use.
    pub vector_bits: u16,
    /// The facts of the launch that the code relies on, in words.
    pub specialized: Vec<String>,
    /// The instruction that could not be widened, if one sent the kernel back to 128 bits.
    pub not_widened: Option<String>,
    /// Remarks on single places: kinds of access, divergent branches, saved values, checks.
    pub remarks: Vec<(Position, String)>,
}

/// How one region was compiled.
#[derive(Clone, Debug)]
pub struct RegionReport {
    /// Where it starts.
    pub position: Position,
    /// Work-items in a packet; 1 if it is not vectorized.
    pub width: u8,
    /// Why it has that width.
    pub reason: String,
}
