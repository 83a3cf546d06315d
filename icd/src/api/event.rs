//! Events.

use opencl_sys::*;

use super::c::{Handle, In, Opaque, Out};
use super::{answer, create, status};
use crate::context::Context;
use crate::event::{self, Event};

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateUserEvent(
    context: Handle<Context>,
    code: Out<cl_int>,
) -> Handle<Event> {
    create(code, || Ok(Event::for_user(context.get()?)))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetUserEventStatus(event: Handle<Event>, outcome: cl_int) -> cl_int {
    status(|| event.get()?.set_user_status(outcome))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clRetainEvent(event: Handle<Event>) -> cl_int {
    status(|| event.retain())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clReleaseEvent(event: Handle<Event>) -> cl_int {
    status(|| event.release())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clWaitForEvents(count: cl_uint, events: In<Handle<Event>>) -> cl_int {
    status(|| event::wait_for_all(&events.objects(count)?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    wanted: cl_int,
    notify: Option<extern "C" fn(Handle<Event>, cl_int, Opaque)>,
    data: Opaque,
) -> cl_int {
    status(|| {
        let (event, notify) = (event.get()?, notify.ok_or(CL_INVALID_VALUE)?);
        event.add_callback(
            wanted,
            Box::new(move |event, now| notify(Handle::lend(event), now, data)),
        )
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetEventInfo(
    event: Handle<Event>,
    name: cl_event_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || event.get()?.info(name))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_profiling_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || event.get()?.profiling_info(name))
}
