//! Pixel formats and sampler flags.

use cranecl_ir::Element;

/// The `cl_channel_order` values that have a format.
#[allow(missing_docs, reason = "each is the `CL_` constant of that name")]
pub mod channel_order {
    pub const R: u32 = 0x10b0;
    pub const A: u32 = 0x10b1;
    pub const RG: u32 = 0x10b2;
    pub const RA: u32 = 0x10b3;
    pub const RGB: u32 = 0x10b4;
    pub const RGBA: u32 = 0x10b5;
    pub const BGRA: u32 = 0x10b6;
    pub const ARGB: u32 = 0x10b7;
    pub const INTENSITY: u32 = 0x10b8;
    pub const LUMINANCE: u32 = 0x10b9;
    pub const DEPTH: u32 = 0x10bd;
    pub const SRGBA: u32 = 0x10c1;
    pub const SBGRA: u32 = 0x10c2;
    pub const ABGR: u32 = 0x10c3;
}

/// The `cl_channel_type` values that have a format.
#[allow(missing_docs, reason = "each is the `CL_` constant of that name")]
pub mod channel_type {
    pub const SNORM_INT8: u32 = 0x10d0;
    pub const SNORM_INT16: u32 = 0x10d1;
    pub const UNORM_INT8: u32 = 0x10d2;
    pub const UNORM_INT16: u32 = 0x10d3;
    pub const UNORM_SHORT_565: u32 = 0x10d4;
    pub const UNORM_SHORT_555: u32 = 0x10d5;
    pub const UNORM_INT_101010: u32 = 0x10d6;
    pub const SIGNED_INT8: u32 = 0x10d7;
    pub const SIGNED_INT16: u32 = 0x10d8;
    pub const SIGNED_INT32: u32 = 0x10d9;
    pub const UNSIGNED_INT8: u32 = 0x10da;
    pub const UNSIGNED_INT16: u32 = 0x10db;
    pub const UNSIGNED_INT32: u32 = 0x10dc;
    pub const HALF_FLOAT: u32 = 0x10dd;
    pub const FLOAT: u32 = 0x10de;
}

/// The parts of a sampler's word.
#[allow(missing_docs, reason = "each is the `CLK_` constant that ends in that name")]
pub mod sampler {
    pub const NORMALIZED: u32 = 1;
    /// The bits of the addressing mode, which are all zero for none.
    pub const ADDRESSING: u32 = 0xe;
    pub const CLAMP_TO_EDGE: u32 = 2;
    pub const CLAMP: u32 = 4;
    pub const REPEAT: u32 = 6;
    pub const MIRRORED_REPEAT: u32 = 8;
    pub const NEAREST: u32 = 0x10;
    pub const LINEAR: u32 = 0x20;
}

/// A `cl_image_format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// One of [`channel_order`].
    pub order: u32,
    /// One of [`channel_type`].
    pub channel_type: u32,
}

/// Where an order keeps red, green, blue and alpha: an index among the stored channels, or none.
pub(super) const ORDERS: &[(u32, [Option<u8>; 4])] = {
    use channel_order::*;
    &[
        (R, [Some(0), None, None, None]),
        (A, [None, None, None, Some(0)]),
        (RG, [Some(0), Some(1), None, None]),
        (RA, [Some(0), None, None, Some(1)]),
        (RGB, [Some(0), Some(1), Some(2), None]),
        (RGBA, [Some(0), Some(1), Some(2), Some(3)]),
        (BGRA, [Some(2), Some(1), Some(0), Some(3)]),
        (ARGB, [Some(1), Some(2), Some(3), Some(0)]),
        (INTENSITY, [Some(0), Some(0), Some(0), Some(0)]),
        (LUMINANCE, [Some(0), Some(0), Some(0), None]),
        (DEPTH, [Some(0), None, None, None]),
        (SRGBA, [Some(0), Some(1), Some(2), Some(3)]),
        (SBGRA, [Some(2), Some(1), Some(0), Some(3)]),
        (ABGR, [Some(3), Some(2), Some(1), Some(0)]),
    ]
};

impl Format {
    /// The size of a pixel, or none if the format is not one of [`formats`].
    pub fn pixel_bytes(self) -> Option<u32> {
        let (element, count) = self.storage()?;
        Some(element.cell().bytes() * count)
    }

    /// The scalars that a pixel is stored as: one for each channel, or one for all in a packed
    /// format. None if the format is not one of [`formats`].
    pub fn storage(self) -> Option<(Element, u32)> {
        use channel_order::*;
        use channel_type::*;
        let element = storage_element(self.channel_type)?;
        let is_packed = matches!(self.channel_type, UNORM_SHORT_565..=UNORM_INT_101010);
        let is_integer = matches!(self.channel_type, SIGNED_INT8..=UNSIGNED_INT32);
        let count = match self.order {
            RGB if is_packed => 1,
            _ if is_packed => return None,
            R | A => 1,
            INTENSITY | LUMINANCE if !is_integer => 1,
            DEPTH if matches!(self.channel_type, UNORM_INT16 | FLOAT) => 1,
            SRGBA | SBGRA if self.channel_type == UNORM_INT8 => 4,
            RG | RA => 2,
            RGBA => 4,
            BGRA | ARGB | ABGR if element.cell().bytes() == 1 => 4,
            _ => return None,
        };
        Some((element, count))
    }
}

/// The scalar that holds a channel, or a packed pixel.
pub(super) fn storage_element(channel_type: u32) -> Option<Element> {
    use channel_type::*;
    Some(match channel_type {
        SNORM_INT8 | SIGNED_INT8 => Element::Char,
        UNORM_INT8 | UNSIGNED_INT8 => Element::Uchar,
        SNORM_INT16 | SIGNED_INT16 => Element::Short,
        UNORM_INT16 | UNSIGNED_INT16 | UNORM_SHORT_565 | UNORM_SHORT_555 => Element::Ushort,
        SIGNED_INT32 => Element::Int,
        UNSIGNED_INT32 | UNORM_INT_101010 => Element::Uint,
        HALF_FLOAT => Element::Half,
        FLOAT => Element::Float,
        _ => return None,
    })
}

/// Every format that kernels can read and write.
pub fn formats() -> impl Iterator<Item = Format> {
    let types = channel_type::SNORM_INT8..=channel_type::FLOAT;
    let pairs =
        move |&(order, _)| types.clone().map(move |channel_type| Format { order, channel_type });
    ORDERS.iter().flat_map(pairs).filter(|format| format.storage().is_some())
}

/// The word for a `cl_addressing_mode` and a `cl_filter_mode`, if both are valid.
pub fn sampler_word(normalized: bool, addressing: u32, filter: u32) -> Option<u32> {
    use sampler::*;
    const CL_ADDRESS_NONE: u32 = 0x1130;
    const CL_FILTER_NEAREST: u32 = 0x1140;
    let modes = [0, CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT];
    let addressing = *modes.get(addressing.checked_sub(CL_ADDRESS_NONE)? as usize)?;
    let filter = *[NEAREST, LINEAR].get(filter.checked_sub(CL_FILTER_NEAREST)? as usize)?;
    Some(u32::from(normalized) | addressing | filter)
}
