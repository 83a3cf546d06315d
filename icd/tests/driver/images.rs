//! Images and samplers.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;

pub fn describe(image_type: u32, [width, height, depth]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: width,
        image_height: height,
        image_depth: depth,
        image_array_size: depth,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

/// Copies `host` into the image, unless it is null.
pub fn image(
    client: &Client,
    format: [u32; 2],
    description: cl_image_desc,
    host: *const c_void,
) -> Result<Handle, cl_int> {
    let format =
        cl_image_format { image_channel_order: format[0], image_channel_data_type: format[1] };
    let flags = if host.is_null() { 0 } else { CL_MEM_COPY_HOST_PTR };
    create!(clCreateImage(client.context, flags, &format, &description, host.cast_mut()))
}

pub fn read<const N: usize>(
    client: &Client,
    image: Handle,
    origin: [usize; N],
    extent: [usize; 3],
) -> Vec<u8> {
    let pixel = query!(usize, clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE))[0];
    let mut bytes = vec![0; pixel * extent.iter().product::<usize>()];
    let (origin, extent, host) = (origin.as_ptr(), extent.as_ptr(), bytes.as_mut_ptr().cast());
    ok!(clEnqueueReadImage(
        client.queue,
        image,
        1,
        origin,
        extent,
        0,
        0,
        host,
        0,
        null(),
        null_mut()
    ));
    bytes
}

#[test]
fn creation_is_checked() {
    let (client, rgba) = (Client::new(), [CL_RGBA, CL_FLOAT]);
    let flat = describe(CL_MEM_OBJECT_IMAGE2D, [2, 2, 0]);
    for (format, description, code) in [
        ([CL_RGB, CL_FLOAT], flat, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (
            [CL_DEPTH, CL_FLOAT],
            describe(CL_MEM_OBJECT_IMAGE3D, [2; 3]),
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
        ),
        (rgba, cl_image_desc { image_width: 1 << 40, ..flat }, CL_INVALID_IMAGE_SIZE),
        (rgba, cl_image_desc { image_row_pitch: 32, ..flat }, CL_INVALID_IMAGE_DESCRIPTOR),
        (rgba, describe(CL_MEM_OBJECT_IMAGE1D_BUFFER, [1; 3]), CL_INVALID_IMAGE_DESCRIPTOR),
    ] {
        assert_eq!(image(&client, format, description, null()), Err(code));
    }
}

#[test]
fn host_pitches_and_layers_are_honoured() {
    let (client, format) = (Client::new(), [CL_R, CL_UNSIGNED_INT8]);
    let host: Vec<u8> = (0..24).collect();
    let padded =
        |description| cl_image_desc { image_row_pitch: 4, image_slice_pitch: 12, ..description };
    let create =
        |kind| image(&client, format, padded(describe(kind, [3, 2, 2])), host.as_ptr().cast());
    let volume = create(CL_MEM_OBJECT_IMAGE3D).unwrap();
    assert_eq!(read(&client, volume, [1, 0, 1], [2, 2, 1]), [13, 14, 17, 18]);
    let lines = create(CL_MEM_OBJECT_IMAGE1D_ARRAY).unwrap();
    assert_eq!(read(&client, lines, [1, 0, 0], [2, 2, 1]), [1, 2, 13, 14]);
    assert_eq!(query!(usize, clGetImageInfo(lines, CL_IMAGE_HEIGHT)), [0]);

    let (from, to, extent) = ([0, 0, 0], [0, 1, 0], [3, 1, 1]);
    let copy = |from: [usize; 3]| {
        let (from, to, extent) = (from.as_ptr(), to.as_ptr(), extent.as_ptr());
        call!(clEnqueueCopyImage(
            client.queue,
            volume,
            lines,
            from,
            to,
            extent,
            0,
            null(),
            null_mut()
        ))
    };
    assert_eq!([copy(from), copy([1, 0, 0])], [CL_SUCCESS, CL_INVALID_VALUE]);
    assert_eq!(read(&client, lines, [0; 3], [3, 2, 1]), [0, 1, 2, 0, 1, 2]);
}

#[test]
fn a_2d_image_is_a_view_of_a_buffer_or_of_another_image() {
    let client = Client::new();
    let buffer = client.buffer(&[1u32, 2, 3, 4, 5, 6]);
    let view = |order, buffer, image_row_pitch| {
        let flat = describe(CL_MEM_OBJECT_IMAGE2D, [2, 2, 0]);
        let description = cl_image_desc { buffer, image_row_pitch, ..flat };
        image(&client, [order, CL_UNORM_INT8], description, null())
    };
    let linear = view(CL_RGBA, buffer, 12).unwrap();
    for image in [linear, view(CL_sRGBA, linear, 0).unwrap()] {
        assert_eq!(read(&client, image, [1, 0, 0], [1, 2, 1]), [2, 0, 0, 0, 5, 0, 0, 0]);
    }
    assert_eq!(view(CL_RGBA, buffer, 16), Err(CL_INVALID_IMAGE_DESCRIPTOR));
    assert_eq!(view(CL_BGRA, linear, 0), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
}

#[test]
fn a_buffer_image_is_a_view_of_its_buffer() {
    let client = Client::new();
    let buffer = client.buffer(&[0u32; 2]);
    let description = cl_image_desc { buffer, ..describe(CL_MEM_OBJECT_IMAGE1D_BUFFER, [2, 0, 0]) };
    let view = image(&client, [CL_RGBA, CL_UNORM_INT8], description, null()).unwrap();
    client.store(buffer, 0x0403_0201, &[]);
    let (queue, origin, extent) = (client.queue, [0; 3], [1; 3]);
    let (at, size, none) = (origin.as_ptr(), extent.as_ptr(), null_mut());
    let codes = [
        call!(clEnqueueCopyImageToBuffer(queue, view, buffer, at, size, 4, 0, null(), none)),
        call!(clEnqueueCopyBufferToImage(queue, buffer, view, 4, at, size, 0, null(), none)),
    ];
    assert_eq!(codes, [CL_INVALID_MEM_OBJECT; 2]);
    ok!(clReleaseMemObject(buffer));
    assert_eq!(read(&client, view, [0; 3], [2, 1, 1]), [1, 2, 3, 4, 0, 0, 0, 0]);
}

#[test]
fn a_fill_colour_is_converted_as_a_kernel_would_write_it() {
    let client = Client::new();
    let floats = [1.0f32, 0.5, -2.0, 0.25].map(f32::to_bits);
    let integers = [300, -300, 5, 70_000].map(i32::cast_unsigned);
    for (format, colour, expected) in [
        ([CL_BGRA, CL_UNORM_INT8], floats, &[0, 128, 255, 64][..]),
        ([CL_RA, CL_SNORM_INT16], floats, &[0xFF, 0x7F, 0x00, 0x20]),
        ([CL_RG, CL_HALF_FLOAT], floats, &[0x00, 0x3C, 0x00, 0x38]),
        ([CL_RGB, CL_UNORM_SHORT_565], floats, &[0x00, 0xFC]),
        ([CL_ARGB, CL_SIGNED_INT8], integers, &[127, 127, 128, 5]),
        ([CL_A, CL_UNSIGNED_INT16], integers, &[255, 255]),
    ] {
        let image =
            image(&client, format, describe(CL_MEM_OBJECT_IMAGE1D, [1; 3]), null()).unwrap();
        let (colour, origin, extent) = (colour.as_ptr().cast(), [0; 3], [1; 3]);
        ok!(clEnqueueFillImage(
            client.queue,
            image,
            colour,
            origin.as_ptr(),
            extent.as_ptr(),
            0,
            null(),
            null_mut()
        ));
        assert_eq!(read(&client, image, origin, extent), expected);
    }
}

#[test]
fn a_kernel_samples_through_the_sampler_that_it_is_given() {
    let client = Client::new();
    let kernel = client.kernel(
        "kernel void k(global float *out, read_only image1d_t in, sampler_t sampler) {
            out[get_global_id(0)] = read_imagef(in, sampler, (float)get_global_id(0)).x;
        }",
    );
    let (line, pixels) = (describe(CL_MEM_OBJECT_IMAGE1D, [2, 0, 0]), [2.0f32, 4.0]);
    let input = image(&client, [CL_R, CL_FLOAT], line, pixels.as_ptr().cast()).unwrap();
    let out = client.buffer(&[0f32; 3]);
    assert_eq!([set(kernel, 0, input), set(kernel, 1, out)], [CL_INVALID_MEM_OBJECT; 2]);
    assert_eq!(set(kernel, 2, out), CL_INVALID_SAMPLER);
    for (addressing, filter, expected) in [
        (CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, [2.0, 4.0, 0.0]),
        (CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, [2.0, 3.0, 4.0]),
    ] {
        let sampler =
            create!(clCreateSampler(client.context, CL_FALSE, addressing, filter)).unwrap();
        assert_eq!([set(kernel, 0, out), set(kernel, 1, input), set(kernel, 2, sampler)], [0; 3]);
        client.launch(kernel, 3);
        assert_eq!(client.read::<f32>(out), expected);
    }
}

#[test]
fn a_depth_is_filled_from_one_float() {
    const PAGE: usize = 1 << 16;
    let client = Client::new();
    let flat = describe(CL_MEM_OBJECT_IMAGE2D, [1; 3]);
    let image = image(&client, [CL_DEPTH, CL_FLOAT], flat, null()).unwrap();
    let mut pages = region::alloc(2 * PAGE, region::Protection::NONE).unwrap();
    // SAFETY: the mapping is new, and the float is written to the end of its accessible half.
    let depth = unsafe {
        region::protect(pages.as_ptr::<u8>(), PAGE, region::Protection::READ_WRITE).unwrap();
        let depth = pages.as_mut_ptr::<std::ffi::c_void>().byte_add(PAGE - size_of::<f32>());
        depth.cast::<f32>().write(0.75);
        depth
    };
    let (queue, origin, extent) = (client.queue, [0; 3], [1; 3]);
    let (from, size) = (origin.as_ptr(), extent.as_ptr());
    ok!(clEnqueueFillImage(queue, image, depth, from, size, 0, null(), null_mut()));
    assert_eq!(read(&client, image, origin, extent), 0.75_f32.to_ne_bytes());
}

#[test]
fn the_layers_of_a_1d_array_are_copied_as_rows() {
    let (client, format, pixels) = (Client::new(), [CL_R, CL_UNSIGNED_INT8], [1_u8, 2, 3, 4, 5, 6]);
    let create = |kind, host| image(&client, format, describe(kind, [3, 2, 2]), host).unwrap();
    let kinds = [CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE2D];
    for [from, to] in [kinds, [kinds[1], kinds[0]]] {
        let (source, target) = (create(from, pixels.as_ptr().cast()), create(to, null()));
        let places = [[1, 0, 0], [0; 3], [2, 2, 1]];
        let ([from, to, size], queue) = (places.each_ref().map(|it| it.as_ptr()), client.queue);
        ok!(clEnqueueCopyImage(queue, source, target, from, to, size, 0, null(), null_mut()));
        assert_eq!(read(&client, target, [0; 3], [3, 2, 1]), [2, 3, 0, 5, 6, 0]);
    }
}
