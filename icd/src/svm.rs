//! Shared virtual memory. The device is the host, so all that it takes is a list of allocations.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cranecl_runtime as runtime;
use cranecl_runtime::process::lock;
use opencl_sys::*;

use crate::device;
use crate::memory::Flags;
use crate::status::{Result, ensure};

pub(crate) const CAPABILITIES: cl_device_svm_capabilities =
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS;

/// What one `clSVMAlloc` gave. A launch holds those that it uses, so an early free does no harm.
pub(crate) struct Allocation {
    pub(crate) memory: runtime::Memory,
    pub(crate) flags: Flags,
}

/// The allocations of a context, by address.
#[derive(Default)]
pub(crate) struct Allocations(Mutex<Snapshot>);

/// The allocations at one moment, which it keeps alive. It is copied only if they change meanwhile.
pub(crate) type Snapshot = Arc<BTreeMap<usize, Arc<Allocation>>>;

impl Allocations {
    pub(crate) fn allocate(
        &self,
        flags: cl_svm_mem_flags,
        size: usize,
        align: usize,
    ) -> Result<*mut u8> {
        let grain = flags & (CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
        let flags = Flags::new(flags & !grain)?;
        let is_valid = grain != CL_MEM_SVM_ATOMICS
            && !flags.has(!(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY))
            && (1..=device::largest_allocation()).contains(&(size as u64))
            && (align == 0 || align.is_power_of_two());
        ensure(is_valid, CL_INVALID_VALUE)?;
        let memory = match align {
            ..=runtime::Memory::ALIGN => runtime::Memory::zeroed(size),
            _ => runtime::Memory::aligned(size, align),
        };
        let memory = memory.map_err(|_| CL_OUT_OF_HOST_MEMORY)?;
        let start = memory.as_ptr();
        Arc::make_mut(&mut lock(&self.0))
            .insert(start.addr(), Arc::new(Allocation { memory, flags }));
        Ok(start)
    }

    /// Does nothing unless an allocation starts at `address`.
    pub(crate) fn free(&self, address: usize) {
        Arc::make_mut(&mut lock(&self.0)).remove(&address);
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        lock(&self.0).clone()
    }

    /// The allocation that `address` lies in or just past, and its offset there.
    pub(crate) fn find(&self, address: usize) -> Option<(Arc<Allocation>, usize)> {
        let allocations = lock(&self.0);
        let (start, allocation) = allocations.range(..=address).next_back()?;
        (address - start <= allocation.memory.size()).then(|| (allocation.clone(), address - start))
    }

    /// Whether `size` bytes from `address` start in an allocation and run past its end.
    pub(crate) fn is_overrun(&self, address: usize, size: usize) -> bool {
        self.find(address).is_some_and(|(found, offset)| size > found.memory.size() - offset)
    }
}
