//! Another OpenCL driver, loaded without the ICD loader, whose builtins are measured beside ours.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::time::Duration;

use cranecl_runtime::process::lock;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::failure::{Failure, Outcome};

/// A driver's first device. Nothing of it is released before the command ends.
pub struct Driver {
    /// The name of its platform.
    pub name: String,
    /// How many compute units it times with: one, unless it cannot be divided.
    pub units: u32,
    table: &'static cl_icd_dispatch,
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
    /// Held from setting a kernel's arguments until it has run.
    turn: Mutex<()>,
}

#[derive(Clone, Copy)]
pub struct ForeignKernel(cl_kernel);

// SAFETY: OpenCL's objects may be used from any thread, and `turn` guards the kernels' arguments.
unsafe impl Sync for Driver {}
// SAFETY: as above.
unsafe impl Sync for ForeignKernel {}

/// Calls an entry of a dispatch table, or leaves the function if the driver lacks it.
macro_rules! entry {
    ($table:expr, $name:ident($($argument:expr),*)) => {
        $table.$name.ok_or_else(|| Failure::new(concat!("the driver has no ", stringify!($name))))?($($argument),*)
    };
}

/// The same for an entry that returns a status, which has to be success.
macro_rules! call {
    ($table:expr, $name:ident($($argument:expr),*)) => {
        succeed(stringify!($name), entry!($table, $name($($argument),*)))?
    };
}

/// The same for an entry that returns an object, and a status through its last parameter.
macro_rules! create {
    ($table:expr, $name:ident($($argument:expr),*)) => {{
        let mut status = CL_SUCCESS;
        let object = entry!($table, $name($($argument,)* &mut status));
        succeed(stringify!($name), status).map(|()| object)?
    }};
}

fn succeed(call: &str, status: cl_int) -> Outcome {
    if status == CL_SUCCESS {
        Ok(())
    } else {
        Err(Failure::new(format!("the driver's {call} failed with error {status}")))
    }
}

fn out<T>(place: &mut T) -> *mut c_void {
    std::ptr::from_mut(place).cast()
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().trim().into()
}

impl Driver {
    pub fn load(path: &Path) -> Outcome<Self> {
        type FindFunction = unsafe extern "C" fn(*const c_char) -> *mut c_void;
        type ListPlatforms =
            unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
        let refuse = |cause: &dyn std::fmt::Display| {
            Failure::usage(format!("cannot use `{}` as an OpenCL driver: {cause}", path.display()))
        };
        // A bare name is searched for as libraries are, unless it is a file here.
        let file = std::fs::canonicalize(path).unwrap_or(path.into());
        // SAFETY: the user vouches that the library is a driver, which the ICD extension gives these
        // two functions, and objects that start with their dispatch table. It is never unloaded.
        let (platform, table) = unsafe {
            let library =
                Box::leak(Box::new(libloading::Library::new(file).map_err(|it| refuse(&it))?));
            let find = library
                .get::<FindFunction>(b"clGetExtensionFunctionAddress")
                .map_err(|it| refuse(&it))?;
            let list = std::mem::transmute::<*mut c_void, Option<ListPlatforms>>(find(
                c"clIcdGetPlatformIDsKHR".as_ptr(),
            ));
            let mut platform = null_mut();
            list.map(|list| list(1, &mut platform, &mut 0));
            (
                platform,
                *platform
                    .cast::<&cl_icd_dispatch>()
                    .as_ref()
                    .ok_or_else(|| refuse(&"it has no platform"))?,
            )
        };
        let (mut name, mut device, mut part, mut units) = ([0u8; 256], null_mut(), null_mut(), 0);
        let one_unit = [CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0];
        // SAFETY: each call gets live objects of this driver, and room of the size that it is told.
        unsafe {
            call!(
                table,
                clGetPlatformInfo(
                    platform,
                    CL_PLATFORM_NAME,
                    name.len(),
                    out(&mut name),
                    null_mut()
                )
            );
            call!(table, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()));
            if table.clCreateSubDevices.is_some_and(|it| {
                it(device, one_unit.as_ptr(), 1, &mut part, null_mut()) == CL_SUCCESS
            }) {
                device = part;
            }
            call!(
                table,
                clGetDeviceInfo(
                    device,
                    CL_DEVICE_MAX_COMPUTE_UNITS,
                    4,
                    out(&mut units),
                    null_mut()
                )
            );
            let context = create!(table, clCreateContext(null(), 1, &device, None, null_mut()));
            let queue =
                create!(table, clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE));
            Ok(Self {
                name: text(&name).replace(char::is_control, " "),
                units,
                table,
                device,
                context,
                queue,
                turn: Mutex::new(()),
            })
        }
    }

    pub fn build<const N: usize>(
        &self,
        source: &str,
        options: &str,
        kernels: [&str; N],
    ) -> Outcome<[ForeignKernel; N]> {
        let (table, c) = (self.table, |text: &str| CString::new(text).map_err(Failure::new));
        let mut built = [ForeignKernel(null_mut()); N];
        // SAFETY: as in `load`, and each string ends in a zero or has its length given.
        unsafe {
            let program = create!(
                table,
                clCreateProgramWithSource(
                    self.context,
                    1,
                    &mut source.as_ptr().cast(),
                    &source.len()
                )
            );
            if entry!(
                table,
                clBuildProgram(program, 1, &self.device, c(options)?.as_ptr(), None, null_mut())
            ) != CL_SUCCESS
            {
                let mut log = vec![0u8; 1 << 20];
                call!(
                    table,
                    clGetProgramBuildInfo(
                        program,
                        self.device,
                        CL_PROGRAM_BUILD_LOG,
                        log.len(),
                        log.as_mut_ptr().cast(),
                        null_mut()
                    )
                );
                return Err(Failure::new(format!(
                    "{} cannot build the kernel:\n{}",
                    self.name,
                    text(&log)
                )));
            }
            for (kernel, name) in built.iter_mut().zip(kernels) {
                kernel.0 = create!(table, clCreateKernel(program, c(name)?.as_ptr()));
            }
        }
        Ok(built)
    }

    /// Gives the kernel copies of the buffers and then `count`, if any, and says how long it ran.
    pub fn launch(
        &self,
        kernel: ForeignKernel,
        size: [usize; 2],
        (inputs, results): (&[&[u8]], &mut [u8]),
        count: Option<u32>,
    ) -> Outcome<Duration> {
        let (table, _turn) = (self.table, lock(&self.turn));
        let (mut buffers, mut best) = (Vec::new(), u64::MAX);
        // SAFETY: as in `load`. The driver copies the host's memory before the first call returns,
        // and the read blocks.
        unsafe {
            for (index, bytes) in (0..).zip(inputs.iter().chain([&&*results])) {
                let buffer = create!(
                    table,
                    clCreateBuffer(
                        self.context,
                        CL_MEM_COPY_HOST_PTR,
                        bytes.len(),
                        bytes.as_ptr().cast_mut().cast()
                    )
                );
                call!(
                    table,
                    clSetKernelArg(kernel.0, index, size_of::<cl_mem>(), out(&mut { buffer }))
                );
                buffers.push(buffer);
            }
            if let Some(mut count) = count {
                call!(table, clSetKernelArg(kernel.0, buffers.len() as u32, 4, out(&mut count)));
            }
            // Left to itself, a driver may choose groups so small that it mostly times their starts.
            let mut most = 0usize;
            call!(
                table,
                clGetKernelWorkGroupInfo(
                    kernel.0,
                    self.device,
                    CL_KERNEL_WORK_GROUP_SIZE,
                    size_of::<usize>(),
                    out(&mut most),
                    null_mut()
                )
            );
            let local = [1 << size[0].trailing_zeros().min(most.max(1).ilog2()), 1];
            // The first run of a few may have to wake the driver's thread.
            let mut events = vec![null_mut(); if size[1] > 1 { 4 } else { 1 }];
            for event in &mut events {
                call!(
                    table,
                    clEnqueueNDRangeKernel(
                        self.queue,
                        kernel.0,
                        2,
                        null(),
                        size.as_ptr(),
                        local.as_ptr(),
                        0,
                        null(),
                        event
                    )
                );
            }
            call!(
                table,
                clEnqueueReadBuffer(
                    self.queue,
                    buffers[inputs.len()],
                    CL_TRUE,
                    0,
                    results.len(),
                    results.as_mut_ptr().cast(),
                    0,
                    null(),
                    null_mut()
                )
            );
            for event in events {
                let mut times = [0u64; 2];
                for (time, what) in
                    times.iter_mut().zip([CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END])
                {
                    call!(table, clGetEventProfilingInfo(event, what, 8, out(time), null_mut()));
                }
                best = best.min(times[1].saturating_sub(times[0]));
                call!(table, clReleaseEvent(event));
            }
            for buffer in buffers {
                call!(table, clReleaseMemObject(buffer));
            }
        }
        Ok(Duration::from_nanos(best))
    }
}
