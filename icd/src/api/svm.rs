//! Shared virtual memory. Mapping and migrating move nothing, and only take their turn in a queue.

use opencl_sys::*;

use super::c::{Handle, In, Opaque, Out};
use super::queue::{Events, NewEvent, Submission};
use super::{produce, status};
use crate::context::Context;
use crate::kernel::Kernel;
use crate::queue::Queue;
use crate::region::{HostPointer, Region, Window};
use crate::schedule::Work;
use crate::status::{Result, ensure};
use crate::{memory, transfer};

impl In<u8> {
    /// A fill's pattern, if its size is one that a pattern can have.
    pub(super) fn pattern(&self, size: usize) -> Option<&[u8]> {
        transfer::fill_window(size, 0, 0).ok().and_then(|_| self.slice(size))
    }
}

impl Submission {
    /// `size` bytes of an allocation, or of other memory of the host's.
    fn span(&self, start: HostPointer, size: usize) -> Result<Region> {
        ensure(!self.context().svm.is_overrun(start.as_ptr().addr(), size), CL_INVALID_VALUE)?;
        start.region(Window::linear(0, size)?)
    }

    pub(super) fn copy(
        self,
        kind: cl_command_type,
        target: HostPointer,
        source: HostPointer,
        size: usize,
    ) -> Result {
        let copy = || transfer::copy(self.span(source, size)?, self.span(target, size)?);
        let work = (size != 0).then(copy).transpose()?;
        self.submit_holding(kind, work, [target, source])
    }

    pub(super) fn fill(
        self,
        kind: cl_command_type,
        target: HostPointer,
        pattern: Option<&[u8]>,
        size: usize,
    ) -> Result {
        let pattern = pattern.ok_or(CL_INVALID_VALUE)?;
        // The address has to be a multiple of the pattern's size, as a buffer's offset has.
        transfer::fill_window(pattern.len(), target.as_ptr().addr(), size)?;
        let region = (size != 0).then(|| self.span(target, size)).transpose()?;
        self.submit_holding(kind, region.map(|it| transfer::fill(it, pattern.to_vec())), [target])
    }

    /// Keeps the allocations that `pointers` lead into until the work is done.
    fn submit_holding<const N: usize>(
        self,
        kind: cl_command_type,
        work: Option<Work>,
        pointers: [HostPointer; N],
    ) -> Result {
        let held = pointers.map(|it| self.context().svm.find(it.as_ptr().addr()));
        self.submit(
            kind,
            work.map(|work| -> Work {
                Box::new(move |event| work(event).inspect(|()| drop(held)))
            }),
        )
    }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    align: cl_uint,
) -> Opaque {
    produce(Out::NULL, || {
        Ok(Opaque(context.get()?.svm.allocate(flags, size, align as usize)?.cast()))
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSVMFree(context: Handle<Context>, start: Opaque) {
    status(|| context.get().map(|context| _ = context.svm.free(start.0.addr())));
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    count: cl_uint,
    pointers: In<Opaque>,
    free: Option<extern "C" fn(Opaque, cl_uint, *mut Opaque, Opaque)>,
    data: Opaque,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let (mut pointers, queue) = (pointers.list(count)?.to_vec(), queue.opaque());
        let work: Work = Box::new(move |event| {
            match free {
                Some(free) => {
                    crate::callbacks::call(|| free(queue, count, pointers.as_mut_ptr(), data))
                }
                None => {
                    pointers.iter().for_each(|start| _ = event.context.svm.free(start.0.addr()))
                }
            }
            Ok(())
        });
        submission.submit(CL_COMMAND_SVM_FREE, work)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueSVMMemcpy(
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
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        submission.copy(CL_COMMAND_SVM_MEMCPY, target, source, size)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueSVMMemFill(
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
        let submission = Submission::new(queue, waits, wait_list, event)?;
        submission.fill(CL_COMMAND_SVM_MEMFILL, target, pattern.pattern(pattern_size), size)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    start: HostPointer,
    size: usize,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        ensure(size != 0 && memory::is_way_to_map(flags), CL_INVALID_VALUE)?;
        submission.span(start, size)?;
        submission.submit(CL_COMMAND_SVM_MAP, None)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    start: HostPointer,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        ensure(!start.is_null(), CL_INVALID_VALUE)?;
        submission.submit(CL_COMMAND_SVM_UNMAP, None)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    count: cl_uint,
    pointers: In<usize>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        ensure(count != 0 && memory::is_way_to_migrate(flags), CL_INVALID_VALUE)?;
        let svm = &submission.context().svm;
        for (index, &address) in pointers.list(count)?.iter().enumerate() {
            let size = sizes.slice(count as usize).map_or(0, |sizes| sizes[index]);
            ensure(
                svm.find(address).is_some() && !svm.is_overrun(address, size),
                CL_INVALID_VALUE,
            )?;
        }
        submission.submit(CL_COMMAND_SVM_MIGRATE_MEM, None)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetKernelArgSVMPointer(
    kernel: Handle<Kernel>,
    index: cl_uint,
    address: usize,
) -> cl_int {
    status(|| kernel.get()?.set_shared_pointer(index, address))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<usize>,
) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        let flag = || {
            ensure(size == size_of::<cl_bool>(), CL_INVALID_VALUE)?;
            value.field::<cl_bool>(0).map(|it| it != CL_FALSE).ok_or(CL_INVALID_VALUE)
        };
        match name {
            CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                let is_list = size.is_multiple_of(size_of::<usize>());
                ensure(is_list && (size == 0 || !value.is_null()), CL_INVALID_VALUE)?;
                kernel
                    .set_indirect(name, value.slice(size / size_of::<usize>()).unwrap_or_default())
            }
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => ensure(!flag()?, CL_INVALID_OPERATION),
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
                ..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                flag().map(|is_allowed| kernel.allow_all(name, is_allowed))
            }
            _ => Err(CL_INVALID_VALUE),
        }
    })
}
