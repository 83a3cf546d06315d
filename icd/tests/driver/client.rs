//! What every test needs of a client. Objects are left for the end of the process to free.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use bytemuck::Pod;
use cranecl_icd as _;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

pub type Handle = *mut c_void;

/// Long enough that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(60);

/// Calls an entry point.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let function = $crate::client::dispatch().$name.unwrap();
        // SAFETY: the tests pass what the specification allows, or what it names an error for.
        unsafe { function($($argument),*) }
    }};
}

/// Calls an entry point that must succeed.
macro_rules! ok {
    ($($call:tt)*) => {
        assert_eq!(call!($($call)*), opencl_sys::CL_SUCCESS)
    };
}

/// Calls an entry point whose last argument is its status, and gives a `Result`.
macro_rules! create {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut code = 1;
        let handle = call!($name($($argument,)* &mut code));
        assert_eq!(handle.is_null(), code != 0);
        if code == 0 { Ok(handle) } else { Err(code) }
    }};
}

/// Asks for the size of some information and then for the information, as a `Vec<$type>`.
macro_rules! query {
    ($type:ty, $name:ident($($argument:expr),*)) => {{
        let mut size = 0;
        ok!($name($($argument,)* 0, std::ptr::null_mut(), &mut size));
        assert_eq!(size % size_of::<$type>(), 0);
        let mut values = vec![<$type>::default(); size / size_of::<$type>()];
        ok!($name($($argument,)* size, values.as_mut_ptr().cast(), std::ptr::null_mut()));
        values
    }};
}

/// Asks for a string.
macro_rules! text {
    ($($call:tt)*) => {
        std::ffi::CString::from_vec_with_nul(query!(u8, $($call)*)).unwrap().into_string().unwrap()
    };
}

unsafe extern "C" {
    fn clIcdGetPlatformIDsKHR(room: cl_uint, platforms: *mut Handle, count: *mut cl_uint)
    -> cl_int;
}

pub fn platform() -> Handle {
    let mut platform = null_mut();
    // SAFETY: there is room for one platform.
    assert_eq!(unsafe { clIcdGetPlatformIDsKHR(1, &mut platform, null_mut()) }, CL_SUCCESS);
    platform
}

pub fn dispatch() -> &'static cl_icd_dispatch {
    // SAFETY: by `cl_khr_icd`, every object starts with the address of the table.
    unsafe { *platform().cast() }
}

pub struct Client {
    pub device: Handle,
    pub context: Handle,
    pub queue: Handle,
}

impl Client {
    pub fn new() -> Self {
        Self::with_modes(0)
    }

    pub fn with_modes(modes: cl_command_queue_properties) -> Self {
        let mut device = null_mut();
        ok!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut()));
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut())).unwrap();
        let queue = create!(clCreateCommandQueue(context, device, modes)).unwrap();
        Self { device, context, queue }
    }

    pub fn buffer<T: Pod>(&self, contents: &[T]) -> Handle {
        let (size, host) = (size_of_val(contents), contents.as_ptr().cast_mut().cast());
        create!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size, host)).unwrap()
    }

    pub fn read<T: Pod>(&self, buffer: Handle) -> Vec<T> {
        let size = query!(usize, clGetMemObjectInfo(buffer, CL_MEM_SIZE))[0];
        let mut values = vec![T::zeroed(); size / size_of::<T>()];
        let host = values.as_mut_ptr().cast();
        ok!(clEnqueueReadBuffer(self.queue, buffer, CL_TRUE, 0, size, host, 0, null(), null_mut()));
        values
    }

    /// Enqueues the writing of `value` to a buffer's first four bytes, and gives its event.
    pub fn store(&self, buffer: Handle, value: u32, after: &[Handle]) -> Handle {
        let (mut event, value) = (null_mut(), (&raw const value).cast());
        let (count, list) = wait_list(after);
        ok!(clEnqueueFillBuffer(self.queue, buffer, value, 4, 0, 4, count, list, &mut event));
        event
    }

    pub fn user_event(&self) -> Handle {
        create!(clCreateUserEvent(self.context)).unwrap()
    }

    pub fn source(&self, text: &str) -> Handle {
        let mut start = text.as_ptr().cast();
        create!(clCreateProgramWithSource(self.context, 1, &mut start, &text.len())).unwrap()
    }

    pub fn build(&self, program: Handle, options: &str) -> cl_int {
        let options = CString::new(options).unwrap();
        call!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()))
    }

    pub fn log(&self, program: Handle) -> String {
        text!(clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG))
    }

    /// Builds `source` and gives its kernel `k`.
    pub fn kernel(&self, source: &str) -> Handle {
        self.kernel_with(source, "")
    }

    pub fn kernel_with(&self, source: &str, options: &str) -> Handle {
        let (program, options) = (self.source(source), format!("-cl-kernel-arg-info {options}"));
        assert_eq!(self.build(program, &options), CL_SUCCESS, "{}", self.log(program));
        create!(clCreateKernel(program, c"k".as_ptr())).unwrap()
    }

    /// Enqueues a launch of one dimension, and gives its event.
    pub fn launch(&self, kernel: Handle, items: usize) -> Handle {
        let (queue, mut event) = (self.queue, null_mut());
        ok!(clEnqueueNDRangeKernel(
            queue,
            kernel,
            1,
            null(),
            &items,
            null(),
            0,
            null(),
            &mut event
        ));
        event
    }
}

pub fn set<T>(kernel: Handle, index: u32, value: T) -> cl_int {
    call!(clSetKernelArg(kernel, index, size_of::<T>(), (&raw const value).cast()))
}

pub fn status(event: Handle) -> cl_int {
    query!(cl_int, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))[0]
}

pub fn wait_list(events: &[Handle]) -> (cl_uint, *const Handle) {
    (events.len() as cl_uint, if events.is_empty() { null() } else { events.as_ptr() })
}

/// Carries values from callbacks to a test.
pub struct Mailbox<T: 'static>(&'static Sender<T>, Receiver<T>);

impl<T> Mailbox<T> {
    pub fn new() -> Self {
        let (sender, receiver) = channel();
        Self(Box::leak(Box::new(sender)), receiver)
    }

    /// The user data for a callback that calls [`Self::post`].
    pub fn address(&self) -> *mut c_void {
        std::ptr::from_ref(self.0).cast_mut().cast()
    }

    pub fn post(address: *mut c_void, value: T) {
        // SAFETY: the address is that of a leaked sender.
        _ = unsafe { &*address.cast::<Sender<T>>() }.send(value);
    }

    pub fn next(&self) -> T {
        self.1.recv_timeout(PATIENCE).unwrap()
    }

    pub fn so_far(&self) -> Vec<T> {
        self.1.try_iter().collect()
    }
}

/// Hears the status when `event` reaches `wanted`, without waiting for it or flushing.
pub fn watch(event: Handle, wanted: cl_int) -> Mailbox<cl_int> {
    extern "C" fn post(_: Handle, status: cl_int, mailbox: *mut c_void) {
        Mailbox::post(mailbox, status);
    }
    let mailbox = Mailbox::new();
    ok!(clSetEventCallback(event, wanted, Some(post), mailbox.address()));
    mailbox
}
