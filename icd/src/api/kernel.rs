//! Kernels and their launches.

use std::ffi::c_void;

use cranecl_runtime::NdRange;
use opencl_sys::*;

use super::c::{Handle, In, Out, Text};
use super::queue::{Events, NewEvent, Submission};
use super::{answer, create, status};
use crate::context::Context;
use crate::device::Device;
use crate::kernel::{Given, Kernel};
use crate::launch;
use crate::memory::Memory;
use crate::object::Ref;
use crate::program::Program;
use crate::queue::Queue;
use crate::sampler::Sampler;
use crate::status::{Result, ensure};

struct RawArgument {
    size: usize,
    value: In<u8>,
}

impl Given for RawArgument {
    fn size(&self) -> usize {
        self.size
    }

    fn is_null(&self) -> bool {
        self.value.is_null()
    }

    fn bytes(&self) -> Option<&[u8]> {
        self.value.slice(self.size)
    }

    fn memory(&self) -> Result<Option<Ref<Memory>>> {
        self.value.field::<Handle<_>>(0).unwrap_or_default().optional()
    }

    fn sampler(&self) -> Result<Ref<Sampler>> {
        self.value.field::<Handle<_>>(0).unwrap_or_default().get()
    }

    fn queue(&self) -> Result<Ref<Queue>> {
        self.value.field::<Handle<_>>(0).unwrap_or_default().get()
    }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateKernel(
    program: Handle<Program>,
    name: Text,
    code: Out<cl_int>,
) -> Handle<Kernel> {
    create(code, || Kernel::named(program.get()?, &name.string().ok_or(CL_INVALID_VALUE)?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: cl_uint,
    kernels: Out<Handle<Kernel>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| kernels.give_all(Kernel::all(program.get()?)?, room, count))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCloneKernel(
    kernel: Handle<Kernel>,
    code: Out<cl_int>,
) -> Handle<Kernel> {
    create(code, || Ok(kernel.get()?.duplicate()))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clRetainKernel(kernel: Handle<Kernel>) -> cl_int {
    status(|| kernel.retain())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clReleaseKernel(kernel: Handle<Kernel>) -> cl_int {
    status(|| kernel.release())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetKernelArg(
    kernel: Handle<Kernel>,
    index: cl_uint,
    size: usize,
    value: In<u8>,
) -> cl_int {
    status(|| kernel.get()?.set_argument(index, &RawArgument { size, value }))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetKernelInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || kernel.get()?.info(name))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || kernel.get()?.argument_info(index, name))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_work_group_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || {
        let kernel = kernel.get()?;
        device.check_or_default()?;
        kernel.work_group_info(name)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<u64>,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || {
        let kernel = kernel.get()?;
        device.check_or_default()?;
        let is_whole = matches!(input_size, 8 | 16 | 24);
        let input = is_whole.then(|| input.slice(input_size / 8)).flatten();
        kernel.sub_group_info(name, input, if value.is_null() && room == 0 { 3 } else { room / 8 })
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetKernelSubGroupInfoKHR(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<u64>,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    clGetKernelSubGroupInfo(kernel, device, name, input_size, input, room, value, size)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<u64>,
    global: In<u64>,
    local: Out<u64>,
) -> cl_int {
    status(|| {
        let (queue, kernel, used) = (queue.on_host()?, kernel.get()?, dimensions as usize);
        queue.context.ensure_same(AsRef::<Ref<Context>>::as_ref(&**kernel))?;
        ensure((1..=3).contains(&used), CL_INVALID_WORK_DIMENSION)?;
        let global =
            global.slice(used).filter(|it| !it.contains(&0)).ok_or(CL_INVALID_GLOBAL_WORK_SIZE)?;
        let range = NdRange::new(global, None, offset.slice(used))
            .map_err(|_| CL_INVALID_WORK_DIMENSION)?;
        let suggestion = launch::suggest(&kernel, &range)?;
        ensure(!local.is_null(), CL_INVALID_VALUE)?;
        local.write_all(&suggestion[..used]);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let kernel = submission.operand(kernel)?;
        ensure((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
        let used = dimensions as usize;
        // No global size means no work-items.
        let global = global.slice(used).unwrap_or(&[0; 3][..used]);
        let range = NdRange::new(global, local.slice(used), offset.slice(used));
        let work = launch::kernel(&kernel, range.map_err(|_| CL_INVALID_WORK_DIMENSION)?)?;
        submission.submit(CL_COMMAND_NDRANGE_KERNEL, work)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let kernel = submission.operand(kernel)?;
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        submission.submit(CL_COMMAND_TASK, launch::kernel(&kernel, range)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueNativeKernel(
    queue: Handle<Queue>,
    function: Option<extern "C" fn(*mut c_void)>,
    block: In<u8>,
    size: usize,
    count: cl_uint,
    buffers: In<Handle<Memory>>,
    places: In<usize>,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let function = function.ok_or(CL_INVALID_VALUE)?;
        ensure(block.is_null() == (size == 0), CL_INVALID_VALUE)?;
        let block = block.slice(size).unwrap_or_default();
        let locate = |(place, &buffer): (&usize, _)| {
            Ok((place.wrapping_sub(block.as_ptr().addr()), submission.buffer(buffer)?))
        };
        let buffers = places.list(count)?.iter().zip(buffers.list(count)?).map(locate);
        let work = launch::native(function, block, buffers.collect::<Result<_>>()?)?;
        submission.submit(CL_COMMAND_NATIVE_KERNEL, work)
    })
}
