//! The platform, the device and their clock.

use opencl_sys::*;

use super::c::{Handle, In, Opaque, Out, Text};
use super::{answer, status};
use crate::device::{self, DEVICE, Device};
use crate::event;
use crate::platform::{PLATFORM, Platform};
use crate::status::ensure;

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetPlatformIDs(
    room: cl_uint,
    platforms: Out<Handle<Platform>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        ensure(!platforms.is_null() || !count.is_null(), CL_INVALID_VALUE)?;
        platforms.write_list(&[Handle::lend(&PLATFORM)], room, count)
    })
}

#[unsafe(no_mangle)]
extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: Out<Handle<Platform>>,
    count: Out<cl_uint>,
) -> cl_int {
    clGetPlatformIDs(room, platforms, count)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || platform.check_or_default().and_then(|()| PLATFORM.info(name)))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetExtensionFunctionAddress(name: Text) -> Opaque {
    // Lists each function with its name, its alias or "", and its address.
    macro_rules! find {
        ($($module:ident: [$($function:ident $(= $alias:ident)?)+])+) => {
            [$($((stringify!($function), [$(stringify!($alias),)? ""][0], super::$module::$function as *mut _),)+)+]
        };
    }
    // The loader asks for `clGetPlatformInfo` before it has a platform to dispatch through.
    let functions = find! {
        platform: [clIcdGetPlatformIDsKHR clGetPlatformInfo]
        kernel: [clGetKernelSubGroupInfoKHR clGetKernelSuggestedLocalWorkSize = clGetKernelSuggestedLocalWorkSizeKHR]
        program: [clCreateProgramWithIL = clCreateProgramWithILKHR clSetProgramSpecializationConstant]
        usm: [
            clHostMemAllocINTEL clDeviceMemAllocINTEL clSharedMemAllocINTEL clMemFreeINTEL = clMemBlockingFreeINTEL
            clGetMemAllocInfoINTEL clSetKernelArgMemPointerINTEL clEnqueueMemcpyINTEL clEnqueueMemFillINTEL
            clEnqueueMemsetINTEL clEnqueueMigrateMemINTEL clEnqueueMemAdviseINTEL
        ]
    };
    let name = name.string().filter(|it| !it.is_empty());
    let found = functions
        .into_iter()
        .find(|it| name.as_deref().is_some_and(|name| name == it.0 || name == it.1));
    found.map(|it| Opaque(it.2)).unwrap_or_default()
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetExtensionFunctionAddressForPlatform(
    platform: Handle<Platform>,
    name: Text,
) -> Opaque {
    platform.check().map(|()| clGetExtensionFunctionAddress(name)).unwrap_or_default()
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> cl_int {
    status(|| platform.check())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetDeviceIDs(
    platform: Handle<Platform>,
    wanted: cl_device_type,
    room: cl_uint,
    devices: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        platform.check_or_default()?;
        ensure(!devices.is_null() || !count.is_null(), CL_INVALID_VALUE)?;
        devices.write_list(&[], room, count)?;
        device::ensure_type(wanted)?;
        devices.write_list(&[Handle::lend(&DEVICE)], room, count)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetDeviceInfo(
    device: Handle<Device>,
    name: cl_device_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || device.get()?.info(name))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clRetainDevice(device: Handle<Device>) -> cl_int {
    status(|| device.get()?.part.as_ref().map_or(Ok(()), |_| device.retain()))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    status(|| device.get()?.part.as_ref().map_or(Ok(()), |_| device.release()))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateSubDevices(
    device: Handle<Device>,
    properties: In<isize>,
    room: cl_uint,
    devices: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let parts = crate::partition::divide(&device.get()?, |index| properties.word(index))?;
        devices.give_all(parts, room, count)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetHostTimer(device: Handle<Device>, host_time: Out<u64>) -> cl_int {
    clGetDeviceAndHostTimer(device, host_time, host_time)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetDeviceAndHostTimer(
    device: Handle<Device>,
    device_time: Out<u64>,
    host_time: Out<u64>,
) -> cl_int {
    status(|| {
        device.check()?;
        ensure(!device_time.is_null() && !host_time.is_null(), CL_INVALID_VALUE)?;
        let now = event::now();
        device_time.write(now);
        host_time.write(now);
        Ok(())
    })
}
