//! Samplers.

use opencl_sys::*;

use super::c::{Handle, In, Out};
use super::{answer, create, status};
use crate::context::Context;
use crate::sampler::{Modes, Sampler};

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    create(code, || {
        let modes = Modes { normalized, addressing, filter, ..Modes::DEFAULT };
        Sampler::with_modes(context.get()?, modes)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: In<u64>,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    create(code, || Sampler::with_properties(context.get()?, properties.properties()))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clRetainSampler(sampler: Handle<Sampler>) -> cl_int {
    status(|| sampler.retain())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clReleaseSampler(sampler: Handle<Sampler>) -> cl_int {
    status(|| sampler.release())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetSamplerInfo(
    sampler: Handle<Sampler>,
    name: cl_sampler_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || sampler.get()?.info(name))
}
