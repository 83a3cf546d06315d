//! Living with the application's locks, stacks and limits.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use opencl_sys::*;

use crate::client::*;
use crate::kernels::ADD;
use crate::process::alone;

fn add_one(client: &Client) {
    let (kernel, out) = (client.kernel(ADD), client.buffer(&[1; 64]));
    assert_eq!([set(kernel, 0, out), set(kernel, 1, 1)], [CL_SUCCESS; 2]);
    client.launch(kernel, 64);
    assert_eq!(client.read::<i32>(out), [2; 64]);
}

#[test]
fn a_callback_may_take_a_lock_that_the_waiting_thread_holds() {
    static LOCK: Mutex<()> = Mutex::new(());
    extern "C" fn post(_: Handle, status: cl_int, mailbox: *mut c_void) {
        drop(LOCK.lock());
        Mailbox::post(mailbox, status);
    }
    alone(&[], || {
        let (client, heard) = (Client::new(), Mailbox::<cl_int>::new());
        for _ in 0..5 {
            let (gate, held) = (client.user_event(), LOCK.lock());
            ok!(clSetEventCallback(
                client.store(client.buffer(&[0]), 1, &[gate]),
                CL_COMPLETE,
                Some(post),
                heard.address()
            ));
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
            ok!(clFinish(client.queue));
            drop(held);
            assert_eq!(heard.next(), CL_COMPLETE);
        }
    });
}

#[test]
fn a_tiny_thread_can_build_launch_and_run_a_deep_native_kernel() {
    extern "C" fn deep(_: *mut c_void) {
        std::hint::black_box(&mut [1_u8; 3 << 20]);
    }
    let work = || {
        let client = Client::new();
        add_one(&client);
        ok!(clEnqueueNativeKernel(
            client.queue,
            Some(deep),
            null_mut(),
            0,
            0,
            null(),
            null_mut(),
            0,
            null(),
            null_mut()
        ));
        ok!(clFinish(client.queue));
    };
    std::thread::Builder::new().stack_size(16 << 10).spawn(work).unwrap().join().unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn kernels_run_where_written_memory_may_not_become_executable() {
    alone(&[], || {
        // SAFETY: it only restricts this process. Linux before 6.3 refuses, and restricts nothing.
        unsafe { libc::prctl(libc::PR_SET_MDWE, libc::PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0) };
        add_one(&Client::new());
    });
}

#[cfg(target_os = "linux")]
#[test]
fn reported_sizes_heed_the_process_and_the_kernel() {
    alone(&[], || {
        // SAFETY: it only reads the limit that it is given.
        unsafe {
            libc::setrlimit(
                libc::RLIMIT_DATA,
                &libc::rlimit { rlim_cur: 1 << 30, rlim_max: 1 << 30 },
            )
        };
        let client = Client::new();
        assert!(
            query!(u64, clGetDeviceInfo(client.device, CL_DEVICE_GLOBAL_MEM_SIZE))[0] <= 1 << 30
        );
        let kernel = client.kernel("kernel void k(global int *p) { int big[1 << 19]; big[p[0]] = 1; barrier(CLK_LOCAL_MEM_FENCE); *p = big[p[1]]; }");
        let size = query!(
            usize,
            clGetKernelWorkGroupInfo(kernel, client.device, CL_KERNEL_WORK_GROUP_SIZE)
        )[0];
        assert!((32..=128).contains(&size), "{size}");
        ok!(clGetDeviceIDs(platform(), u64::MAX, 0, null_mut(), &mut 0));
    });
}
