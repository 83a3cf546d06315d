//! The settings, which belong to a whole process.

use std::ffi::{CStr, c_char, c_void};
use std::process::Command;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;
use crate::kernels::ADD;

/// Runs `body` in a process that runs only the current test, and gives its standard error.
/// In that process it gives `None`.
pub fn alone(variables: &[(&str, &str)], body: fn()) -> Option<String> {
    const MARK: &str = "DRIVER_TEST_IS_ALONE";
    if std::env::var_os(MARK).is_some() {
        body();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(MARK, "1");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
    Some(String::from_utf8_lossy(&output.stderr).into())
}

pub fn assert_works(client: &Client) {
    let (kernel, out) = (client.kernel(ADD), client.buffer(&vec![1; 1 << 20]));
    assert_eq!([set(kernel, 0, out), set(kernel, 1, 2)], [CL_SUCCESS; 2]);
    let launched = client.launch(kernel, 1 << 20);
    ok!(clFlush(client.queue));
    assert_eq!(watch(launched, CL_COMPLETE).next(), CL_COMPLETE);
    assert!(client.read::<i32>(out) == vec![3; 1 << 20]);
}

#[test]
fn a_fault_fails_its_event_and_is_described() {
    extern "C" fn post(message: *const c_char, _: *const c_void, _: usize, mailbox: *mut c_void) {
        // SAFETY: the message is a C string.
        Mailbox::post(mailbox, unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned());
    }
    let printed = alone(&[("CRANECL_CHECK", "1")], || {
        let (Client { device, .. }, heard) = (Client::new(), Mailbox::<String>::new());
        let context =
            create!(clCreateContext(null(), 1, &device, Some(post), heard.address())).unwrap();
        let queue = create!(clCreateCommandQueue(context, device, 0)).unwrap();
        let client = Client { device, context, queue };
        let kernel = client.kernel(ADD);
        assert_eq!([set(kernel, 0, client.buffer(&[0; 4])), set(kernel, 1, 1)], [CL_SUCCESS; 2]);
        let mut after = null_mut();
        let launched = client.launch(kernel, 5);
        ok!(clEnqueueMarkerWithWaitList(queue, 1, &launched, &mut after));
        assert_eq!(call!(clFinish(queue)), CL_OUT_OF_RESOURCES);
        assert!(status(launched) < 0 && status(after) < 0);
        assert!(heard.next().contains("out of bounds"));
        assert_works(&client);
    });
    assert!(
        printed.is_none_or(|text| text.contains("out of bounds") && text.contains("<source>:1"))
    );
}

#[test]
fn a_time_limit_stops_a_runaway_kernel() {
    let printed = alone(&[("CRANECL_TIMEOUT", "0.05")], || {
        let client = Client::new();
        let kernel = client.kernel("kernel void k(volatile global int *p) { while (!*p) {} }");
        assert_eq!(set(kernel, 0, client.buffer(&[0])), CL_SUCCESS);
        let code = call!(clWaitForEvents(1, &client.launch(kernel, 1)));
        assert_eq!(code, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    });
    assert!(printed.is_none_or(|text| text.contains("timed out after 50ms, at <source>:1:")));
}

#[test]
fn a_compile_is_explained_on_request() {
    let printed =
        alone(&[("CRANECL_EXPLAIN", "1"), ("CRANECL_WIDTH", "8")], || assert_works(&Client::new()));
    assert!(
        printed
            .is_none_or(|text| text.contains("kernel `k`") && text.contains("vectorized at width"))
    );
}
