//! The calls of optional features that the device lacks. Each fails as the specification says.
//!
//! An entry point names only the arguments that it uses, and those before them: C's calling
//! conventions let a function ignore the rest.

use opencl_sys::*;

use super::c::{Handle, In, Opaque, Out};
use super::{produce, status};
use crate::context::Context;
use crate::device::Device;
use crate::program::Program;

/// An integer or pointer argument that is not looked at.
type Unused = usize;

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetProgramReleaseCallback(program: Handle<Program>) -> cl_int {
    status(|| program.get().and(Err(CL_INVALID_OPERATION)))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    _names: Unused,
    code: Out<cl_int>,
) -> Opaque {
    produce(code, || context.get().and(devices.check(count)).and(Err(CL_INVALID_VALUE)))
}

/// Stands in the dispatch table for a call of an extension that we do not report.
pub(super) extern "C" fn no_extension() -> cl_int {
    CL_INVALID_OPERATION
}

/// Defines stand-ins for calls that return an object, by how many arguments precede their status.
macro_rules! no_extension_objects {
    ($($name:ident($($unused:ident)*);)*) => {$(
        pub(super) extern "C" fn $name($($unused: Unused,)* code: Out<cl_int>) -> Opaque {
            produce(code, || Err(CL_INVALID_OPERATION))
        }
    )*};
}

no_extension_objects! {
    no_extension_object_2(_a _b);
    no_extension_object_3(_a _b _c);
    no_extension_object_4(_a _b _c _d);
    no_extension_object_5(_a _b _c _d _e);
}
