//! What a source may ask of the front end. `docs/preprocessing.md` states these to users.

/// Bytes in one source file, and in the tokens that preprocessing leaves.
pub const SOURCE_BYTES: usize = 64 << 20;
/// Bytes in all files together, counted each time that one is included.
pub const INCLUDED_BYTES: usize = 256 << 20;
/// Files, and names given by `#line`: as many as a `Position` can tell apart.
pub const FILES: usize = u16::MAX as usize;
/// Files that include one another.
pub const INCLUDE_DEPTH: usize = 200;
/// Tokens that preprocessing leaves.
pub const TOKENS: usize = 8_000_000;
/// Tokens that macro expansion copies, and bytes that it pastes, whether or not they are left.
pub const EXPANSION_WORK: usize = 20_000_000;
/// Parameters of one macro.
pub const MACRO_PARAMETERS: usize = 1024;
/// Levels of nested expressions, statements, declarators or macro arguments.
pub const NESTING: usize = 1024;
