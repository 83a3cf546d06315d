//! Pipes: memory objects that only kernels can use.

use cranecl_runtime::Pipe;
use opencl_sys::*;

use crate::context::Context;
use crate::device;
use crate::info::Info;
use crate::memory::{Memory, Request, Storage};
use crate::object::Ref;
use crate::properties::Properties;
use crate::region::HostPointer;
use crate::status::{Result, ensure};

pub(crate) const LARGEST_PACKET: u32 = 1 << 16;
/// The flags that a pipe may have, and has by default.
const FLAGS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;

pub(crate) fn create(
    context: Ref<Context>,
    flags: cl_mem_flags,
    packet_bytes: u32,
    capacity: u32,
) -> Result<Ref<Memory>> {
    ensure(flags & !FLAGS == 0, CL_INVALID_VALUE)?;
    let is_valid = (1..=LARGEST_PACKET).contains(&packet_bytes) && capacity != 0;
    ensure(is_valid, CL_INVALID_PIPE_SIZE)?;
    let size = u64::from(packet_bytes) * u64::from(capacity);
    ensure(size <= device::largest_allocation(), CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
    let pipe = Pipe::new(packet_bytes, capacity).map_err(|_| CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
    let flags = if flags == 0 { FLAGS } else { flags };
    let request = Request::new(context, Properties::default(), flags, HostPointer::NULL)?;
    Ok(request.over(Storage::Pipe(pipe), size as usize, None))
}

pub(crate) fn info(memory: &Memory, name: cl_pipe_info) -> Result<Info> {
    let pipe = memory.pipe().ok_or(CL_INVALID_MEM_OBJECT)?;
    Ok(match name {
        CL_PIPE_PACKET_SIZE => Info::uint(pipe.packet_bytes()),
        CL_PIPE_MAX_PACKETS => Info::uint(pipe.capacity()),
        CL_PIPE_PROPERTIES => Info::NONE,
        _ => return Err(CL_INVALID_VALUE),
    })
}
