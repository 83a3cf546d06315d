//! Command queues: their properties, and the order that they give their commands.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cranecl_runtime::process::lock;
use cranecl_runtime::{DeviceQueue, limits};
use opencl_sys::*;

use crate::context::Context;
use crate::device::Device;
use crate::event::Event;
use crate::info::Info;
use crate::object::{Kind, Object, Ref};
use crate::pending::Command;
use crate::properties::Properties;
use crate::schedule::{Schedule, Work};
use crate::status::{Result, ensure};

/// The modes that a queue can have.
pub(crate) const MODES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// The greatest size of a queue on the device. Each holds this much, whatever size was asked for.
pub(crate) const DEVICE_BYTES: u32 = limits::DEVICE_QUEUE_BYTES as u32;

pub(crate) struct Queue {
    pub(crate) context: Ref<Context>,
    pub(crate) device: Ref<Device>,
    pub(crate) schedule: Arc<Schedule>,
    modes: AtomicU64,
    properties: Properties,
}

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

impl Queue {
    pub(crate) fn with_modes(
        context: Ref<Context>,
        device: Ref<Device>,
        modes: cl_bitfield,
    ) -> Result<Ref<Self>> {
        ensure(modes & !MODES == 0, CL_INVALID_VALUE)?;
        Ok(Self::create(context, device, modes, Properties::default()))
    }

    pub(crate) fn with_properties(
        context: Ref<Context>,
        device: Ref<Device>,
        list: Properties,
    ) -> Result<Ref<Self>> {
        ensure(!list.has_duplicates(), CL_INVALID_VALUE)?;
        let (mut modes, mut size) = (0, None);
        for (name, value) in list.pairs() {
            match u32::try_from(name) {
                Ok(CL_QUEUE_PROPERTIES) => modes = value,
                Ok(CL_QUEUE_SIZE) => size = Some(value),
                _ => return Err(CL_INVALID_VALUE),
            }
        }
        let has = |mode| modes & mode != 0;
        let is_meaningful = if has(CL_QUEUE_ON_DEVICE) {
            has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
                && size.is_none_or(|size| size <= DEVICE_BYTES.into())
                && !has(!(MODES | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT))
        } else {
            size.is_none() && !has(!MODES)
        };
        ensure(is_meaningful, CL_INVALID_VALUE)?;
        if !has(CL_QUEUE_ON_DEVICE_DEFAULT) {
            return Ok(Self::create(context, device, modes, list));
        }
        // There is one default queue, which a second request gets another reference to.
        let mut default = lock(&context.default_queue);
        let queue =
            default.upgrade().unwrap_or_else(|| Self::create(context.clone(), device, modes, list));
        *default = Arc::downgrade(&queue);
        Ok(queue)
    }

    pub(crate) fn make_default(queue: &Ref<Self>, context: &Object<Context>) -> Result {
        ensure(queue.is_on_device() && *queue.context == *context, CL_INVALID_COMMAND_QUEUE)?;
        *lock(&context.default_queue) = Arc::downgrade(queue);
        Ok(())
    }

    pub(crate) fn is_on_device(&self) -> bool {
        self.modes() & CL_QUEUE_ON_DEVICE != 0
    }

    fn create(
        context: Ref<Context>,
        device: Ref<Device>,
        modes: cl_bitfield,
        properties: Properties,
    ) -> Ref<Self> {
        Object::new(Self {
            context,
            device,
            schedule: Arc::default(),
            modes: modes.into(),
            properties,
        })
    }

    pub(crate) fn profiles(&self) -> bool {
        self.modes() & CL_QUEUE_PROFILING_ENABLE != 0
    }

    /// Turns modes on or off for later commands, as OpenCL 1.0 could. Gives the old modes.
    pub(crate) fn switch_modes(&self, modes: cl_bitfield, enable: bool) -> Result<cl_bitfield> {
        ensure(modes & !MODES == 0, CL_INVALID_VALUE)?;
        Ok(match enable {
            true => self.modes.fetch_or(modes, Ordering::Relaxed),
            false => self.modes.fetch_and(!modes, Ordering::Relaxed),
        })
    }

    pub(crate) fn flush(&self) {
        self.schedule.wake();
    }

    pub(crate) fn finish(&self) -> Result {
        self.schedule.frontier().iter().for_each(|event| event.wait());
        self.schedule.take_failure()
    }

    fn modes(&self) -> cl_command_queue_properties {
        self.modes.load(Ordering::Relaxed)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.schedule.close();
    }
}

impl Object<Queue> {
    /// What a kernel's `queue_t` holds. It is only compared, so it may outlive the queue.
    pub(crate) fn for_kernels(&self) -> DeviceQueue {
        DeviceQueue(self.address() as u64)
    }

    /// Adds a command, and waits for it if it is blocking. Its wait list is of this context.
    pub(crate) fn enqueue(
        self: Arc<Self>,
        kind: cl_command_type,
        is_blocking: bool,
        wait_list: Vec<Ref<Event>>,
        work: Option<Work>,
    ) -> Result<Ref<Event>> {
        for event in wait_list.iter().filter(|event| !event.has_ended()) {
            // Within a queue, whoever ends one command looks for the next.
            if event.queue.as_ref() != Some(&self) {
                event.add_dependent(&self.schedule);
                event.queue.iter().for_each(|other| other.flush());
            }
        }
        let in_order = self.modes() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let is_fence = matches!(kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        let event = Event::for_command(self.clone(), kind);
        let command = Command {
            event: event.clone(),
            follows_all: in_order || (is_fence && wait_list.is_empty()),
            precedes_all: in_order || kind == CL_COMMAND_BARRIER,
            wait_list,
            ended: 0,
            work,
        };
        self.schedule.push(command, is_blocking)?;
        if is_blocking {
            event.wait();
            self.schedule.take_failure()?;
            ensure(!event.has_failed(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)?;
        }
        Ok(event)
    }

    pub(crate) fn info(&self, name: cl_command_queue_info) -> Result<Info> {
        Ok(match name {
            CL_QUEUE_CONTEXT => Info::handle(&self.context),
            CL_QUEUE_DEVICE => Info::handle(&self.device),
            CL_QUEUE_REFERENCE_COUNT => Info::uint(self.reference_count()),
            CL_QUEUE_PROPERTIES => Info::ulong(self.modes()),
            CL_QUEUE_PROPERTIES_ARRAY => self.properties.info(),
            CL_QUEUE_DEVICE_DEFAULT => {
                Info::optional_handle(self.context.default_queue().as_deref())
            }
            CL_QUEUE_SIZE if self.is_on_device() => {
                let size = self.properties.pairs().find(|pair| pair.0 == CL_QUEUE_SIZE.into());
                Info::uint(size.map_or(DEVICE_BYTES, |(_, bytes)| bytes as u32))
            }
            CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
