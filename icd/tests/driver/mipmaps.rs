//! Mipmapped images and their samplers.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;
use crate::images::{describe, image, read};

const BYTES: [u32; 2] = [CL_R, CL_UNSIGNED_INT8];

fn mipmapped(
    client: &Client,
    format: [u32; 2],
    kind: u32,
    sizes: [usize; 3],
    levels: u32,
) -> Handle {
    let description = cl_image_desc { num_mip_levels: levels, ..describe(kind, sizes) };
    image(client, format, description, null()).unwrap()
}

fn write<T>(
    client: &Client,
    image: Handle,
    at: [usize; 4],
    extent: [usize; 3],
    data: &[T],
) -> cl_int {
    let (at, extent, host) = (at.as_ptr(), extent.as_ptr(), data.as_ptr().cast());
    call!(clEnqueueWriteImage(
        client.queue,
        image,
        1,
        at,
        extent,
        0,
        0,
        host,
        0,
        null(),
        null_mut()
    ))
}

#[test]
fn creation_is_checked() {
    let client = Client::new();
    let with =
        |num_mip_levels, kind| cl_image_desc { num_mip_levels, ..describe(kind, [4, 1, 16]) };
    for levels in [0, 1, 3] {
        let made = image(&client, BYTES, with(levels, CL_MEM_OBJECT_IMAGE2D), null()).unwrap();
        assert_eq!(query!(u32, clGetImageInfo(made, CL_IMAGE_NUM_MIP_LEVELS)), [levels]);
    }
    // Depth counts toward the levels, and layers do not.
    assert!(image(&client, BYTES, with(5, CL_MEM_OBJECT_IMAGE3D), null()).is_ok());
    let buffer = client.buffer(&[0_u8; 64]);
    for description in [
        with(4, CL_MEM_OBJECT_IMAGE2D_ARRAY),
        with(u32::MAX, CL_MEM_OBJECT_IMAGE3D),
        cl_image_desc { buffer, ..with(2, CL_MEM_OBJECT_IMAGE1D_BUFFER) },
        cl_image_desc { buffer, ..with(2, CL_MEM_OBJECT_IMAGE2D) },
    ] {
        assert_eq!(image(&client, BYTES, description, null()), Err(CL_INVALID_IMAGE_DESCRIPTOR));
    }
    let host = [0_u8; 8].as_ptr().cast();
    assert_eq!(image(&client, BYTES, with(2, CL_MEM_OBJECT_IMAGE1D), host), Err(CL_INVALID_VALUE));
}

#[test]
fn each_level_of_each_shape_keeps_its_own_pixels() {
    let client = Client::new();
    // Each with the place of the level in an origin, and the regions of its three levels.
    for (kind, place, regions) in [
        (CL_MEM_OBJECT_IMAGE1D, 1, [[7, 1, 1], [3, 1, 1], [1, 1, 1]]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, [[7, 5, 1], [3, 5, 1], [1, 5, 1]]),
        (CL_MEM_OBJECT_IMAGE2D, 2, [[7, 2, 1], [3, 1, 1], [1, 1, 1]]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, 3, [[7, 2, 5], [3, 1, 5], [1, 1, 5]]),
        (CL_MEM_OBJECT_IMAGE3D, 3, [[7, 2, 5], [3, 1, 2], [1, 1, 1]]),
    ] {
        let image = mipmapped(&client, BYTES, kind, [7, 2, 5], 3);
        let origin = |level| std::array::from_fn(|index| if index == place { level } else { 0 });
        let pixels = |level: usize| -> Vec<u8> {
            (80 * level as u8..).take(regions[level].iter().product()).collect()
        };
        for (level, region) in regions.into_iter().enumerate() {
            assert_eq!(write(&client, image, origin(level), region, &pixels(level)), CL_SUCCESS);
        }
        for (level, region) in regions.into_iter().enumerate() {
            assert_eq!(read(&client, image, origin(level), region), pixels(level));
        }
        assert_eq!(write(&client, image, origin(1), regions[0], &pixels(0)), CL_INVALID_VALUE);
        assert_eq!(write(&client, image, origin(3), [1; 3], &[0]), CL_INVALID_MIP_LEVEL);
    }
}

#[test]
fn levels_are_filled_copied_and_mapped() {
    let client = Client::new();
    let (queue, image) =
        (client.queue, mipmapped(&client, BYTES, CL_MEM_OBJECT_IMAGE2D, [8; 3], 3));
    let (colour, one_pixel) = ([9_u32; 4].as_ptr().cast(), [1; 3].as_ptr());
    ok!(clEnqueueFillImage(
        queue,
        image,
        colour,
        [1, 0, 2].as_ptr(),
        one_pixel,
        0,
        null(),
        null_mut()
    ));
    let (from, to, extent) = ([0, 0, 2].as_ptr(), [1, 2, 1].as_ptr(), [2, 2, 1].as_ptr());
    ok!(clEnqueueCopyImage(queue, image, image, from, to, extent, 0, null(), null_mut()));
    let (mut pitch, at, all) = (0, [0, 0, 1].as_ptr(), [4, 4, 1].as_ptr());
    let (pitch_place, none) = (&raw mut pitch, null_mut());
    let mapped = create!(clEnqueueMapImage(
        queue,
        image,
        1,
        CL_MAP_READ,
        at,
        all,
        pitch_place,
        none,
        0,
        null(),
        null_mut()
    ));
    // SAFETY: the mapping has four rows of four bytes, and the image is never freed.
    let pixel = |at: usize| unsafe { *mapped.unwrap().cast::<u8>().add(at / 4 * pitch + at % 4) };
    assert!((0..16).all(|at| pixel(at) == if at == 2 * 4 + 2 { 9 } else { 0 }));
    assert_eq!(read(&client, image, [0; 3], [8, 8, 1]), [0; 64]);
}

#[test]
fn a_sampler_filters_and_limits_the_level_of_detail() {
    let client = Client::new();
    let kernel = client.kernel_with(
        "#pragma OPENCL EXTENSION cl_khr_mipmap_image : enable
        kernel void k(global float *out, read_only image1d_t in, sampler_t sampler) {
            out[get_global_id(0)] = read_imagef(in, sampler, 0.1f, 0.75f * get_global_id(0)).x;
        }",
        "-cl-std=CL3.0",
    );
    let input = mipmapped(&client, [CL_R, CL_FLOAT], CL_MEM_OBJECT_IMAGE1D, [4; 3], 3);
    for (level, value) in [0_f32, 8.0, 16.0].into_iter().enumerate() {
        assert_eq!(write(&client, input, [0, level, 0, 0], [1; 3], &[value]), CL_SUCCESS);
    }
    let out = client.buffer(&[0f32; 4]);
    for (filter, [least, greatest], expected) in [
        (CL_FILTER_NEAREST, [0.0, 1.0], [0.0, 8.0, 8.0, 8.0]),
        (CL_FILTER_LINEAR, [0.0, f32::MAX], [0.0, 6.0, 12.0, 16.0]),
        (CL_FILTER_LINEAR, [0.5, 1.25], [4.0, 6.0, 10.0, 10.0]),
    ] {
        let list = [
            [CL_SAMPLER_MIP_FILTER_MODE, filter],
            [CL_SAMPLER_LOD_MIN, f32::to_bits(least)],
            [CL_SAMPLER_LOD_MAX, f32::to_bits(greatest)],
            [0, 0],
        ];
        let list = list.map(|pair| pair.map(u64::from));
        let sampler = create!(clCreateSamplerWithProperties(client.context, list.as_ptr().cast()));
        let sampler = sampler.unwrap();
        assert_eq!(query!(f32, clGetSamplerInfo(sampler, CL_SAMPLER_LOD_MAX)), [greatest]);
        assert_eq!([set(kernel, 0, out), set(kernel, 1, input), set(kernel, 2, sampler)], [0; 3]);
        client.launch(kernel, 4);
        assert_eq!(client.read::<f32>(out), expected);
    }
}
