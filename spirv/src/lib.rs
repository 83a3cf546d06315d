//! Internal to cranecl: SPIR-V in the OpenCL environment, to IR.
//!
//! One pass indexes the declarations and steps over function bodies. A type, constant, variable or
//! function is read only when a kernel reaches it.
//!
//! Invariant: nothing in a module is trusted, and the IR that comes out has been verified.

mod binary;
mod declarations;
mod decorations;
mod error;
mod lower;
mod support;

use cranecl_ir::Module;

use declarations::Declarations;
pub use error::Error;
pub use support::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, MINOR_VERSIONS};

/// What a build depends on besides the module.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the builtins depend on.
    pub library: cranecl_stdlib::Options,
    /// Values for specialization constants: each one's `SpecId`, and its bits. The last one counts.
    pub constants: Vec<(u32, u64)>,
    /// Whether other units may use what this one exports, and define what it imports.
    pub is_linked_later: bool,
    /// `-g`: a device-side enqueue that fails gives its own code.
    pub debug: bool,
    /// The most bytes that the initial values of variables may take.
    pub most_data: u64,
}

/// A module whose header and instruction lengths are sound.
#[derive(Debug)]
pub struct Binary(Vec<u32>);

impl Binary {
    /// Reads a module of either byte order.
    pub fn new(bytes: &[u8]) -> Result<Self, Error> {
        binary::words(bytes).map(Self)
    }

    /// The `SpecId` of each specialization constant, and the bytes of its value.
    pub fn specialization_constants(&self) -> Result<Vec<(u32, usize)>, Error> {
        Declarations::new(&self.0)?.specialization_constants()
    }

    /// Lowers the kernels, the exports if they are wanted, and what those reach.
    pub fn translate(&self, options: &Options) -> Result<Module, Error> {
        lower::lower(&Declarations::new(&self.0)?, options)
    }
}
