//! Has Cranelift compile one function, and widens the result.

use std::fmt::Write;

use cranecl_ir::{Module, Position};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::TargetIsa;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

use crate::Error;
use crate::lower::Notes;
use crate::target::{Machine, Target};
use crate::widen::{Mark, Refusal, widen};

/// Beyond this the backtracking register allocator takes quadratic time.
const MAX_BACKTRACKED_BLOCKS: usize = 50_000;

/// The machine code of one function. It refers to nothing outside itself.
pub(crate) struct Assembly {
    pub name: String,
    /// The instructions, then their constants.
    pub bytes: Vec<u8>,
    pub stack_size: usize,
    /// Empty unless a listing was asked for.
    pub listing: String,
}

/// Why a function has no code.
pub(crate) enum Failure {
    Error(Error),
    NotWidened(Refusal),
}

/// With `listed`, the module whose source lines go into a listing.
pub(crate) fn assemble(
    name: &str,
    (function, notes): (clif::Function, Notes),
    (isa, machine): (&dyn TargetIsa, Machine),
    listed: Option<&Module>,
) -> Result<Assembly, Failure> {
    let is_huge = function.dfg.num_blocks() > MAX_BACKTRACKED_BLOCKS;
    let hasty =
        is_huge.then(|| Target::hasty_isa(isa, machine)).transpose().map_err(Failure::Error)?;
    let isa = hasty.as_deref().unwrap_or(isa);
    let mut context = Context::for_function(function);
    context.set_disasm(listed.is_some() && !machine.is_x86);
    let compiled = context
        .compile(isa, &mut ControlPlane::default())
        .map_err(|error| Failure::Error(Error::Internal(format!("{:?}", error.inner))))?;
    if !compiled.buffer.relocs().is_empty() {
        return Err(Failure::Error(Error::Internal("the code needs a library function".into())));
    }
    let locations = compiled.buffer.get_srclocs_sorted();
    let note_at = |offset: u32| {
        let location =
            locations.get(locations.partition_point(|location| location.end <= offset))?;
        notes.get(location.loc.bits() as usize).filter(|_| location.start <= offset)
    };
    let frame = compiled.buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize);
    let (bytes, code_size, offsets) = if machine.is_wide {
        let mark_at = |offset| note_at(offset).map_or(Mark::Scalar, |note| note.1);
        let widened = widen(compiled.code_buffer(), machine.vector_bits(), mark_at)
            .map_err(Failure::NotWidened)?;
        (widened.bytes, widened.code_size, widened.offsets)
    } else {
        let code_size = locations.last().map_or(0, |location| location.end as usize);
        (compiled.code_buffer().to_vec(), code_size, Vec::new())
    };
    let listing = match (listed, &compiled.vcode) {
        (None, _) => String::new(),
        (Some(_), Some(text)) => text.clone(),
        (Some(module), None) => list(module, &bytes[..code_size], |offset| {
            let index = offsets.partition_point(|&(_, new)| new <= offset).checked_sub(1);
            note_at(index.map_or(offset, |index| offsets[index].0)).map(|note| note.0)
        }),
    };
    Ok(Assembly { name: name.into(), bytes, stack_size: 4 * frame + 256, listing })
}

/// Disassembles x86 code, with each source line above the instructions that came from it.
fn list(module: &Module, code: &[u8], position_at: impl Fn(u32) -> Option<Position>) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    let lines: Vec<Vec<&str>> =
        module.files.iter().map(|file| file.text.lines().collect()).collect();
    let (mut listing, mut shown) = (String::new(), None);
    for instruction in &mut Decoder::new(64, code, DecoderOptions::NONE) {
        if let Some(Position { file, line: line @ 1.., .. }) = position_at(instruction.ip() as u32)
            && let Some(source) = module.files.get(usize::from(file))
            && shown.replace((file, line)) != Some((file, line))
        {
            let text =
                lines[usize::from(file)].get(line as usize - 1).map_or("", |text| text.trim());
            let _ = writeln!(listing, "; {}:{line}: {text}", source.name);
        }
        let _ = write!(listing, "{:#8x}  ", instruction.ip());
        formatter.format(&instruction, &mut listing);
        listing.push('\n');
    }
    listing
}
