//! What debuggers and profilers are told of compiled code.

use cranecl_ir::Position;

/// One compiled function.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// Its name in the IR.
    pub name: String,
    /// Where it starts.
    pub address: usize,
    /// A copy of its instructions.
    pub code: Vec<u8>,
    /// By rising offset, the position of the instructions from there on. No line is 0, and the
    /// code of a builtin has none at all.
    pub lines: Vec<(u32, Position)>,
}

impl Symbol {
    /// The offset, file and line of each entry of [`Self::lines`] whose file number is below
    /// `files`.
    pub fn source_lines(&self, files: usize) -> impl Iterator<Item = (u64, usize, u32)> {
        let lines =
            self.lines.iter().map(|(offset, at)| (u64::from(*offset), at.file.into(), at.line));
        lines.filter(move |it| it.1 < files)
    }
}
