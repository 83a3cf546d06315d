//! Handles, queries and lifetimes.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;

#[test]
fn the_dispatch_table_has_no_null_slot() {
    let slots = size_of_val(dispatch()) / size_of::<usize>();
    // SAFETY: the table consists of that many pointers.
    let table = unsafe { std::slice::from_raw_parts(std::ptr::from_ref(dispatch()).cast(), slots) };
    assert!(slots >= 149 && !table.contains(&0usize));
}

#[test]
fn the_device_is_a_full_profile_cpu() {
    let Client { device, .. } = Client::new();
    assert!(text!(clGetDeviceInfo(device, CL_DEVICE_VERSION)).starts_with("OpenCL 3.1 "));
    assert_eq!(text!(clGetDeviceInfo(device, CL_DEVICE_PROFILE)), "FULL_PROFILE");
    let extensions = text!(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS));
    let versioned = query!(u8, clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION));
    assert_eq!(versioned.len(), extensions.split(' ').count() * size_of::<cl_name_version>());
    let find = |kind| call!(clGetDeviceIDs(platform(), kind, 0, null_mut(), &mut 0));
    assert_eq!(find(CL_DEVICE_TYPE_GPU), CL_DEVICE_NOT_FOUND);
    assert_eq!(find(0), CL_INVALID_DEVICE_TYPE);
}

#[test]
fn a_query_needs_a_known_name_and_enough_room() {
    let (Client { device, .. }, mut value) = (Client::new(), [7u8; 8]);
    let room = value.as_mut_ptr().cast();
    let ask = |name, size| call!(clGetDeviceInfo(device, name, size, room, null_mut()));
    assert_eq!(ask(CL_DEVICE_TYPE, 7), CL_INVALID_VALUE);
    assert_eq!(ask(CL_DEVICE_WARP_SIZE_NV, 8), CL_INVALID_VALUE);
    assert_eq!(value, [7; 8]);
}

#[test]
fn a_handle_of_the_wrong_kind_is_refused() {
    let client = Client::new();
    for handle in [null_mut(), platform(), client.device, client.user_event()] {
        assert_eq!(call!(clRetainContext(handle)), CL_INVALID_CONTEXT);
        assert_eq!(call!(clFinish(handle)), CL_INVALID_COMMAND_QUEUE);
        assert_eq!(call!(clReleaseMemObject(handle)), CL_INVALID_MEM_OBJECT);
        assert_eq!(call!(clRetainProgram(handle)), CL_INVALID_PROGRAM);
        assert_eq!(call!(clRetainKernel(handle)), CL_INVALID_KERNEL);
        assert_eq!(call!(clRetainSampler(handle)), CL_INVALID_SAMPLER);
    }
    assert_eq!(call!(clRetainEvent(client.queue)), CL_INVALID_EVENT);
    assert_eq!(call!(clRetainDevice(client.context)), CL_INVALID_DEVICE);
}

#[test]
fn objects_of_two_contexts_do_not_mix() {
    let (client, other) = (Client::new(), Client::new());
    let (queue, buffer, event) = (client.queue, other.buffer(&[0u32]), other.user_event());
    let migrated = call!(clEnqueueMigrateMemObjects(queue, 1, &buffer, 0, 0, null(), null_mut()));
    assert_eq!(migrated, CL_INVALID_CONTEXT);
    assert_eq!(
        call!(clEnqueueMarkerWithWaitList(queue, 1, &event, null_mut())),
        CL_INVALID_CONTEXT
    );
}

#[test]
fn properties_are_checked_and_given_back() {
    let Client { device, context, .. } = Client::new();
    let create =
        |list: &[isize]| create!(clCreateContext(list.as_ptr(), 1, &device, None, null_mut()));
    let list = [CL_CONTEXT_PLATFORM, platform() as isize, CL_CONTEXT_INTEROP_USER_SYNC, 0, 0];
    assert_eq!(
        query!(isize, clGetContextInfo(create(&list).unwrap(), CL_CONTEXT_PROPERTIES)),
        list
    );
    assert_eq!(query!(isize, clGetContextInfo(context, CL_CONTEXT_PROPERTIES)), []);
    assert_eq!(create(&[list[0], list[1], list[0], list[1], 0]), Err(CL_INVALID_PROPERTY));
    assert_eq!(create(&[CL_CONTEXT_PLATFORM, 1, 0]), Err(CL_INVALID_PLATFORM));

    // A queue on the device must be out of order.
    let list = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_ON_DEVICE, 0];
    let queue = create!(clCreateCommandQueueWithProperties(context, device, list.as_ptr()));
    assert_eq!(queue, Err(CL_INVALID_VALUE));
}

#[test]
fn objects_live_until_their_last_command_has_ended() {
    extern "C" fn post<const LETTER: char>(_: Handle, mailbox: *mut c_void) {
        Mailbox::post(mailbox, LETTER);
    }
    let (client, freed) = (Client::new(), Mailbox::<char>::new());
    let (buffer, gate) = (client.buffer(&[0u32]), client.user_event());
    ok!(clSetMemObjectDestructorCallback(buffer, Some(post::<'b'>), freed.address()));
    ok!(clSetMemObjectDestructorCallback(buffer, Some(post::<'a'>), freed.address()));
    ok!(clSetContextDestructorCallback(client.context, Some(post::<'c'>), freed.address()));
    let stored = client.store(buffer, 1, &[gate]);
    ok!(clReleaseMemObject(buffer));
    ok!(clReleaseCommandQueue(client.queue));
    ok!(clReleaseContext(client.context));
    assert_eq!(call!(clReleaseContext(client.context)), CL_INVALID_CONTEXT);
    assert_eq!(freed.so_far(), []);

    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clWaitForEvents(1, &stored));
    assert_eq!(freed.so_far(), ['a', 'b']);
    ok!(clReleaseEvent(gate));
    ok!(clReleaseEvent(stored));
    assert_eq!(freed.next(), 'c');
}

#[test]
fn absent_features_say_so() {
    let Client { device, context, .. } = Client::new();
    assert_eq!(text!(clGetDeviceInfo(device, CL_DEVICE_BUILT_IN_KERNELS)), "");
    assert_eq!(create!(clCreateFromGLTexture(context, 0, 0, 0, 0)), Err(CL_INVALID_OPERATION));
}
