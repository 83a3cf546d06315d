//! Executable memory for one variant.

#[cfg_attr(target_os = "macos", path = "jit_region.rs")]
#[cfg_attr(not(target_os = "macos"), path = "pages.rs")]
mod home;

use crate::assemble::Assembly;
pub(crate) use home::Code;

const ALIGN: usize = 64;

/// The functions one after another, and the offset of each.
fn join(functions: &[Assembly]) -> (Vec<u8>, Vec<usize>) {
    let (mut bytes, mut offsets) = (Vec::new(), Vec::new());
    for function in functions {
        offsets.push(bytes.len());
        bytes.extend(&function.bytes);
        bytes.resize(bytes.len().next_multiple_of(ALIGN), 0);
    }
    (bytes, offsets)
}
