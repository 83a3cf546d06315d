//! Images.

use opencl_sys::*;

use super::buffer::Triple;
use super::c::{Handle, In, Opaque, Out};
use super::queue::{Events, NewEvent, Submission};
use super::{answer, create, produce, status};
use crate::context::Context;
use crate::image::{self, Image};
use crate::memory::{Memory, Request};
use crate::properties::Properties;
use crate::queue::Queue;
use crate::region::{HostPointer, Region, Window};
use crate::status::{Result, ensure};
use crate::{colour, transfer};

impl Submission {
    /// The mip level of an image operand that `origin` names, and the bytes that the command touches.
    fn pixels(
        &self,
        image: Handle<Memory>,
        origin: Triple,
        extent: Triple,
    ) -> Result<(Image, Window)> {
        let (mut image, mut start) = (Image::new(self.operand(image)?)?, origin.required()?);
        image.select_level(&mut start, || origin.fourth())?;
        let window = image.window(start, extent.required()?)?;
        Ok((image, window))
    }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create(code, || {
        let request = Request::new(context.get()?, properties.properties(), flags, host)?;
        let buffer =
            description.field::<Handle<Memory>>(std::mem::offset_of!(cl_image_desc, buffer));
        let buffer =
            buffer.unwrap_or_default().optional().map_err(|_| CL_INVALID_IMAGE_DESCRIPTOR)?;
        image::create(request, format.read(), description.read(), buffer)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    clCreateImageWithProperties(context, In::NULL, flags, format, description, host, code)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create(code, || {
        let request = Request::new(context.get()?, Properties::default(), flags, host)?;
        image::create_as_in_1_1(request, format.read(), [width, height], None, [row_pitch, 0])
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create(code, || {
        let request = Request::new(context.get()?, Properties::default(), flags, host)?;
        let pitches = [row_pitch, slice_pitch];
        image::create_as_in_1_1(request, format.read(), [width, height], Some(depth), pitches)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        context.get()?;
        formats.write_list(&image::formats(flags, kind)?, room, count)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetImageInfo(
    image: Handle<Memory>,
    name: cl_image_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || Image::new(image.get()?)?.info(name))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueReadImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    extent: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        let (image, window) = submission.pixels(image, origin, extent)?;
        let host = host.region(image.host_window(window, [row_pitch, slice_pitch])?)?;
        submission.submit(CL_COMMAND_READ_IMAGE, transfer::read(image.memory, window, host)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueWriteImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    extent: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        let (image, window) = submission.pixels(image, origin, extent)?;
        let host = host.region(image.host_window(window, [row_pitch, slice_pitch])?)?;
        submission.submit(CL_COMMAND_WRITE_IMAGE, transfer::write(image.memory, window, host)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    colour: In<[u32; 4]>,
    origin: Triple,
    extent: Triple,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let (image, window) = submission.pixels(image, origin, extent)?;
        let colour = match image.format().codes() {
            // The caller has only one float for a depth.
            [CL_DEPTH, _] => colour.field(0).map(|depth| [depth, 0, 0, 0]),
            _ => colour.read(),
        };
        let pixel = colour::pixel(image.format(), colour.ok_or(CL_INVALID_VALUE)?);
        let work = transfer::fill(Region::within(image.memory, window)?, pixel);
        submission.submit(CL_COMMAND_FILL_IMAGE, work)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    extent: Triple,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let (source, from) = submission.pixels(source, source_origin, extent)?;
        let (target, to) = submission.pixels(target, target_origin, extent)?;
        ensure(source.format() == target.format(), CL_IMAGE_FORMAT_MISMATCH)?;
        let work = transfer::copy(
            Region::within(source.memory, from)?,
            Region::within(target.memory, to)?,
        )?;
        submission.submit(CL_COMMAND_COPY_IMAGE, work)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: Triple,
    extent: Triple,
    offset: usize,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let (image, window) = submission.pixels(image, origin, extent)?;
        let target = image.packed_in(submission.buffer(buffer)?, window, offset)?;
        let work = transfer::copy(Region::within(image.memory, window)?, target)?;
        submission.submit(CL_COMMAND_COPY_IMAGE_TO_BUFFER, work)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: Triple,
    extent: Triple,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, waits, wait_list, event)?;
        let (image, window) = submission.pixels(image, origin, extent)?;
        let source = image.packed_in(submission.buffer(buffer)?, window, offset)?;
        let work = transfer::copy(source, Region::within(image.memory, window)?)?;
        submission.submit(CL_COMMAND_COPY_BUFFER_TO_IMAGE, work)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: Triple,
    extent: Triple,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
    code: Out<cl_int>,
) -> Opaque {
    produce(code, || {
        let submission = Submission::new(queue, waits, wait_list, event)?.blocking(blocking);
        let (image, window) = submission.pixels(image, origin, extent)?;
        let [row, slice] = image.pitches();
        ensure(!row_pitch.is_null() && (slice == 0 || !slice_pitch.is_null()), CL_INVALID_VALUE)?;
        row_pitch.write(row);
        slice_pitch.write(slice);
        submission.map(CL_COMMAND_MAP_IMAGE, image.memory, window, flags)
    })
}
