//! Contexts.

use std::ffi::c_char;
use std::sync::Arc;

use opencl_sys::*;

use super::c::{Handle, In, Opaque, Out};
use super::{answer, create, status};
use crate::context::{Context, Listener};
use crate::device::{self, Device};
use crate::info::Info;
use crate::status::{Result, ensure};

type Notify = extern "C" fn(message: *const c_char, details: Opaque, size: usize, data: Opaque);

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateContext(
    properties: In<u64>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    notify: Option<Notify>,
    data: Opaque,
    code: Out<cl_int>,
) -> Handle<Context> {
    create(code, || {
        ensure(count != 0, CL_INVALID_VALUE)?;
        Context::create(&devices.objects(count)?, properties.properties(), listener(notify, data)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateContextFromType(
    properties: In<u64>,
    wanted: cl_device_type,
    notify: Option<Notify>,
    data: Opaque,
    code: Out<cl_int>,
) -> Handle<Context> {
    create(code, || {
        let context = Context::create(
            std::slice::from_ref(&device::DEVICE),
            properties.properties(),
            listener(notify, data)?,
        )?;
        device::ensure_type(wanted).map(|()| context)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clRetainContext(context: Handle<Context>) -> cl_int {
    status(|| context.retain())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clReleaseContext(context: Handle<Context>) -> cl_int {
    status(|| context.release())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetContextInfo(
    context: Handle<Context>,
    name: cl_context_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || context.get()?.info(name))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetContextDestructorCallback(
    context: Handle<Context>,
    notify: Option<extern "C" fn(Opaque, Opaque)>,
    data: Opaque,
) -> cl_int {
    status(|| {
        let (object, handle) = (context.get()?, context.opaque());
        let notify = notify.ok_or(CL_INVALID_VALUE)?;
        object.destructors.push(move || notify(handle, data));
        Ok(())
    })
}

fn listener(notify: Option<Notify>, data: Opaque) -> Result<Option<Listener>> {
    let notify = data.check_callback(notify)?;
    Ok(notify.map(|notify| -> Listener {
        Arc::new(move |message| {
            notify(Info::text(message).bytes().as_ptr().cast(), Opaque::default(), 0, data);
        })
    }))
}
