//! Sub-devices, and the type that the device reports.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;
use crate::process::alone;

fn find(wanted: cl_device_type) -> Result<Handle, cl_int> {
    let mut device = null_mut();
    let code = call!(clGetDeviceIDs(platform(), wanted, 1, &mut device, null_mut()));
    if code == CL_SUCCESS { Ok(device) } else { Err(code) }
}

fn ask(device: Handle, name: cl_device_info) -> usize {
    let mut answer = 0_usize;
    ok!(clGetDeviceInfo(device, name, 8, (&raw mut answer).cast(), null_mut()));
    answer
}

#[test]
fn the_device_can_pass_for_a_gpu() {
    alone(&[("CRANECL_DEVICE_TYPE", "gpu")], || {
        assert_eq!(
            ask(find(CL_DEVICE_TYPE_GPU).unwrap(), CL_DEVICE_TYPE) as u64,
            CL_DEVICE_TYPE_GPU
        );
        assert_eq!(find(CL_DEVICE_TYPE_CPU), Err(CL_DEVICE_NOT_FOUND));
    });
}

#[test]
fn a_sub_device_runs_kernels_on_its_share_of_the_threads() {
    alone(&[("CRANECL_THREADS", "5")], || {
        let (root, mut parts, mut count) = (find(CL_DEVICE_TYPE_CPU).unwrap(), [null_mut(); 4], 0);
        let mut divide = |properties: &[isize]| {
            let code = call!(clCreateSubDevices(
                root,
                properties.as_ptr(),
                4,
                parts.as_mut_ptr(),
                &mut count
            ));
            (
                code,
                parts[..count as usize]
                    .iter()
                    .map(|&it| ask(it, CL_DEVICE_MAX_COMPUTE_UNITS))
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(
            divide(&[CL_DEVICE_PARTITION_BY_COUNTS, 4, 2, 0, 0]),
            (CL_INVALID_DEVICE_PARTITION_COUNT, vec![])
        );
        assert_eq!(divide(&[CL_DEVICE_PARTITION_EQUALLY, 2, 0]), (CL_SUCCESS, vec![2, 2]));
        assert_eq!(divide(&[CL_DEVICE_PARTITION_BY_COUNTS, 1, 3, 0, 0]), (CL_SUCCESS, vec![1, 3]));
        assert_eq!(ask(parts[0], CL_DEVICE_PARENT_DEVICE), root as usize);

        let mut code = 0;
        let context =
            call!(clCreateContext(null(), 2, parts.as_ptr(), None, null_mut(), &mut code));
        call!(clCreateCommandQueue(context, root, 0, &mut code));
        assert_eq!(code, CL_INVALID_DEVICE);
        let queue = call!(clCreateCommandQueue(context, parts[0], 0, &mut code));
        ok!(clReleaseDevice(parts[0]));
        // One thread takes the work-items in order.
        let client = Client { context, queue, device: parts[0] };
        let kernel = client
            .kernel("kernel void k(global int *n) { n[1 + get_global_id(0)] = atomic_inc(n); }");
        let out = client.buffer(&vec![0_i32; 1 + (1 << 20)]);
        assert_eq!(set(kernel, 0, out), CL_SUCCESS);
        client.launch(kernel, 1 << 20);
        assert!(client.read::<i32>(out)[1..].iter().copied().eq(0..1 << 20));
    });
}
