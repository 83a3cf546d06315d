//! Shared virtual memory.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering};

use opencl_sys::*;

use crate::client::*;
use crate::process::alone;

const FINE: cl_svm_mem_flags = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;

/// An allocation with these contents.
fn share<T>(client: &Client, contents: &[T]) -> *mut c_void {
    let (size, from) = (size_of_val(contents), contents.as_ptr().cast());
    let start = call!(clSVMAlloc(client.context, FINE, size, 0));
    ok!(clEnqueueSVMMemcpy(client.queue, CL_TRUE, start, from, size, 0, null(), null_mut()));
    start
}

fn read<const N: usize>(client: &Client, start: *mut c_void) -> [i32; N] {
    let mut values = [0; N];
    let to = values.as_mut_ptr().cast();
    ok!(clEnqueueSVMMemcpy(client.queue, CL_TRUE, to, start, 4 * N, 0, null(), null_mut()));
    values
}

/// A kernel that follows a stored pointer to `[1, 2, 3]`, and that allocation.
fn follower(client: &Client) -> (Handle, *mut c_void) {
    let kernel = client.kernel(
        "typedef struct { global int *to; } link;
        kernel void k(global link *p) { p[-1].to[get_global_id(0)] *= 10; }",
    );
    let numbers = share(client, &[1, 2, 3]);
    ok!(clSetKernelArgSVMPointer(kernel, 0, share(client, &[numbers]).wrapping_byte_add(8)));
    (kernel, numbers)
}

#[test]
fn a_kernel_follows_stored_pointers() {
    let client = Client::new();
    let (kernel, numbers) = follower(&client);
    ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, (&raw const numbers).cast()));
    client.launch(kernel, 3);
    assert_eq!(read(&client, numbers), [10, 20, 30]);
}

#[test]
fn a_checked_kernel_reaches_the_declared_allocations_and_no_more() {
    alone(&[("CRANECL_CHECK", "1")], || {
        let client = Client::new();
        let (kernel, numbers) = follower(&client);
        let works = |kernel, items| call!(clWaitForEvents(1, &client.launch(kernel, items))) == 0;
        assert!(!works(kernel, 3) && call!(clFinish(client.queue)) != CL_SUCCESS);
        let list = [numbers.wrapping_byte_add(4), share(&client, &[0]), numbers];
        ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 24, list.as_ptr().cast()));
        assert!(works(create!(clCloneKernel(kernel)).unwrap(), 3));
        assert_eq!(read(&client, numbers), [10, 20, 30]);
        assert!(!works(kernel, 4));
    });
}

#[test]
fn the_host_and_a_running_kernel_meet_at_an_atomic() {
    let client = Client::new();
    let kernel = client.kernel(
        "kernel void k(global int *p) { atomic_xchg(p, 1); while (atomic_cmpxchg(p, 2, 3) != 2) {} }",
    );
    let start = share(&client, &[0]);
    ok!(clSetKernelArgSVMPointer(kernel, 0, start));
    let ended = watch(client.launch(kernel, 1), CL_COMPLETE);
    // SAFETY: the allocation is never freed, and both sides use atomics.
    let word = unsafe { AtomicI32::from_ptr(start.cast()) };
    let answer = || word.compare_exchange(1, 2, Ordering::SeqCst, Ordering::SeqCst).is_ok();
    while !answer() {
        assert_eq!(ended.so_far(), []);
        std::thread::yield_now();
    }
    assert_eq!((ended.next(), word.load(Ordering::SeqCst)), (CL_COMPLETE, 3));
}

#[test]
fn commands_fill_map_and_free() {
    let client @ Client { context, queue, .. } = Client::new();
    let (start, seven) = (share(&client, &[1, 2, 3, 4]), 7);
    let fill = |offset, size| {
        let (to, pattern) = (start.wrapping_byte_add(offset), (&raw const seven).cast());
        call!(clEnqueueSVMMemFill(queue, to, pattern, 4, size, 0, null(), null_mut()))
    };
    assert_eq!([fill(4, 8), fill(2, 4), fill(8, 12)], [0, CL_INVALID_VALUE, CL_INVALID_VALUE]);
    ok!(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, start, 16, 0, null(), null_mut()));
    ok!(clEnqueueSVMUnmap(queue, start, 0, null(), null_mut()));
    let buffer = create!(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 16, start)).unwrap();
    assert_eq!(query!(cl_bool, clGetMemObjectInfo(buffer, CL_MEM_USES_SVM_POINTER)), [CL_TRUE]);
    assert_eq!(client.read::<i32>(buffer), [1, 7, 7, 4]);

    let (kernel, mut list) = (client.kernel("kernel void k(global int *p) {}"), [start]);
    ok!(clSetKernelArgSVMPointer(kernel, 0, start));
    let list = list.as_mut_ptr().cast();
    ok!(clEnqueueSVMFree(queue, 1, list, None, null_mut(), 0, null(), null_mut()));
    ok!(clFinish(queue));
    assert_eq!(call!(clEnqueueTask(queue, kernel, 0, null(), null_mut())), CL_INVALID_KERNEL_ARGS);
    assert_eq!(call!(clSetKernelArgSVMPointer(kernel, 0, start)), CL_INVALID_ARG_VALUE);
}

#[test]
fn allocations_are_aligned_or_refused() {
    let Client { context, .. } = Client::new();
    let allocate = |flags, size, align| call!(clSVMAlloc(context, flags, size, align)).addr();
    assert!((12..64).contains(&allocate(0, 1, 4096).trailing_zeros()));
    let refused = [(0, 0, 0), (0, 4, 3), (CL_MEM_SVM_ATOMICS, 4, 0), (CL_MEM_USE_HOST_PTR, 4, 0)];
    assert_eq!(refused.map(|(flags, size, align)| allocate(flags, size, align)), [0; 4]);
}
