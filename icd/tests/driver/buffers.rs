//! Buffers, and moving their bytes.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;

fn sub_buffer(parent: Handle, flags: u64, origin: usize, size: usize) -> Result<Handle, cl_int> {
    let region = cl_buffer_region { origin, size };
    create!(clCreateSubBuffer(
        parent,
        flags,
        CL_BUFFER_CREATE_TYPE_REGION,
        (&raw const region).cast()
    ))
}

#[test]
fn creation_is_checked() {
    let (Client { context, .. }, mut host) = (Client::new(), [0u8; 4]);
    let host = host.as_mut_ptr().cast();
    for (flags, size, host, code) in [
        (0, 0, null_mut(), CL_INVALID_BUFFER_SIZE),
        (0, usize::MAX, null_mut(), CL_INVALID_BUFFER_SIZE),
        (0, 4, host, CL_INVALID_HOST_PTR),
        (CL_MEM_COPY_HOST_PTR, 4, null_mut(), CL_INVALID_HOST_PTR),
        (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, host, CL_INVALID_VALUE),
        (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut(), CL_INVALID_VALUE),
        (1 << 40, 4, null_mut(), CL_INVALID_VALUE),
    ] {
        assert_eq!(create!(clCreateBuffer(context, flags, size, host)), Err(code));
    }
}

#[test]
fn unaligned_host_memory_is_used_in_place() {
    let (client, mut host) = (Client::new(), [0u8; 9]);
    let (queue, start) = (client.queue, host[1..].as_mut_ptr());
    let buffer =
        create!(clCreateBuffer(client.context, CL_MEM_USE_HOST_PTR, 8, start.cast())).unwrap();
    client.store(buffer, 0x0403_0201, &[]);
    let mapped = create!(clEnqueueMapBuffer(
        queue,
        buffer,
        CL_TRUE,
        CL_MAP_READ,
        2,
        4,
        0,
        null(),
        null_mut()
    ))
    .unwrap();
    assert_eq!(mapped, start.wrapping_add(2).cast());
    assert_eq!(query!(u32, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)), [1]);
    let unmap = || call!(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, null(), null_mut()));
    assert_eq!([unmap(), unmap()], [CL_SUCCESS, CL_INVALID_VALUE]);
    assert_eq!(host, [0, 1, 2, 3, 4, 0, 0, 0, 0]);
}

#[test]
fn a_sub_buffer_shares_bytes_and_narrows_rights() {
    let client = Client::new();
    let (queue, parent) = (client.queue, client.buffer(&[0u32; 64]));
    let part = sub_buffer(parent, CL_MEM_HOST_NO_ACCESS, 128, 8).unwrap();
    client.store(part, 9, &[]);
    assert_eq!(client.read::<u32>(parent)[31..34], [0, 9, 0]);
    let mapped =
        create!(clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_READ, 0, 4, 0, null(), null_mut()));
    assert_eq!(mapped, Err(CL_INVALID_OPERATION));
    let copied = call!(clEnqueueCopyBuffer(queue, parent, part, 124, 0, 8, 0, null(), null_mut()));
    assert_eq!(copied, CL_MEM_COPY_OVERLAP);

    assert_eq!(sub_buffer(parent, 0, 4, 4), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
    assert_eq!(sub_buffer(parent, 0, 128, usize::MAX), Err(CL_INVALID_VALUE));
    assert_eq!(sub_buffer(part, 0, 0, 4), Err(CL_INVALID_MEM_OBJECT));
    let constant =
        create!(clCreateBuffer(client.context, CL_MEM_READ_ONLY, 4, null_mut())).unwrap();
    assert_eq!(sub_buffer(constant, CL_MEM_READ_WRITE, 0, 4), Err(CL_INVALID_VALUE));
}

#[test]
fn fills_and_copies_of_any_size_touch_exactly_their_bytes() {
    let client = Client::new();
    // The largest is shared between threads.
    for (period, repeats) in [(1, 5), (2, 2049), (16, 1), (128, 24_577)] {
        let (pattern, size) = ((1..=period as u8).collect::<Vec<_>>(), period * repeats);
        let blank = vec![0xEE_u8; size + 2 * period];
        let (queue, source, target) = (client.queue, client.buffer(&blank), client.buffer(&blank));
        let start = pattern.as_ptr().cast();
        ok!(clEnqueueFillBuffer(queue, source, start, period, period, size, 0, null(), null_mut()));
        ok!(clEnqueueCopyBuffer(queue, source, target, period, 1, size, 0, null(), null_mut()));
        let filled = pattern.repeat(repeats);
        assert!(
            client.read::<u8>(source) == [&blank[..period], &filled, &blank[..period]].concat()
        );
        assert!(
            client.read::<u8>(target) == [&blank[..1], &filled, &blank[1..2 * period]].concat()
        );
    }
}

#[test]
fn rect_copies_agree_with_a_byte_by_byte_model() {
    const PITCHES: [usize; 2] = [6, 24];
    let (client, mut random) = (Client::new(), fastrand::Rng::with_seed(1));
    let mut model: Vec<u8> = (0..100).collect();
    let (queue, buffer, [row, slice]) = (client.queue, client.buffer(&model), PITCHES);
    let mut outcomes = std::collections::BTreeSet::new();
    for _ in 0..500 {
        let extent = [6, 4, 2].map(|most| random.usize(1..=most));
        let [from, to] = [(); 2].map(|()| [8, 3, 3].map(|most| random.usize(..=most)));
        let offsets = |[x, y, z]: [usize; 3]| -> Vec<usize> {
            let slices = (z..z + extent[2]).map(|z| z * slice);
            let rows = slices.flat_map(|start| (y..y + extent[1]).map(move |y| start + y * row));
            rows.flat_map(|start| start + x..start + x + extent[0]).collect()
        };
        let (sources, targets) = (offsets(from), offsets(to));
        let expected = if sources.iter().chain(&targets).any(|&offset| offset >= model.len()) {
            CL_INVALID_VALUE
        } else if sources.iter().any(|offset| targets.contains(offset)) {
            CL_MEM_COPY_OVERLAP
        } else {
            sources.iter().zip(targets).for_each(|(&source, target)| model[target] = model[source]);
            CL_SUCCESS
        };
        let (from, to, extent) = (from.as_ptr(), to.as_ptr(), extent.as_ptr());
        let code = call!(clEnqueueCopyBufferRect(
            queue,
            buffer,
            buffer,
            from,
            to,
            extent,
            row,
            slice,
            row,
            slice,
            0,
            null(),
            null_mut()
        ));
        assert_eq!((code, &client.read(buffer)), (expected, &model));
        outcomes.insert(code);
    }
    assert_eq!(outcomes.len(), 3);
}

#[test]
fn sizes_that_overflow_are_refused() {
    let (client, mut host) = (Client::new(), [0u8; 4]);
    let (queue, buffer, host) = (client.queue, client.buffer(&host), host.as_mut_ptr().cast());
    let code =
        call!(clEnqueueReadBuffer(queue, buffer, 1, usize::MAX, 2, host, 0, null(), null_mut()));
    assert_eq!(code, CL_INVALID_VALUE);
    let (origin, extent) = ([0; 3], [2, 3, 1]);
    let (origin, extent) = (origin.as_ptr(), extent.as_ptr());
    let code = call!(clEnqueueReadBufferRect(
        queue,
        buffer,
        1,
        origin,
        origin,
        extent,
        1 << 63,
        0,
        0,
        0,
        host,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(code, CL_INVALID_VALUE);
}
