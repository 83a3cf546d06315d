//! `cl_intel_unified_shared_memory`. Its three kinds of memory are all shared virtual memory.

use opencl_sys::*;

use super::c::{Handle, In, Opaque, Out};
use super::queue::{Events, NewEvent, Submission};
use super::{answer, produce, status};
use crate::context::Context;
use crate::device::Device;
use crate::kernel::Kernel;
use crate::memory;
use crate::queue::Queue;
use crate::region::HostPointer;
use crate::status::{Result, ensure};
use crate::svm::Unified;

fn allocate(
    context: Handle<Context>,
    kind: cl_uint,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    align: cl_uint,
) -> Result<Opaque> {
    let context = context.get()?;
    let device =
        if kind == CL_MEM_TYPE_DEVICE_INTEL { Some(device.get()?) } else { device.optional()? };
    let unified = Unified::new(kind, device, &properties.properties())?;
    Ok(Opaque(context.svm.allocate_unified(unified, size, align as usize)?.cast()))
}

pub(super) extern "C" fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: In<u64>,
    size: usize,
    align: cl_uint,
    code: Out<cl_int>,
) -> Opaque {
    produce(code, || {
        allocate(context, CL_MEM_TYPE_HOST_INTEL, Handle::default(), properties, size, align)
    })
}

pub(super) extern "C" fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    align: cl_uint,
    code: Out<cl_int>,
) -> Opaque {
    produce(code, || allocate(context, CL_MEM_TYPE_DEVICE_INTEL, device, properties, size, align))
}

pub(super) extern "C" fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    align: cl_uint,
    code: Out<cl_int>,
) -> Opaque {
    produce(code, || allocate(context, CL_MEM_TYPE_SHARED_INTEL, device, properties, size, align))
}

/// Also `clMemBlockingFreeINTEL`: commands hold the memory that they can reach, so none is awaited.
pub(super) extern "C" fn clMemFreeINTEL(context: Handle<Context>, start: usize) -> cl_int {
    status(|| ensure(context.get()?.svm.free(start) || start == 0, CL_INVALID_VALUE))
}

pub(super) extern "C" fn clGetMemAllocInfoINTEL(
    context: Handle<Context>,
    address: usize,
    name: cl_mem_info_intel,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || context.get()?.svm.info(address, name))
}

pub(super) extern "C" fn clSetKernelArgMemPointerINTEL(
    kernel: Handle<Kernel>,
    index: cl_uint,
    address: usize,
) -> cl_int {
    status(|| kernel.get()?.set_unified_pointer(index, address))
}

pub(super) extern "C" fn clEnqueueMemcpyINTEL(
    queue: Handle<Queue>,
    blocking: cl_bool,
    target: HostPointer,
    source: HostPointer,
    size: usize,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        Submission::new(queue, waits, wait_list, event)?.blocking(blocking).copy(
            CL_COMMAND_MEMCPY_INTEL,
            target,
            source,
            size,
        )
    })
}

pub(super) extern "C" fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    target: HostPointer,
    pattern: In<u8>,
    pattern_size: usize,
    size: usize,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        Submission::new(queue, waits, wait_list, event)?.fill(
            CL_COMMAND_MEMFILL_INTEL,
            target,
            pattern.pattern(pattern_size),
            size,
        )
    })
}

pub(super) extern "C" fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    target: HostPointer,
    value: cl_int,
    size: usize,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        Submission::new(queue, waits, wait_list, event)?.fill(
            CL_COMMAND_MEMFILL_INTEL,
            target,
            Some(&[value as u8]),
            size,
        )
    })
}

pub(super) extern "C" fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    _start: Opaque,
    _size: usize,
    flags: cl_mem_migration_flags,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        ensure(memory::is_way_to_migrate(flags), CL_INVALID_VALUE)?;
        submission.submit(CL_COMMAND_MIGRATEMEM_INTEL, None)
    })
}

pub(super) extern "C" fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    _start: Opaque,
    _size: usize,
    _advice: cl_uint,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        Submission::new(queue, waits, wait_list, event)?.submit(CL_COMMAND_MEMADVISE_INTEL, None)
    })
}
