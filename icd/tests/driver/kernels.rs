//! Kernel arguments and launches.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;

pub const ADD: &str = "kernel void k(global int *out, int n) { out[get_global_id(0)] += n; }";

#[test]
fn a_launch_takes_the_arguments_of_the_moment() {
    let client = Client::new();
    let (kernel, out, gate) = (client.kernel(ADD), client.buffer(&[0; 3]), client.user_event());
    ok!(clEnqueueWaitForEvents(client.queue, 1, &gate));
    assert_eq!([set(kernel, 0, out), set(kernel, 1, 1)], [CL_SUCCESS; 2]);
    let copy = create!(clCloneKernel(kernel)).unwrap();
    client.launch(kernel, 3);
    assert_eq!(set(kernel, 1, 10), CL_SUCCESS);
    client.launch(kernel, 2);
    ok!(clEnqueueTask(client.queue, copy, 0, null(), null_mut()));
    client.launch(kernel, 0);
    ok!(clReleaseKernel(kernel));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(client.read::<i32>(out), [12, 11, 1]);
}

#[test]
fn every_kind_of_argument_arrives() {
    let client = Client::new();
    let kernel = client.kernel(
        "typedef struct { int a, b; } pair;
        kernel void k(global int *out, constant int *none, local int *shared, char c, int3 v, pair p) {
            shared[get_local_id(0)] = get_global_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_local_id(0)] = shared[1 - get_local_id(0)] + (none == 0) + c + v.z + p.b;
        }",
    );
    let out = client.buffer(&[0; 2]);
    ok!(clSetKernelArg(kernel, 1, 8, null()));
    ok!(clSetKernelArg(kernel, 2, 8, null()));
    let codes = [
        set(kernel, 0, out),
        set(kernel, 3, -10i8),
        set(kernel, 4, [0, 0, 100, 0]),
        set(kernel, 5, [0, 1000]),
    ];
    assert_eq!(codes, [CL_SUCCESS; 4]);
    ok!(clEnqueueNDRangeKernel(client.queue, kernel, 1, &5, &2, &2, 0, null(), null_mut()));
    assert_eq!(client.read::<i32>(out), [1097, 1096]);

    assert_eq!(text!(clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_TYPE_NAME)), "int*");
    assert_eq!(query!(u64, clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_TYPE_QUALIFIER)), [1]);
    let local = query!(u64, clGetKernelWorkGroupInfo(kernel, null_mut(), CL_KERNEL_LOCAL_MEM_SIZE));
    assert_eq!(local, [8]);
}

#[test]
fn wrong_arguments_and_ranges_get_their_codes() {
    let client = Client::new();
    let (kernel, out) = (client.kernel(ADD), client.buffer(&[0; 4]));
    let launch = |dimensions, offset: usize, global: usize, local: usize| {
        call!(clEnqueueNDRangeKernel(
            client.queue,
            kernel,
            dimensions,
            &offset,
            &global,
            &local,
            0,
            null(),
            null_mut()
        ))
    };
    assert_eq!(set(kernel, 2, 0), CL_INVALID_ARG_INDEX);
    assert_eq!([set(kernel, 0, 0i32), set(kernel, 1, 0i64)], [CL_INVALID_ARG_SIZE; 2]);
    assert_eq!(set(kernel, 0, client.queue), CL_INVALID_MEM_OBJECT);
    assert_eq!(set(kernel, 0, out), CL_SUCCESS);
    assert_eq!(launch(1, 0, 4, 1), CL_INVALID_KERNEL_ARGS);
    assert_eq!(set(kernel, 1, 0), CL_SUCCESS);
    assert_eq!(launch(0, 0, 4, 1), CL_INVALID_WORK_DIMENSION);
    assert_eq!(launch(1, 0, 4, 3), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(launch(1, usize::MAX, 4, 1), CL_INVALID_GLOBAL_OFFSET);
    ok!(clReleaseMemObject(out));
    assert_eq!(launch(1, 0, 4, 1), CL_INVALID_KERNEL_ARGS);
}

#[test]
fn a_native_kernel_gets_its_buffers_addresses() {
    extern "C" fn store(block: *mut c_void) {
        // SAFETY: the block below is a number and, by now, the address of room for one.
        unsafe {
            let (number, target) =
                (block.cast::<usize>().read(), block.cast::<*mut usize>().add(1));
            target.read().write(number);
        }
    }
    let client = Client::new();
    let out = client.buffer(&[0usize]);
    let mut block = [42, out as usize];
    let (mut place, start) = ((&raw const block[1]).cast(), block.as_mut_ptr().cast());
    ok!(clEnqueueNativeKernel(
        client.queue,
        Some(store),
        start,
        16,
        1,
        &out,
        &mut place,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(client.read::<usize>(out), [42]);
}

#[test]
fn a_value_of_any_wrong_size_is_refused_unread() {
    let (kernel, value) = (Client::new().kernel(ADD), 1);
    for size in [0, 8, usize::MAX] {
        let code = call!(clSetKernelArg(kernel, 1, size, (&raw const value).cast()));
        assert_eq!(code, CL_INVALID_ARG_SIZE);
    }
}
