//! Shared virtual memory. The device is the host, so all that it takes is a list of allocations.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cranecl_runtime as runtime;
use cranecl_runtime::process::lock;
use opencl_sys::*;

use crate::device::{self, Device};
use crate::info::Info;
use crate::memory::{Flags, KERNEL_ACCESS};
use crate::object::Ref;
use crate::properties::Properties;
use crate::status::{Result, ensure};

pub(crate) const CAPABILITIES: cl_device_svm_capabilities =
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS;

/// What every kind of unified shared memory allows.
pub(crate) const UNIFIED_CAPABILITIES: u64 = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;

/// What one call of an allocator gave. A launch holds those that it uses, so an early free does no harm.
pub(crate) struct Allocation {
    pub(crate) memory: runtime::Memory,
    pub(crate) flags: Flags,
    unified: Option<Unified>,
}

/// What the application said of an allocation of unified shared memory. It changes nothing.
pub(crate) struct Unified {
    kind: cl_unified_shared_memory_type_intel,
    device: Option<Ref<Device>>,
    flags: cl_mem_alloc_flags_intel,
}

impl Unified {
    pub(crate) fn new(
        kind: cl_uint,
        device: Option<Ref<Device>>,
        properties: &Properties,
    ) -> Result<Self> {
        let placements =
            CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
        // The two placements exclude each other, and no higher bit has a meaning.
        let is_valid = |(name, flags): (u64, u64)| {
            name == CL_MEM_ALLOC_FLAGS_INTEL
                && flags & !CL_MEM_ALLOC_WRITE_COMBINED_INTEL < placements
        };
        ensure(
            properties.pairs().all(is_valid) && !properties.has_duplicates(),
            CL_INVALID_PROPERTY,
        )?;
        Ok(Self { kind, device, flags: properties.pairs().next().map_or(0, |it| it.1) })
    }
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
            && !flags.has(!KERNEL_ACCESS)
            && device::is_allocation_size(size)
            && (align == 0 || align.is_power_of_two());
        ensure(is_valid, CL_INVALID_VALUE)?;
        self.add(flags, None, size, align)
    }

    pub(crate) fn allocate_unified(
        &self,
        unified: Unified,
        size: usize,
        align: usize,
    ) -> Result<*mut u8> {
        ensure(align == 0 || align.is_power_of_two(), CL_INVALID_VALUE)?;
        ensure(device::is_allocation_size(size), CL_INVALID_BUFFER_SIZE)?;
        self.add(Flags::new(0)?, Some(unified), size, align)
    }

    fn add(
        &self,
        flags: Flags,
        unified: Option<Unified>,
        size: usize,
        align: usize,
    ) -> Result<*mut u8> {
        let memory = match align {
            ..=runtime::Memory::ALIGN => runtime::Memory::zeroed(size),
            _ => runtime::Memory::aligned(size, align),
        };
        let memory = memory.map_err(|_| CL_OUT_OF_HOST_MEMORY)?;
        let start = memory.as_ptr();
        Arc::make_mut(&mut lock(&self.0))
            .insert(start.addr(), Arc::new(Allocation { memory, flags, unified }));
        Ok(start)
    }

    /// Says whether an allocation started at `address`.
    pub(crate) fn free(&self, address: usize) -> bool {
        Arc::make_mut(&mut lock(&self.0)).remove(&address).is_some()
    }

    /// Describes the unified shared memory at `address`. Other memory gets zeros.
    pub(crate) fn info(&self, address: usize, name: cl_mem_info_intel) -> Result<Info> {
        let found = self
            .find(address)
            .filter(|(it, offset)| it.unified.is_some() && *offset < it.memory.size());
        let (memory, unified) =
            found.as_ref().and_then(|(it, _)| Some((&it.memory, it.unified.as_ref()?))).unzip();
        Ok(match name {
            CL_MEM_ALLOC_TYPE_INTEL => {
                Info::uint(unified.map_or(CL_MEM_TYPE_UNKNOWN_INTEL, |it| it.kind))
            }
            CL_MEM_ALLOC_BASE_PTR_INTEL => {
                Info::size(memory.map_or(0, |it| it.as_ptr().expose_provenance()))
            }
            CL_MEM_ALLOC_SIZE_INTEL => Info::size(memory.map_or(0, |it| it.size())),
            CL_MEM_ALLOC_DEVICE_INTEL => {
                Info::optional_handle(unified.and_then(|it| it.device.as_deref()))
            }
            _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => {
                Info::ulong(unified.map_or(0, |it| it.flags))
            }
            _ => return Err(CL_INVALID_VALUE),
        })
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
