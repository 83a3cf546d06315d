//! SPIR-V and unified shared memory, as SYCL uses them.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::assembler;
use crate::client::*;
use crate::process::alone;

/// Calls a function of an extension, whose parameters have the types of these arguments.
macro_rules! extension {
    ($name:literal($($argument:expr),*) -> $result:ty) => {{
        // SAFETY: the specification gives the function this signature.
        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn($(extension!(@ $argument)),*) -> $result>(find($name))($($argument),*) }
    }};
    (@ $argument:expr) => { _ };
}

fn find(name: &CStr) -> *mut c_void {
    call!(clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()))
}

fn allocate(client: &Client, size: usize) -> *mut c_void {
    extension!(c"clSharedMemAllocINTEL"(client.context, client.device, 0usize, size, 0u32, 0usize) -> *mut c_void)
}

/// `**out = n`, for the specialization constant 5.
fn follower(client: &Client) -> Handle {
    let declarations =
        "Decorate %n SpecId 5; %n = SpecConstant %i32 1; %links = TypePointer CrossWorkgroup %g32";
    let module = assembler::kernel(declarations, "%links", "", "%to = Load %g32 %at; Store %to %n");
    let program =
        create!(clCreateProgramWithIL(client.context, module.as_ptr().cast(), module.len()))
            .unwrap();
    assert_eq!(query!(u8, clGetProgramInfo(program, CL_PROGRAM_IL)), module);
    let specialize = |id, size| {
        call!(clSetProgramSpecializationConstant(program, id, size, [42u32, 0].as_ptr().cast()))
    };
    assert_eq!(
        [specialize(4, 4), specialize(5, 8), specialize(5, 4)],
        [CL_INVALID_SPEC_ID, CL_INVALID_VALUE, CL_SUCCESS]
    );
    assert_eq!(client.build(program, ""), CL_SUCCESS);
    create!(clCreateKernel(program, c"k".as_ptr())).unwrap()
}

fn follows_a_pointer_into_memory_that_is_freed_meanwhile() {
    let client = Client::new();
    let (kernel, link, number, mut seen) =
        (follower(&client), allocate(&client, 8), allocate(&client, 4), 0u32);
    let copy = |to: *mut c_void, from: *const c_void, size: usize| {
        assert_eq!(
            extension!(c"clEnqueueMemcpyINTEL"(client.queue, CL_FALSE, to, from, size, 0u32, 0usize, 0usize) -> cl_int),
            0
        );
    };
    let gate = client.user_event();
    ok!(clEnqueueBarrierWithWaitList(client.queue, 1, &gate, null_mut()));
    copy(link, (&raw const number).cast(), 8);
    assert_eq!(extension!(c"clSetKernelArgMemPointerINTEL"(kernel, 0u32, link) -> cl_int), 0);
    ok!(clSetKernelExecInfo(
        kernel,
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
        4,
        [CL_TRUE].as_ptr().cast()
    ));
    client.launch(kernel, 1);
    copy((&raw mut seen).cast(), number, 4);
    let free =
        |start: *mut c_void| extension!(c"clMemBlockingFreeINTEL"(client.context, start) -> cl_int);
    assert_eq!(
        [free(number), free(link), free(link), free(null_mut())],
        [0, 0, CL_INVALID_VALUE, 0]
    );
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(client.queue));
    assert_eq!(seen, 42);
}

#[test]
fn a_guarded_kernel_reaches_every_allocation() {
    follows_a_pointer_into_memory_that_is_freed_meanwhile();
}

#[test]
fn a_checked_kernel_reaches_every_allocation() {
    alone(&[("CRANECL_CHECK", "1")], follows_a_pointer_into_memory_that_is_freed_meanwhile);
}

#[test]
fn the_hosts_own_memory_stays_out_of_reach() {
    alone(&[], || {
        let client = Client::new();
        let (kernel, link, mut own) = (follower(&client), allocate(&client, 8), 7u32);
        // SAFETY: the allocation has room for a pointer.
        unsafe { link.cast::<*mut u32>().write(&raw mut own) };
        assert_eq!(extension!(c"clSetKernelArgMemPointerINTEL"(kernel, 0u32, link) -> cl_int), 0);
        ok!(clSetKernelExecInfo(
            kernel,
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
            4,
            [CL_TRUE].as_ptr().cast()
        ));
        client.launch(kernel, 1);
        assert_ne!(call!(clFinish(client.queue)), CL_SUCCESS);
        assert_eq!(std::hint::black_box(own), 7);
    });
}

#[test]
fn an_allocation_describes_itself() {
    let client = Client::new();
    let start = allocate(&client, 100);
    let ask = |address: *mut c_void, name: cl_uint| {
        let mut answer = 0usize;
        assert_eq!(
            extension!(c"clGetMemAllocInfoINTEL"(client.context, address, name, 8usize, &raw mut answer, 0usize) -> cl_int),
            0
        );
        answer
    };
    let facts = |address| {
        [CL_MEM_ALLOC_TYPE_INTEL, CL_MEM_ALLOC_BASE_PTR_INTEL, CL_MEM_ALLOC_SIZE_INTEL]
            .map(|it| ask(address, it))
    };
    assert_eq!(
        facts(start.wrapping_byte_add(99)),
        [CL_MEM_TYPE_SHARED_INTEL as usize, start.addr(), 100]
    );
    assert_eq!(facts(start.wrapping_byte_add(100)), [CL_MEM_TYPE_UNKNOWN_INTEL as usize, 0, 0]);
    assert_eq!(create!(clCreateProgramWithIL(client.context, null(), 0)), Err(CL_INVALID_VALUE));
}
