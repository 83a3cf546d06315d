//! The work of the commands that move bytes. Buffers and images differ only in their windows.

use opencl_sys::*;

use crate::memory::Memory;
use crate::object::Ref;
use crate::region::{Region, Window};
use crate::schedule::Work;
use crate::status::{Result, ensure};

pub(crate) fn read(memory: Ref<Memory>, window: Window, host: Region) -> Result<Work> {
    let source = Region::within(memory.clone(), window)?;
    memory.ensure_host_reads()?;
    Ok(copying(source, host))
}

pub(crate) fn write(memory: Ref<Memory>, window: Window, host: Region) -> Result<Work> {
    let target = Region::within(memory.clone(), window)?;
    memory.ensure_host_writes()?;
    Ok(copying(host, target))
}

/// Copies between regions of memory objects.
pub(crate) fn copy(source: Region, target: Region) -> Result<Work> {
    ensure(!source.overlaps(&target), CL_MEM_COPY_OVERLAP)?;
    Ok(copying(source, target))
}

pub(crate) fn copy_rect(
    source: Ref<Memory>,
    from: Window,
    target: Ref<Memory>,
    to: Window,
) -> Result<Work> {
    let shares_a_pitch = (0..2).any(|axis| from.pitches()[axis] == to.pitches()[axis]);
    ensure(source != target || shares_a_pitch, CL_INVALID_VALUE)?;
    copy(Region::within(source, from)?, Region::within(target, to)?)
}

pub(crate) fn fill(target: Region, pattern: Vec<u8>) -> Work {
    Box::new(move |_| {
        target.fill(&pattern);
        Ok(())
    })
}

/// The window that a buffer fill covers.
pub(crate) fn fill_window(pattern_size: usize, offset: usize, size: usize) -> Result<Window> {
    let is_valid = pattern_size.is_power_of_two() && pattern_size <= 128;
    ensure(is_valid && (offset | size).is_multiple_of(pattern_size), CL_INVALID_VALUE)?;
    Window::linear(offset, size)
}

/// The work of a command that moves nothing, but must keep its objects alive.
pub(crate) fn hold(objects: impl Send + 'static) -> Work {
    Box::new(move |_| {
        drop(objects);
        Ok(())
    })
}

fn copying(source: Region, target: Region) -> Work {
    Box::new(move |_| {
        target.copy_from(&source);
        Ok(())
    })
}
