//! The one platform.

use opencl_sys::*;

use crate::event;
use crate::info::Info;
use crate::object::{Kind, Object};
use crate::status::Result;

pub(crate) static PLATFORM: Object<Platform> = Object::fixed(Platform);

pub(crate) const NAME: &str = "cranecl";
pub(crate) const PROFILE: &str = "FULL_PROFILE";
pub(crate) const VERSION: &str = concat!("OpenCL 3.1 cranecl ", env!("CARGO_PKG_VERSION"));
pub(crate) const NUMERIC_VERSION: cl_version = make_version(3, 1, 0);
/// The platform's own extension.
pub(crate) const EXTENSION: &str = "cl_khr_icd";

pub(crate) struct Platform;

impl Kind for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;
}

impl Platform {
    pub(crate) fn info(&self, name: cl_platform_info) -> Result<Info> {
        Ok(match name {
            CL_PLATFORM_PROFILE => Info::text(PROFILE),
            CL_PLATFORM_VERSION => Info::text(VERSION),
            CL_PLATFORM_NUMERIC_VERSION => Info::uint(NUMERIC_VERSION),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Info::text(NAME),
            CL_PLATFORM_EXTENSIONS => Info::text(EXTENSION),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
                Info::versioned([(EXTENSION, make_version(1, 0, 0))])
            }
            CL_PLATFORM_HOST_TIMER_RESOLUTION => Info::ulong(event::CLOCK_RESOLUTION),
            CL_PLATFORM_ICD_SUFFIX_KHR => Info::text("CRANECL"),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
