//! Sub-devices. Each limits the threads of the kernels on its queues, and is tied to no cores.

use opencl_sys::*;

use crate::device::Device;
use crate::info::Info;
use crate::object::{Object, Ref};
use crate::status::{Result, ensure};

/// What a sub-device has that the root does not.
pub(crate) struct Part {
    parent: Ref<Device>,
    pub(crate) units: usize,
    /// The properties that it was made with, and their end.
    properties: Vec<isize>,
}

/// Divides a device. `word` reads the list of properties.
pub(crate) fn divide(
    parent: &Ref<Device>,
    word: impl Fn(usize) -> Option<isize>,
) -> Result<Vec<Ref<Device>>> {
    let (all, scheme) = (parent.units(), word(0).ok_or(CL_INVALID_VALUE)?);
    let (units, length) = match scheme {
        CL_DEVICE_PARTITION_EQUALLY => {
            let each = usize::try_from(word(1).unwrap_or(0))
                .ok()
                .filter(|&it| it > 0)
                .ok_or(CL_INVALID_VALUE)?;
            ensure(each <= all, CL_INVALID_DEVICE_PARTITION_COUNT)?;
            // The Khronos tests hold that one part of full size is no partition.
            ensure(each < all, CL_DEVICE_PARTITION_FAILED)?;
            (vec![each; all / each], 2)
        }
        CL_DEVICE_PARTITION_BY_COUNTS => {
            let counts: Vec<_> = (1..all + 2)
                .map_while(|it| word(it).filter(|&it| it != 0))
                .map(|it| it as usize)
                .collect();
            let sum = counts.iter().fold(0, |sum: usize, &it| sum.saturating_add(it));
            ensure((1..=all).contains(&sum), CL_INVALID_DEVICE_PARTITION_COUNT)?;
            let length = counts.len() + 2;
            (counts, length)
        }
        _ => return Err(CL_INVALID_VALUE),
    };

    let properties: Vec<_> = (0..length).filter_map(word).chain([0]).collect();
    let part = |units| Part { parent: parent.clone(), units, properties: properties.clone() };
    Ok(units.into_iter().map(|units| Object::new(Device { part: Some(part(units)) })).collect())
}

pub(crate) fn info(device: &Object<Device>, name: cl_device_info) -> Option<Info> {
    let part = device.part.as_ref();
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS | CL_DEVICE_PARTITION_MAX_SUB_DEVICES => {
            Info::uint(device.units() as u32)
        }
        CL_DEVICE_REFERENCE_COUNT => Info::uint(part.map_or(1, |_| device.reference_count())),
        CL_DEVICE_PARENT_DEVICE => Info::optional_handle(part.map(|it| &*it.parent)),
        CL_DEVICE_PARTITION_PROPERTIES => {
            Info::list(&[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
        }
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => Info::ulong(0),
        CL_DEVICE_PARTITION_TYPE => Info::list(part.map_or(&[][..], |it| &it.properties)),
        _ => return None,
    })
}
