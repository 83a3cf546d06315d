//! The memory of a program's `constant` and `global` variables.

use cranecl_ir::{Module, Space};

use crate::{Error, Memory};

/// One allocation that holds each of a module's program-scope objects.
pub(crate) struct Globals {
    /// The address of each global; 0 for a `local` one.
    pub(crate) addresses: Vec<u64>,
    _memory: Memory,
}

impl Globals {
    /// `module` is verified and within the limits.
    pub(crate) fn new(module: &Module) -> Result<Self, Error> {
        let (mut end, mut align) = (0_usize, 1);
        let mut offsets = Vec::with_capacity(module.globals.len());
        for global in module.globals.values() {
            offsets.push((global.space != Space::Local).then(|| {
                align = align.max(global.align as usize);
                let offset = end.next_multiple_of(global.align as usize);
                // The spare byte keeps a pointer past the end of one object out of the next.
                end = offset + global.size as usize + 1;
                offset
            }));
        }
        let mut memory = Memory::aligned(end, align)?;
        let base = memory.as_ptr().expose_provenance();
        let address = |offset: &Option<usize>| offset.map_or(0, |offset| (base + offset) as u64);
        let addresses: Vec<_> = offsets.iter().map(address).collect();
        for (global, offset) in module.globals.values().zip(offsets) {
            let Some(offset) = offset else { continue };
            let bytes = &mut memory.bytes_mut()[offset..][..global.size as usize];
            bytes[..global.initial.len()].copy_from_slice(&global.initial);
            for relocation in &global.relocations {
                let target = addresses[relocation.target.as_u32() as usize];
                let pointer = target.wrapping_add_signed(relocation.addend).to_le_bytes();
                bytes[relocation.offset as usize..][..pointer.len()].copy_from_slice(&pointer);
            }
        }
        Ok(Self { addresses, _memory: memory })
    }
}
