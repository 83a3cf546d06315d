//! Hands a launch's memory to the reference interpreter.

use std::{ptr, slice};

use cranecl_ir::interpreter::{self, Bytes, Profile};
use cranecl_ir::{Launch, Module, Object, Stop};

use crate::Kernel;
use crate::argument::Words;
use crate::float_mode::FloatMode;
use crate::reshape::Form;

/// The kernel's unoptimized IR in these forms, if there are any.
pub(super) fn reshaped(kernel: &Kernel, forms: impl IntoIterator<Item = Form>) -> Option<Module> {
    let extract =
        || crate::extract(kernel.program().module(), slice::from_ref(kernel.definition()));
    let mut module = None;
    forms.into_iter().for_each(|form| form.apply(module.get_or_insert_with(extract)));
    module
}

/// Interprets the kernel's unoptimized IR, or what [`reshaped`] made of it.
///
/// # Safety
/// The addresses and sizes of `launch`, which was made from `words`, describe live memory that no
/// other thread writes.
pub(super) unsafe fn run(
    kernel: &Kernel,
    reshaped: Option<&Module>,
    launch: &Launch<'_>,
    words: &Words,
    profile: Option<&mut Profile>,
) -> Result<(), Stop> {
    let disjoint = words.are_disjoint() && words.indirect.is_empty();
    let memory = |address: u64, object: Object| {
        let start = ptr::with_exposed_provenance::<u8>(address as usize);
        let size = object.size as usize;
        if disjoint && !object.writable {
            // SAFETY: the memory is live, and no writable object overlaps it.
            Bytes::Fixed(unsafe { slice::from_raw_parts(start, size) })
        } else {
            // SAFETY: the memory is live, cells may overlap, and only writable objects are written.
            Bytes::Shared(unsafe { slice::from_raw_parts(start.cast(), size) })
        }
    };
    let program = kernel.program();
    let _mode = FloatMode::enter(program.0.flushes_subnormals);
    let (module, definition) = reshaped
        .map_or((program.module(), kernel.definition()), |module| (module, &module.kernels[0]));
    interpreter::run(module, definition, launch, &memory, profile)
}
