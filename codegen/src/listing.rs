//! Disassembles machine code, with each source line above the instructions that came from it.

use std::fmt::Write;

use cranecl_ir::{Module, Position};
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use crate::target::Machine;

pub(crate) fn list(
    module: &Module,
    code: &[u8],
    machine: Machine,
    position_at: impl Fn(u32) -> Option<Position>,
) -> String {
    let lines: Vec<Vec<&str>> =
        module.files.iter().map(|file| file.text.lines().collect()).collect();
    let (mut listing, mut shown) = (String::new(), None);
    for (offset, instruction) in if machine.is_x86 { x86(code) } else { aarch64(code) } {
        if let Some(Position { file, line: line @ 1.., .. }) = position_at(offset)
            && let Some(source) = module.files.get(usize::from(file))
            && shown.replace((file, line)) != Some((file, line))
        {
            let text =
                lines[usize::from(file)].get(line as usize - 1).map_or("", |text| text.trim());
            let _ = writeln!(listing, "; {}:{line}: {text}", source.name);
        }
        let _ = writeln!(listing, "{offset:#8x}  {instruction}");
    }
    listing
}

fn x86(code: &[u8]) -> Vec<(u32, String)> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    let format = |instruction: iced_x86::Instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        (instruction.ip() as u32, text)
    };
    Decoder::new(64, code, DecoderOptions::NONE).into_iter().map(format).collect()
}

/// A word that is no instruction is a constant among the code.
fn aarch64(code: &[u8]) -> Vec<(u32, String)> {
    let format = |word: &[u8; 4]| match InstDecoder::default().decode(&mut U8Reader::new(word)) {
        Ok(instruction) => instruction.to_string(),
        Err(_) => format!(".word {:#x}", u32::from_le_bytes(*word)),
    };
    (0..).step_by(4).zip(code.as_chunks().0.iter().map(format)).collect()
}
