//! The memory of a program's `constant` and `global` variables.

use std::sync::Arc;

use cranecl_ir::{Module, Space};

use crate::{Error, Memory};

/// One allocation that holds each of a module's program-scope objects.
pub(crate) struct Globals {
    /// The address of each global; 0 for a `local` one.
    pub(crate) addresses: Vec<u64>,
    _memory: Arc<Memory>,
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
        let memory = Memory::aligned(end, align)?;
        let base = memory.as_ptr().expose_provenance();
        let address = |offset: &Option<usize>| offset.map_or(0, |offset| (base + offset) as u64);
        let addresses: Vec<_> = offsets.iter().map(address).collect();
        let globals = Self { addresses, _memory: memory.into() };
        // SAFETY: nothing else knows the memory yet.
        unsafe { globals.initialize(module, |space| space != Space::Local) };
        Ok(globals)
    }

    /// The same objects, for a module that has added `local` ones.
    pub(crate) fn shared_with(&self, module: &Module) -> Self {
        let mut addresses = self.addresses.clone();
        addresses.resize(module.globals.len(), 0);
        Self { addresses, _memory: self._memory.clone() }
    }

    /// Writes the initial value of each object whose space `is_chosen`.
    ///
    /// # Safety
    /// Nothing else uses those objects meanwhile, and `module` is the one that they were made for.
    pub(crate) unsafe fn initialize(&self, module: &Module, is_chosen: impl Fn(Space) -> bool) {
        let addresses = &self.addresses;
        for (global, &address) in module.globals.values().zip(addresses) {
            if !is_chosen(global.space) {
                continue;
            }
            let start = std::ptr::with_exposed_provenance_mut(address as usize);
            // SAFETY: the object lies in our memory, and the caller keeps others out of it.
            let bytes: &mut [u8] =
                unsafe { std::slice::from_raw_parts_mut(start, global.size as usize) };
            // Pages that are still zero stay untouched.
            let rest = bytes[global.initial.len()..].chunks_mut(4096);
            rest.filter(|page| page.iter().any(|&byte| byte != 0)).for_each(|page| page.fill(0));
            bytes[..global.initial.len()].copy_from_slice(&global.initial);
            for relocation in &global.relocations {
                let target = addresses[relocation.target.as_u32() as usize];
                let pointer = target.wrapping_add_signed(relocation.addend).to_le_bytes();
                bytes[relocation.offset as usize..][..pointer.len()].copy_from_slice(&pointer);
            }
        }
    }
}
