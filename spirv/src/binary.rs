//! Cuts a module into instructions, by `rspirv`'s grammar.
//!
//! That crate's own parser decodes every operand of every function, wants strings in UTF-8, and
//! panics on some malformed input. Here an operand is read when it is used.

use std::sync::LazyLock;

use rspirv::grammar::{self, INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use crate::error::{Error, Place, Result, refuse, require};

pub(crate) const HEADER_WORDS: usize = 5;
/// Above the versions that the device reports: 1.5 and 1.6 only adopt extensions that are accepted.
const LATEST_MINOR_VERSION: u8 = 6;

/// The number by which a module names a type, a value or a block.
pub(crate) type Id = u32;

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'m> {
    pub op: Op,
    pub place: Place,
    /// The type of the result, or 0.
    pub ty: Id,
    /// The result, or 0.
    pub id: Id,
    /// The words after those two.
    pub operands: &'m [u32],
}

/// The words of a module in the host's byte order. Its header and lengths are checked.
pub(crate) fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    let read = match words.first().map(|&it| u32::from_le_bytes(it)) {
        Some(MAGIC_NUMBER) => u32::from_le_bytes,
        Some(magic) if magic.swap_bytes() == MAGIC_NUMBER => u32::from_be_bytes,
        _ => refuse!("this is not a SPIR-V binary: it does not start with the magic number"),
    };
    require!(
        rest.is_empty() && words.len() >= HEADER_WORDS,
        "the module is cut short at offset {:#x}",
        bytes.len()
    );
    let words: Vec<u32> = words.iter().map(|&it| read(it)).collect();
    let [_, major, minor, _] = words[1].to_be_bytes();
    require!(
        major == 1 && minor <= LATEST_MINOR_VERSION,
        "SPIR-V {major}.{minor} is not supported"
    );
    let mut index = HEADER_WORDS;
    while let Some(&first) = words.get(index) {
        let (length, left) = (length(first), words.len() - index);
        if !(1..=left).contains(&length) {
            let error =
                Error::new(format!("it claims {length} words, and the module has {left} left"));
            return Err(error.at(Place { name: syntax(first, index)?.opname, offset: 4 * index }));
        }
        index += length;
    }
    Ok(words)
}

/// The opcode of the instruction whose first word is `first`.
pub(crate) fn opcode(first: u32) -> u32 {
    first & 0xffff
}

/// Its length in words.
pub(crate) fn length(first: u32) -> usize {
    (first >> 16) as usize
}

fn syntax(first: u32, index: usize) -> Result<&'static grammar::Instruction<'static>> {
    // The table's own search is linear.
    static BY_OPCODE: LazyLock<FxHashMap<u32, &grammar::Instruction<'_>>> = LazyLock::new(|| {
        let rows: Vec<_> = INSTRUCTION_TABLE.iter().collect();
        rows.into_iter().rev().map(|it| (it.opcode as u32, it)).collect()
    });
    match BY_OPCODE.get(&opcode(first)) {
        Some(syntax) => Ok(syntax),
        None => refuse!("the opcode {} at offset {:#x} is unknown", opcode(first), 4 * index),
    }
}

impl<'m> Instruction<'m> {
    /// The instruction that starts at word `index` of what [`words`] gave.
    pub fn read(words: &'m [u32], index: usize) -> Result<Self> {
        let syntax = syntax(words[index], index)?;
        let operands = &words[index + 1..index + length(words[index])];
        let place = Place { name: syntax.opname, offset: 4 * index };
        let mut it = Self { op: syntax.opcode, place, ty: 0, id: 0, operands };
        for operand in syntax.operands.iter().take(2) {
            match operand.kind {
                OperandKind::IdResultType => it.ty = it.word(0)?,
                OperandKind::IdResult => it.id = it.word(0)?,
                _ => break,
            }
            it.operands = &it.operands[1..];
        }
        Ok(it)
    }

    pub fn word(&self, index: usize) -> Result<u32> {
        let missing = || Error::new("an operand is missing".into()).at(self.place);
        self.operands.get(index).copied().ok_or_else(missing)
    }

    /// The first `N` operands.
    pub fn words<const N: usize>(&self) -> Result<[u32; N]> {
        self.word(N - 1)?;
        Ok(std::array::from_fn(|index| self.operands[index]))
    }

    /// The operands from `index` on.
    pub fn rest(&self, index: usize) -> &'m [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// An operand that is one of an enumeration.
    pub fn choice<T>(&self, index: usize, from: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        from(word).ok_or_else(|| {
            Error::new(format!("the operand {word} has no meaning here")).at(self.place)
        })
    }
}

/// The string that `words` start with.
pub(crate) fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

/// A literal of one or two words.
pub(crate) fn number(words: &[u32]) -> u64 {
    words.iter().take(2).rfold(0, |high, &word| high << 32 | u64::from(word))
}
