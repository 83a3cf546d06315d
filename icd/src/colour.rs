//! Turns a fill colour into a pixel, by the rules of `write_image`.

use cranecl_runtime::ImageFormat;
use half::f16;
use opencl_sys::*;

/// `colour` holds red, green, blue and alpha: the bits of floats, or integers if the format's are.
pub(crate) fn pixel(format: ImageFormat, mut colour: [u32; 4]) -> Vec<u8> {
    let [order, kind] = format.codes();
    if [CL_sRGBA, CL_sBGRA].contains(&order) {
        colour[..3].iter_mut().for_each(|value| *value = srgb(f32::from_bits(*value)).to_bits());
    }
    let packed = |bits: [u32; 3]| {
        let channels = colour.into_iter().zip(bits);
        vec![channels.fold(0, |word, (value, bits)| word << bits | unorm(value, bits))]
    };
    let words = match kind {
        CL_UNORM_SHORT_565 => packed([5, 6, 5]),
        CL_UNORM_SHORT_555 => packed([5, 5, 5]),
        CL_UNORM_INT_101010 => packed([10, 10, 10]),
        _ => stored_channels(order).iter().map(|&index| channel(kind, colour[index])).collect(),
    };
    let size = format.pixel_bytes() as usize / words.len();
    words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(size)).collect()
}

/// The colour's components in the order of memory.
fn stored_channels(order: cl_channel_order) -> &'static [usize] {
    match order {
        CL_A => &[3],
        CL_RG => &[0, 1],
        CL_RA => &[0, 3],
        CL_RGBA | opencl_sys::CL_sRGBA => &[0, 1, 2, 3],
        CL_BGRA | opencl_sys::CL_sBGRA => &[2, 1, 0, 3],
        CL_ARGB => &[3, 0, 1, 2],
        CL_ABGR => &[3, 2, 1, 0],
        _ => &[0],
    }
}

/// A word whose low bytes are the stored channel.
fn channel(kind: cl_channel_type, value: u32) -> u32 {
    let snorm = |most: f32| {
        (f32::from_bits(value) * most).clamp(-most - 1.0, most).round_ties_even() as i32
    };
    match kind {
        CL_UNORM_INT8 => unorm(value, 8),
        CL_UNORM_INT16 => unorm(value, 16),
        CL_SNORM_INT8 => snorm(127.0) as u32,
        CL_SNORM_INT16 => snorm(32767.0) as u32,
        CL_SIGNED_INT8 => (value as i32).clamp(-0x80, 0x7F) as u32,
        CL_SIGNED_INT16 => (value as i32).clamp(-0x8000, 0x7FFF) as u32,
        CL_UNSIGNED_INT8 => value.min(0xFF),
        CL_UNSIGNED_INT16 => value.min(0xFFFF),
        CL_HALF_FLOAT => f16::from_f32(f32::from_bits(value)).to_bits().into(),
        _ => value,
    }
}

fn srgb(linear: f32) -> f32 {
    if linear < 0.0031308 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

fn unorm(value: u32, bits: u32) -> u32 {
    let most = ((1 << bits) - 1) as f32;
    (f32::from_bits(value).clamp(0.0, 1.0) * most).round_ties_even() as u32
}
