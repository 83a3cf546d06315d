//! Pipes.

use opencl_sys::*;

use super::c::{Handle, In, Out};
use super::{answer, create};
use crate::context::Context;
use crate::memory::Memory;
use crate::pipe;
use crate::status::ensure;

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreatePipe(
    context: Handle<Context>,
    flags: cl_mem_flags,
    packet_bytes: cl_uint,
    capacity: cl_uint,
    properties: In<u64>,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create(code, || {
        let context = context.get()?;
        ensure(properties.is_null(), CL_INVALID_VALUE)?;
        pipe::create(context, flags, packet_bytes, capacity)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetPipeInfo(
    memory: Handle<Memory>,
    name: cl_pipe_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || pipe::info(&*memory.get()?, name))
}
