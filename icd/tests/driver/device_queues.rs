//! Queues on the device, and the kernels that are enqueued on them.

use std::ptr::null_mut;

use opencl_sys::*;

use crate::client::*;

fn on_device(client: &Client, modes: u64, size: u64) -> Result<Handle, cl_int> {
    let modes = modes | CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let list = [CL_QUEUE_PROPERTIES.into(), modes, CL_QUEUE_SIZE.into(), size, 0];
    create!(clCreateCommandQueueWithProperties(client.context, client.device, list.as_ptr()))
}

#[test]
fn a_context_has_one_default_queue_which_can_be_replaced() {
    let client = Client::new();
    let default = || query!(usize, clGetCommandQueueInfo(client.queue, CL_QUEUE_DEVICE_DEFAULT))[0];
    let other = on_device(&client, 0, 4096).unwrap();
    assert_eq!(default(), 0);
    let first = on_device(&client, CL_QUEUE_ON_DEVICE_DEFAULT, 4096).unwrap();
    assert_eq!(on_device(&client, CL_QUEUE_ON_DEVICE_DEFAULT, 4096), Ok(first));
    assert_eq!(query!(u32, clGetCommandQueueInfo(first, CL_QUEUE_REFERENCE_COUNT)), [2]);
    assert_eq!(default(), first.addr());
    let replace =
        |queue| call!(clSetDefaultDeviceCommandQueue(client.context, client.device, queue));
    assert_eq!(replace(client.queue), CL_INVALID_COMMAND_QUEUE);
    assert_eq!(replace(on_device(&Client::new(), 0, 4096).unwrap()), CL_INVALID_COMMAND_QUEUE);
    assert_eq!((replace(other), default()), (CL_SUCCESS, other.addr()));
    ok!(clReleaseCommandQueue(other));
    assert_eq!(default(), 0);
}

#[test]
fn a_queue_on_the_device_has_a_size_and_takes_no_host_command() {
    let client = Client::new();
    assert_eq!(on_device(&client, 0, 1 << 40), Err(CL_INVALID_VALUE));
    let queue = on_device(&client, 0, 4096).unwrap();
    assert_eq!(query!(u32, clGetCommandQueueInfo(queue, CL_QUEUE_SIZE)), [4096]);
    let refusals = [call!(clEnqueueBarrier(queue)), call!(clFinish(queue))];
    assert_eq!(refusals, [CL_INVALID_COMMAND_QUEUE; 2]);
}

#[test]
fn a_launch_completes_with_its_children() {
    let client = Client::with_modes(CL_QUEUE_PROFILING_ENABLE);
    let kernel = client.kernel_with(
        "kernel void k(global int *out, queue_t given) {
            out[0] = enqueue_kernel(given, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(3),
                                    ^{ atomic_inc(out + 2); });
            out[1] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(5),
                                    ^{ atomic_inc(out + 3); });
        }",
        "-cl-std=CL3.0 -g",
    );
    let program = query!(usize, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM))[0] as Handle;
    assert_eq!(text!(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES)), "k");
    assert_eq!(set(kernel, 1, client.queue), CL_INVALID_DEVICE_QUEUE);
    assert_eq!(set(kernel, 1, null_mut::<u8>()), CL_INVALID_DEVICE_QUEUE);
    let (out, queue) = (client.buffer(&[0; 4]), on_device(&client, 0, 4096).unwrap());
    assert_eq!([set(kernel, 0, out), set(kernel, 1, queue)], [CL_SUCCESS; 2]);
    client.launch(kernel, 1);
    const CLK_INVALID_QUEUE: i32 = -102;
    assert_eq!(client.read::<i32>(out), [0, CLK_INVALID_QUEUE, 3, 0]);

    on_device(&client, CL_QUEUE_ON_DEVICE_DEFAULT, 4096).unwrap();
    let event = client.launch(kernel, 1);
    assert_eq!(client.read::<i32>(out), [0, 0, 6, 5]);
    let [start, end, complete] =
        [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_COMPLETE]
            .map(|name| query!(u64, clGetEventProfilingInfo(event, name))[0]);
    assert!(start <= end && end < complete);
}
