//! Buffers, and the calls that take any memory object.

use opencl_sys::*;

use super::c::{Handle, In, Opaque, Out};
use super::queue::{Events, NewEvent, Submission};
use super::{answer, create, produce, status};
use crate::context::Context;
use crate::memory::{self, Memory, Request};
use crate::object::Ref;
use crate::queue::Queue;
use crate::region::{HostPointer, Region, Window};
use crate::status::{Result, ensure};
use crate::transfer;

/// An origin or a region.
pub(super) type Triple = In<[usize; 3]>;

impl Submission {
    pub(super) fn buffer(&self, buffer: Handle<Memory>) -> Result<Ref<Memory>> {
        let buffer = self.operand(buffer)?;
        buffer.ensure_buffer().map(|()| buffer)
    }

    /// Submits a mapping, which moves nothing, and gives its address.
    pub(super) fn map(
        self,
        kind: cl_command_type,
        memory: Ref<Memory>,
        window: Window,
        flags: cl_map_flags,
    ) -> Result<Opaque> {
        let region = Region::within(memory.clone(), window)?;
        memory.ensure_mappable(flags)?;
        let start = region.as_ptr();
        if flags != CL_MAP_READ {
            region.note_write();
        }
        self.submit(kind, transfer::hold(region))?;
        memory.add_mapping(start);
        Ok(Opaque(start.cast()))
    }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    clCreateBufferWithProperties(context, In::NULL, flags, size, host, code)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create(code, || {
        Request::new(context.get()?, properties.properties(), flags, host)?.buffer(size)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<cl_buffer_region>,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create(code, || {
        let buffer = buffer.get()?;
        ensure(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE)?;
        Memory::sub_buffer(buffer, flags, region.read().ok_or(CL_INVALID_VALUE)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clRetainMemObject(memory: Handle<Memory>) -> cl_int {
    status(|| memory.retain())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clReleaseMemObject(memory: Handle<Memory>) -> cl_int {
    status(|| memory.release())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    name: cl_mem_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || memory.get()?.info(name))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    notify: Option<extern "C" fn(Opaque, Opaque)>,
    data: Opaque,
) -> cl_int {
    status(|| {
        let (object, handle) = (memory.get()?, memory.opaque());
        let notify = notify.ok_or(CL_INVALID_VALUE)?;
        object.destructors.push(move || notify(handle, data));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: HostPointer,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        let (buffer, window) = (submission.buffer(buffer)?, Window::linear(offset, size)?);
        let work = transfer::read(buffer, window, host.region(Window::linear(0, size)?)?)?;
        submission.submit(CL_COMMAND_READ_BUFFER, work)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: HostPointer,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        let (buffer, window) = (submission.buffer(buffer)?, Window::linear(offset, size)?);
        let work = transfer::write(buffer, window, host.region(Window::linear(0, size)?)?)?;
        submission.submit(CL_COMMAND_WRITE_BUFFER, work)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let (source, target) = (submission.buffer(source)?, submission.buffer(target)?);
        let source = Region::within(source, Window::linear(source_offset, size)?)?;
        let target = Region::within(target, Window::linear(target_offset, size)?)?;
        submission.submit(CL_COMMAND_COPY_BUFFER, transfer::copy(source, target)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueReadBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    host_origin: Triple,
    extent: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        let buffer = submission.buffer(buffer)?;
        let window = rect(origin, extent, [row_pitch, slice_pitch])?;
        let host = host.region(rect(host_origin, extent, [host_row_pitch, host_slice_pitch])?)?;
        submission.submit(CL_COMMAND_READ_BUFFER_RECT, transfer::read(buffer, window, host)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueWriteBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    host_origin: Triple,
    extent: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        let buffer = submission.buffer(buffer)?;
        let window = rect(origin, extent, [row_pitch, slice_pitch])?;
        let host = host.region(rect(host_origin, extent, [host_row_pitch, host_slice_pitch])?)?;
        submission.submit(CL_COMMAND_WRITE_BUFFER_RECT, transfer::write(buffer, window, host)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    extent: Triple,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let (source, target) = (submission.buffer(source)?, submission.buffer(target)?);
        let from = rect(source_origin, extent, [source_row_pitch, source_slice_pitch])?;
        let to = rect(target_origin, extent, [target_row_pitch, target_slice_pitch])?;
        submission
            .submit(CL_COMMAND_COPY_BUFFER_RECT, transfer::copy_rect(source, from, target, to)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let buffer = submission.buffer(buffer)?;
        let target = Region::within(buffer, transfer::fill_window(pattern_size, offset, size)?)?;
        let pattern = pattern.slice(pattern_size).ok_or(CL_INVALID_VALUE)?;
        submission.submit(CL_COMMAND_FILL_BUFFER, transfer::fill(target, pattern.to_vec()))
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
    code: Out<cl_int>,
) -> Opaque {
    produce(code, || {
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        let buffer = submission.buffer(buffer)?;
        ensure(size != 0, CL_INVALID_VALUE)?;
        submission.map(CL_COMMAND_MAP_BUFFER, buffer, Window::linear(offset, size)?, flags)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    mapped: Opaque,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let memory = submission.operand(memory)?;
        memory.remove_mapping(mapped.0.cast())?;
        submission.submit(CL_COMMAND_UNMAP_MEM_OBJECT, transfer::hold(memory))
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    count: cl_uint,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        ensure(count != 0 && memory::is_way_to_migrate(flags), CL_INVALID_VALUE)?;
        let objects = objects.list(count)?.iter().map(|&memory| submission.operand(memory));
        let work = transfer::hold(objects.collect::<Result<Vec<_>>>()?);
        submission.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, work)
    })
}

fn rect(origin: Triple, extent: Triple, pitches: [usize; 2]) -> Result<Window> {
    Window::rect(origin.required()?, extent.required()?, pitches)
}
