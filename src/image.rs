//! Images and samplers.

use cranecl_runtime::{self as runtime, Buffer, ImageFormat, ImageLayout, ImageProblem};

use crate::{Arg, Data, Error};

/// Borrowed pixels, packed row after row, for an image parameter.
///
/// ```
/// use cranecl::{ChannelOrder, ChannelType, Filter, Image, ImageShape, Sampler};
///
/// let program = cranecl::Program::build(
///     "kernel void blend(read_only image2d_t in, sampler_t sampler, write_only image1d_t out) {
///          write_imagef(out, 0, read_imagef(in, sampler, (float2)(1, 0.5f)));
///      }",
/// )?;
/// let (pixels, mut mean) = ([0_u8, 255], [0.0_f32]);
/// let shape = ImageShape::Image2d { width: 2, height: 1 };
/// let input = Image::new(&pixels, shape, ChannelOrder::R, ChannelType::UnormInt8)?;
/// let shape = ImageShape::Image1d { width: 1 };
/// let output = Image::new_mut(&mut mean, shape, ChannelOrder::R, ChannelType::Float)?;
/// program.kernel("blend")?.launch(1, (input, Sampler::new().filter(Filter::Linear), output))?;
/// assert_eq!(mean, [0.5]);
/// # Ok::<(), cranecl::Error>(())
/// ```
#[derive(Debug)]
pub struct Image<'a>(Arg<'a>);

/// The type and size of an image, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the OpenCL C type of that name")]
pub enum ImageShape {
    Image1d { width: usize },
    Image1dBuffer { width: usize },
    Image1dArray { width: usize, layers: usize },
    Image2d { width: usize, height: usize },
    Image2dArray { width: usize, height: usize, layers: usize },
    Image3d { width: usize, height: usize, depth: usize },
}

/// The channels of a pixel, in the order in which they lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the `CL_` constant of that name")]
pub enum ChannelOrder {
    R = 0x10b0,
    A,
    Rg,
    Ra,
    Rgb,
    Rgba,
    Bgra,
    Argb,
    Intensity,
    Luminance,
    Rgbx = 0x10bc,
    Depth,
    Srgba = 0x10c1,
    Sbgra,
    Abgr,
}

/// How a channel, or a packed pixel, is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the `CL_` constant of that name")]
pub enum ChannelType {
    SnormInt8 = 0x10d0,
    SnormInt16,
    UnormInt8,
    UnormInt16,
    UnormShort565,
    UnormShort555,
    UnormInt101010,
    SignedInt8,
    SignedInt16,
    SignedInt32,
    UnsignedInt8,
    UnsignedInt16,
    UnsignedInt32,
    HalfFloat,
    Float,
}

/// How a kernel reads between and beyond an image's pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Sampler(runtime::Sampler);

/// What a [`Sampler`] finds outside an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Addressing {
    /// Some value: the kernel promises to stay inside.
    None,
    /// The nearest pixel of the edge.
    ClampToEdge,
    /// The border colour.
    Clamp,
    /// The image again. It needs normalized coordinates.
    Repeat,
    /// The image again, mirrored. It needs normalized coordinates.
    MirroredRepeat,
}

/// What a [`Sampler`] finds between pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest pixel.
    Nearest,
    /// A weighted mean of the nearest pixels.
    Linear,
}

impl<'a> Image<'a> {
    /// An image that a kernel may only read. `pixels` must have exactly the image's size.
    pub fn new<T: Data>(
        pixels: &'a [T],
        shape: ImageShape,
        order: ChannelOrder,
        channel_type: ChannelType,
    ) -> Result<Self, Error> {
        Self::mipmapped(pixels, shape, 1, order, channel_type)
    }

    /// An image that a kernel may write.
    pub fn new_mut<T: Data>(
        pixels: &'a mut [T],
        shape: ImageShape,
        order: ChannelOrder,
        channel_type: ChannelType,
    ) -> Result<Self, Error> {
        Self::mipmapped_mut(pixels, shape, 1, order, channel_type)
    }

    /// As [`Self::new`], with mip levels that follow each other in `pixels`. Each has half the sizes
    /// of the last, rounded down to no less than 1, and as many layers.
    pub fn mipmapped<T: Data>(
        pixels: &'a [T],
        shape: ImageShape,
        levels: u32,
        order: ChannelOrder,
        channel_type: ChannelType,
    ) -> Result<Self, Error> {
        Self::over(Buffer::shared(bytemuck::cast_slice(pixels)), shape, levels, order, channel_type)
    }

    /// A mipmapped image that a kernel may write.
    pub fn mipmapped_mut<T: Data>(
        pixels: &'a mut [T],
        shape: ImageShape,
        levels: u32,
        order: ChannelOrder,
        channel_type: ChannelType,
    ) -> Result<Self, Error> {
        let pixels = Buffer::exclusive(bytemuck::cast_slice_mut(pixels));
        Self::over(pixels, shape, levels, order, channel_type)
    }

    fn over(
        pixels: Buffer,
        shape: ImageShape,
        levels: u32,
        order: ChannelOrder,
        channel_type: ChannelType,
    ) -> Result<Self, Error> {
        use runtime::ImageShape as Kind;
        let (kind, extent) = match shape {
            ImageShape::Image1d { width } => (Kind::Image1d, [width, 1, 1]),
            ImageShape::Image1dBuffer { width } => (Kind::Image1dBuffer, [width, 1, 1]),
            ImageShape::Image1dArray { width, layers } => (Kind::Image1dArray, [width, 1, layers]),
            ImageShape::Image2d { width, height } => (Kind::Image2d, [width, height, 1]),
            ImageShape::Image2dArray { width, height, layers } => {
                (Kind::Image2dArray, [width, height, layers])
            }
            ImageShape::Image3d { width, height, depth } => (Kind::Image3d, [width, height, depth]),
        };
        let format = ImageFormat::new(order as u32, channel_type as u32).map_err(|_| {
            let message = format!("{order:?} with {channel_type:?} is no image format");
            runtime::Error::Image(ImageProblem::Format, message)
        })?;
        let layout = ImageLayout::new(kind, format, extent.map(|size| size as u64), [0, 0])?;
        let layout = layout.mipmapped(levels)?;
        if layout.size() != pixels.size {
            let (needed, given) = (layout.size(), pixels.size);
            let message =
                format!("{shape:?} of {order:?} {channel_type:?} has {needed} bytes, not {given}");
            return Err(runtime::Error::Image(ImageProblem::Size, message).into());
        }
        Ok(Self(Arg::new(runtime::Argument::Image(layout, pixels))))
    }
}

impl Image<'_> {
    pub(crate) fn raw(&self) -> runtime::Argument<'_> {
        self.0.raw(None)
    }
}

impl<'a> From<Image<'a>> for Arg<'a> {
    fn from(image: Image<'a>) -> Self {
        image.0
    }
}

impl Sampler {
    pub(crate) fn raw(&self) -> runtime::Argument<'static> {
        runtime::Argument::Sampler(self.0.bits())
    }

    /// Coordinates in pixels, [`Addressing::ClampToEdge`] and [`Filter::Nearest`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether coordinates run from 0 to 1 across the image.
    pub fn normalized(mut self, normalized: bool) -> Self {
        self.0.normalized = normalized;
        self
    }

    /// Sets what lies outside the image.
    pub fn addressing(mut self, addressing: Addressing) -> Self {
        self.0.addressing = match addressing {
            Addressing::None => runtime::Addressing::None,
            Addressing::ClampToEdge => runtime::Addressing::ClampToEdge,
            Addressing::Clamp => runtime::Addressing::Clamp,
            Addressing::Repeat => runtime::Addressing::Repeat,
            Addressing::MirroredRepeat => runtime::Addressing::MirroredRepeat,
        };
        self
    }

    /// Sets what lies between pixels.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.0.filter = filter.raw();
        self
    }

    /// Sets what lies between mip levels. It is [`Filter::Nearest`] at first.
    pub fn mip_filter(mut self, filter: Filter) -> Self {
        self.0.mip_filter = filter.raw();
        self
    }
}

impl Filter {
    fn raw(self) -> runtime::Filter {
        match self {
            Self::Nearest => runtime::Filter::Nearest,
            Self::Linear => runtime::Filter::Linear,
        }
    }
}

impl From<Sampler> for Arg<'_> {
    fn from(sampler: Sampler) -> Self {
        Self::new(sampler.raw())
    }
}
