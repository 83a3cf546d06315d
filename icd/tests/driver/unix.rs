//! What only Unix has: `fork` and signal masks.

use std::ffi::c_void;
use std::ptr::null;

use opencl_sys::*;

use crate::client::*;
use crate::process::{alone, assert_works};

#[test]
fn the_child_of_a_fork_can_go_on_and_nothing_is_printed() {
    let printed = alone(&[], || {
        let inherited = Client::new();
        assert_works(&inherited);
        // Lets the driver's threads go to sleep, which they do holding no lock.
        std::thread::sleep(std::time::Duration::from_millis(100));
        // SAFETY: no other test runs in this process, and the child leaves by `_exit`.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let work = || [Client::new(), inherited].iter().for_each(assert_works);
                libc::_exit(std::panic::catch_unwind(work).is_err().into());
            }
            let mut status = 1;
            assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
        }
    });
    assert!(printed.is_none_or(|text| text.is_empty()));
}

#[test]
fn the_child_of_a_fork_does_not_count_on_its_parents_worker() {
    extern "C" fn fork(_: Handle, _: cl_int, client: *mut c_void) {
        // SAFETY: the data is the test's, which waits. The child leaves by `_exit`.
        unsafe {
            let (client, buffer, heard) = &*client.cast::<(Client, Handle, *mut c_void)>();
            let (child, mut status) = (libc::fork(), 1);
            if child == 0 {
                let work = || watch(client.store(*buffer, 2, &[]), CL_COMPLETE).next();
                libc::_exit(std::panic::catch_unwind(work).is_err().into());
            }
            libc::waitpid(child, &mut status, 0);
            Mailbox::post(*heard, status);
        }
    }
    alone(&[], || {
        let (client, heard) = (Client::new(), Mailbox::<i32>::new());
        let (buffer, gate) = (client.buffer(&[0u32]), client.user_event());
        let (event, data) = (client.store(buffer, 1, &[gate]), (client, buffer, heard.address()));
        // In a callback the queue is idle, and its worker is sure to be awake and to hold no lock.
        ok!(clSetEventCallback(
            event,
            CL_COMPLETE,
            Some(fork),
            (&raw const data).cast_mut().cast()
        ));
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!(heard.next(), 0);
    });
}

#[test]
fn a_queues_worker_leaves_signals_to_the_application() {
    extern "C" fn post(_: Handle, _: cl_int, mailbox: *mut c_void) {
        // SAFETY: zeros are a valid `sigset_t`, and the calls only use that local.
        let blocked = unsafe {
            let mut mask = std::mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, null(), &mut mask);
            [libc::SIGINT, libc::SIGSEGV].map(|signal| libc::sigismember(&mask, signal))
        };
        Mailbox::post(mailbox, blocked);
    }
    let (client, heard) = (Client::new(), Mailbox::<[i32; 2]>::new());
    let gate = client.user_event();
    let event = client.store(client.buffer(&[0u32]), 1, &[gate]);
    ok!(clSetEventCallback(event, CL_COMPLETE, Some(post), heard.address()));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(heard.next(), [1, 0]);
}
