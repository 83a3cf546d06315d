//! What the host can ask about sub-groups.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;

fn ask<const N: usize>(kernel: Handle, name: u32, input: &[usize]) -> Result<[usize; N], cl_int> {
    let (mut answer, size) = ([usize::MAX; N], size_of_val(input));
    let (input, place) = (input.as_ptr().cast(), answer.as_mut_ptr().cast());
    match call!(clGetKernelSubGroupInfo(
        kernel,
        null_mut(),
        name,
        size,
        input,
        8 * N,
        place,
        &mut 0
    )) {
        CL_SUCCESS => Ok(answer),
        code => Err(code),
    }
}

#[test]
fn the_answers_are_what_the_kernel_sees() {
    let client = Client::new();
    for (attribute, required) in [("", 0), ("__attribute__((intel_reqd_sub_group_size(16)))", 16)] {
        let kernel = client.kernel(&format!(
            "{attribute} kernel void k(global ulong *out) {{
                out[0] = get_max_sub_group_size();
                out[1] = get_num_sub_groups();
            }}"
        ));
        let (out, local) = (client.buffer(&[0_usize; 2]), [7, 5]);
        assert_eq!(set(kernel, 0, out), CL_SUCCESS);
        let (queue, sizes) = (client.queue, local.as_ptr());
        ok!(clEnqueueNDRangeKernel(queue, kernel, 2, null(), sizes, sizes, 0, null(), null_mut()));
        let [size, count] = client.read::<usize>(out)[..] else { unreachable!() };
        assert_eq!(count, 35_usize.div_ceil(size));
        assert_eq!(ask(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &local), Ok([size]));
        assert_eq!(ask(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &local), Ok([count]));
        assert_eq!(ask(kernel, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, &[]), Ok([required]));
        let [most] = ask(kernel, CL_KERNEL_MAX_NUM_SUB_GROUPS, &[]).unwrap();
        let local_for = |count| ask(kernel, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[count]);
        assert_eq!([local_for(most), local_for(most + 1)], [Ok([most * size, 1]), Ok([0, 0])]);
    }
}

#[test]
fn a_local_size_has_one_to_three_dimensions() {
    let kernel = Client::new().kernel("kernel void k() {}");
    for input in [&[][..], &[1; 4]] {
        let answer = ask::<1>(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, input);
        assert_eq!(answer, Err(CL_INVALID_VALUE));
    }
}
