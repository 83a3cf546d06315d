//! Has Cranelift compile one function, and widens the result.

use cranecl_ir::{Module, Position};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::{CallConv, TargetIsa};

use crate::Error;
use crate::listing::list;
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
    /// The size of the instructions, and the lines of [`Symbol`](crate::Symbol), if they are kept.
    pub lines: Option<(usize, Vec<(u32, Position)>)>,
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
    keeps_lines: bool,
) -> Result<Assembly, Failure> {
    cranecl_ir::interrupt::check();
    let is_huge = function.dfg.num_blocks() > MAX_BACKTRACKED_BLOCKS;
    let hasty =
        is_huge.then(|| Target::hasty_isa(isa, machine)).transpose().map_err(Failure::Error)?;
    let isa = hasty.as_deref().unwrap_or(isa);
    let preserves = function.signature.call_conv == CallConv::PreserveAll;
    let mut context = Context::for_function(function);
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
        let mark_at = |offset| note_at(offset).map_or(Mark::Unmarked, |note| note.1);
        let widened = widen(compiled.code_buffer(), machine.vector_bits(), preserves, mark_at)
            .map_err(Failure::NotWidened)?;
        (widened.bytes, widened.code_size, widened.offsets)
    } else {
        let code_size = locations.last().map_or(0, |location| location.end as usize);
        (compiled.code_buffer().to_vec(), code_size, Vec::new())
    };
    let listing = listed.map_or(String::new(), |module| {
        list(module, &bytes[..code_size], machine, |offset| {
            let index = offsets.partition_point(|&(_, new)| new <= offset).checked_sub(1);
            note_at(index.map_or(offset, |index| offsets[index].0)).map(|note| note.0)
        })
    });
    let lines = keeps_lines.then(|| {
        let unmoved = locations.iter().map(|it| (it.start, it.start)).filter(|_| !machine.is_wide);
        let starts = offsets.iter().copied().chain(unmoved);
        let mut lines: Vec<_> =
            starts.filter_map(|(old, new)| Some((new, note_at(old)?.0))).collect();
        lines.retain(|it| it.1.line != 0);
        lines.dedup_by_key(|it| (it.1.file, it.1.line));
        (code_size, lines)
    });
    // Widening scales the spill slots by up to four. The rest is for alignment and saved registers.
    Ok(Assembly { name: name.into(), bytes, stack_size: 4 * frame + 2048, listing, lines })
}
