//! Pipes.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;

const SEND: &str = "kernel void k(write_only pipe int out) {
    int number = get_global_id(0) + 1;
    write_pipe(out, &number);
}";

#[test]
fn creation_is_checked_and_can_be_asked_about() {
    let client = Client::new();
    let make =
        |flags, bytes, count| create!(clCreatePipe(client.context, flags, bytes, count, null()));
    assert_eq!(make(CL_MEM_READ_ONLY, 4, 4), Err(CL_INVALID_VALUE));
    for (bytes, count) in [(0, 4), (4, 0), (u32::MAX, 1)] {
        assert_eq!(make(0, bytes, count), Err(CL_INVALID_PIPE_SIZE));
    }
    assert_eq!(make(0, 1 << 16, u32::MAX), Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
    let pipe = make(0, 12, 5).unwrap();
    assert_eq!(query!(u32, clGetPipeInfo(pipe, CL_PIPE_PACKET_SIZE)), [12]);
    assert_eq!(query!(u32, clGetPipeInfo(pipe, CL_PIPE_MAX_PACKETS)), [5]);
    assert_eq!(query!(u32, clGetMemObjectInfo(pipe, CL_MEM_TYPE)), [CL_MEM_OBJECT_PIPE]);
    let flags = query!(u64, clGetMemObjectInfo(pipe, CL_MEM_FLAGS));
    assert_eq!(flags, [CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS]);
}

#[test]
fn pipes_and_buffers_do_not_mix() {
    let client = Client::new();
    let (kernel, buffer) = (client.kernel_with(SEND, "-cl-std=CL3.0"), client.buffer(&[0; 64]));
    let narrow = create!(clCreatePipe(client.context, 0, 2, 8, null())).unwrap();
    assert_eq!(set(kernel, 0, buffer), CL_INVALID_MEM_OBJECT);
    assert_eq!(set(kernel, 0, narrow), CL_INVALID_ARG_VALUE);
    assert_eq!(set(client.kernel(crate::kernels::ADD), 0, narrow), CL_INVALID_MEM_OBJECT);
    let asked = call!(clGetPipeInfo(buffer, CL_PIPE_PACKET_SIZE, 0, null_mut(), &mut 0));
    let copied =
        call!(clEnqueueCopyBuffer(client.queue, buffer, narrow, 0, 0, 4, 0, null(), null_mut()));
    assert_eq!([asked, copied], [CL_INVALID_MEM_OBJECT; 2]);
    let info = |name| query!(u32, clGetKernelArgInfo(kernel, 0, name))[0];
    assert_eq!(info(CL_KERNEL_ARG_TYPE_QUALIFIER), CL_KERNEL_ARG_TYPE_PIPE);
    assert_eq!(info(CL_KERNEL_ARG_ACCESS_QUALIFIER), CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
}

#[test]
fn packets_pass_from_one_launch_to_the_next() {
    let client = Client::new();
    let send = client.kernel_with(SEND, "-cl-std=CL3.0");
    let receive = client.kernel_with(
        "kernel void k(read_only pipe int in, global int *out) {
            read_pipe(in, out + get_global_id(0));
        }",
        "-cl-std=CL3.0",
    );
    let pipe = create!(clCreatePipe(client.context, 0, 4, 100, null())).unwrap();
    // The second round wraps around the end.
    for _ in 0..2 {
        let out = client.buffer(&[0; 71]);
        assert_eq!([set(send, 0, pipe), set(receive, 0, pipe), set(receive, 1, out)], [0; 3]);
        client.launch(send, 70);
        client.launch(receive, 71);
        let mut numbers = client.read::<i32>(out);
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(0..=70));
    }
}
