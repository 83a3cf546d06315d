//! Hands a launch's memory to the reference interpreter.

use std::{ptr, slice};

use cranecl_ir::interpreter::{self, Bytes, Profile};
use cranecl_ir::{Launch, Object, Stop};

use super::plan::Plan;
use crate::Kernel;
use crate::argument::Words;
use crate::float_mode::FloatMode;

/// Interprets the kernel's unoptimized IR, in the forms and parts of `plan`.
///
/// # Safety
/// The addresses and sizes of `launch`, which was made from `words`, describe live memory that no
/// other thread writes.
pub(super) unsafe fn run(
    kernel: &Kernel,
    plan: &Plan,
    launch: &Launch<'_>,
    words: &Words,
    mut profile: Option<&mut Profile>,
) -> Result<(), Stop> {
    let disjoint = words.alias_classes().is_empty() && words.indirect.is_empty();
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
    let (mut reshaped, mut hidden) = (None, Vec::new());
    let extract = || crate::extract(program.module(), slice::from_ref(kernel.definition()));
    for form in &plan.forms {
        hidden.extend(form.apply(reshaped.get_or_insert_with(extract)));
    }
    let (module, definition) = (reshaped.as_ref())
        .map_or((program.module(), kernel.definition()), |module| (module, &module.kernels[0]));
    let (arguments, objects) = plan.words(words, hidden);
    plan.parts.iter().try_for_each(|&geometry| {
        let launch = Launch { geometry, arguments: &arguments, objects: &objects, ..*launch };
        interpreter::run(module, definition, &launch, &memory, profile.as_deref_mut())
    })
}
