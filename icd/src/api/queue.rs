//! Command queues, the commands that only order others, and what every enqueueing call shares.

use opencl_sys::*;

use super::c::{Counted, Handle, In, Out};
use super::{answer, create, status};
use crate::context::Context;
use crate::device::Device;
use crate::event::Event;
use crate::object::Ref;
use crate::queue::Queue;
use crate::schedule::Work;
use crate::status::{Result, ensure};

pub(super) type Events = In<Handle<Event>>;
pub(super) type NewEvent = Out<Handle<Event>>;

/// A command on its way into a queue: the arguments that all enqueueing calls have.
pub(super) struct Submission {
    queue: Ref<Queue>,
    wait_list: Vec<Ref<Event>>,
    event: NewEvent,
    is_blocking: bool,
}

impl Submission {
    pub(super) fn new(
        queue: Handle<Queue>,
        waits: cl_uint,
        wait_list: Events,
        event: NewEvent,
    ) -> Result<Self> {
        let queue = queue.on_host()?;
        let wait_list = wait_list.objects(waits).map_err(|_| CL_INVALID_EVENT_WAIT_LIST)?;
        wait_list.iter().try_for_each(|event| queue.context.ensure_same(&event.context))?;
        Ok(Self { queue, wait_list, event, is_blocking: false })
    }

    pub(super) fn blocking(self, blocking: cl_bool) -> Self {
        Self { is_blocking: blocking != CL_FALSE, ..self }
    }

    pub(super) fn context(&self) -> &Context {
        &self.queue.context
    }

    /// An object that the command uses, which must be of the queue's context.
    pub(super) fn operand<T: Counted + AsRef<Ref<Context>>>(
        &self,
        handle: Handle<T>,
    ) -> Result<Ref<T>> {
        let object = handle.get()?;
        self.queue.context.ensure_same(T::as_ref(&object))?;
        Ok(object)
    }

    pub(super) fn submit(self, kind: cl_command_type, work: impl Into<Option<Work>>) -> Result {
        self.event.give(self.queue.enqueue(kind, self.is_blocking, self.wait_list, work.into())?);
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    modes: cl_command_queue_properties,
    code: Out<cl_int>,
) -> Handle<Queue> {
    create(code, || {
        let context = context.get()?;
        let device = context.member(device.get()?)?;
        Queue::with_modes(context, device, modes)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    code: Out<cl_int>,
) -> Handle<Queue> {
    create(code, || {
        let context = context.get()?;
        let device = context.member(device.get()?)?;
        Queue::with_properties(context, device, properties.properties())
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    queue: Handle<Queue>,
) -> cl_int {
    status(|| {
        let context = context.get()?;
        device.check()?;
        Queue::make_default(&queue.get()?, &context)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    modes: cl_command_queue_properties,
    enable: cl_bool,
    old: Out<cl_command_queue_properties>,
) -> cl_int {
    status(|| {
        queue.on_host()?.switch_modes(modes, enable != CL_FALSE).map(|modes| old.write(modes))
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    status(|| queue.retain())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    status(|| {
        queue.get()?.flush();
        queue.release()
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_command_queue_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || queue.get()?.info(name))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    status(|| queue.on_host().map(|queue| queue.flush()))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    status(|| queue.on_host()?.finish())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| Submission::new(queue, waits, wait_list, event)?.submit(CL_COMMAND_MARKER, None))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    waits: cl_uint,
    wait_list: Events,
    event: NewEvent,
) -> cl_int {
    status(|| Submission::new(queue, waits, wait_list, event)?.submit(CL_COMMAND_BARRIER, None))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: NewEvent) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, 0, In::NULL, event)?;
        ensure(!event.is_null(), CL_INVALID_VALUE)?;
        submission.submit(CL_COMMAND_MARKER, None)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    clEnqueueBarrierWithWaitList(queue, 0, In::NULL, Out::NULL)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clEnqueueWaitForEvents(
    queue: Handle<Queue>,
    count: cl_uint,
    events: Events,
) -> cl_int {
    status(|| {
        // The same command as a barrier, with older error codes.
        queue.get()?;
        ensure(!events.objects(count)?.is_empty(), CL_INVALID_VALUE)?;
        Submission::new(queue, count, events, Out::NULL)?.submit(CL_COMMAND_BARRIER, None)
    })
}
