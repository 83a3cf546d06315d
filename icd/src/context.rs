//! Contexts, which group objects and hear of their failures.

use std::sync::{Arc, Mutex, Weak};

use cranecl_runtime::process::lock;
use opencl_sys::*;

use crate::callbacks::{self, PATIENTLY};
use crate::device::Device;
use crate::info::Info;
use crate::object::{Destructors, Kind, Object, Ref};
use crate::platform::PLATFORM;
use crate::properties::Properties;
use crate::queue::Queue;
use crate::status::{Result, ensure};
use crate::svm::Allocations;

/// The application's error callback.
pub(crate) type Listener = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Context {
    pub(crate) devices: Vec<Ref<Device>>,
    properties: Properties,
    listener: Option<Listener>,
    pub(crate) destructors: Destructors,
    pub(crate) svm: Allocations,
    /// Being the default does not keep a queue on the device alive.
    pub(crate) default_queue: Mutex<Weak<Object<Queue>>>,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

impl Context {
    pub(crate) fn create(
        listed: &[Ref<Device>],
        properties: Properties,
        listener: Option<Listener>,
    ) -> Result<Ref<Self>> {
        ensure(!properties.has_duplicates(), CL_INVALID_PROPERTY)?;
        for (name, value) in properties.pairs() {
            match name as cl_context_properties {
                CL_CONTEXT_PLATFORM => {
                    ensure(value == PLATFORM.address() as u64, CL_INVALID_PLATFORM)?;
                }
                CL_CONTEXT_INTEROP_USER_SYNC => ensure(value <= 1, CL_INVALID_PROPERTY)?,
                _ => return Err(CL_INVALID_PROPERTY),
            }
        }
        let (destructors, svm, default_queue) = Default::default();
        let firsts = listed.iter().enumerate().filter(|(index, it)| !listed[..*index].contains(it));
        let devices = firsts.map(|it| it.1.clone()).collect();
        Ok(Object::new(Self { devices, properties, listener, destructors, svm, default_queue }))
    }

    /// Fails unless the device is one of this context's.
    pub(crate) fn member(&self, device: Ref<Device>) -> Result<Ref<Device>> {
        ensure(self.devices.contains(&device), CL_INVALID_DEVICE).map(|()| device)
    }

    pub(crate) fn default_queue(&self) -> Option<Ref<Queue>> {
        lock(&self.default_queue).upgrade()
    }

    /// Tells the application why something failed, if it asked to be told.
    pub(crate) fn report(&self, message: &str) {
        if let Some(listener) = &self.listener {
            let (listener, message) = (listener.clone(), message.to_owned());
            callbacks::deliver(PATIENTLY, move || listener(&message));
        }
    }
}

impl Object<Context> {
    /// Fails unless `other` is this context.
    pub(crate) fn ensure_same(&self, other: &Self) -> Result {
        ensure(self == other, CL_INVALID_CONTEXT)
    }

    pub(crate) fn info(&self, name: cl_context_info) -> Result<Info> {
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => Info::uint(self.reference_count()),
            CL_CONTEXT_NUM_DEVICES => Info::uint(self.devices.len() as u32),
            CL_CONTEXT_DEVICES => Info::handles(&self.devices),
            CL_CONTEXT_PROPERTIES => self.properties.info(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
