//! How an image's pixels lie in memory, and samplers. Kernels do the sampling in IR.

use cranecl_ir::ImageShape;
use cranecl_stdlib::image::{self, Format};

use crate::{Error, limits};

/// A pixel format that kernels can read and write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    codes: [u32; 2],
    pixel_bytes: u32,
}

/// The shape, format and pitches of an image, known to be valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    shape: ImageShape,
    format: ImageFormat,
    extent: [u64; 3],
    pitches: [u64; 2],
    levels: u32,
    size: usize,
}

/// What is wrong with an image's description.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageProblem {
    /// The channel order and type are no supported pair.
    Format,
    /// A size is 0 or past its limit.
    Size,
    /// A pitch is too small, too large, or no multiple of what it steps over.
    Pitch,
    /// The image cannot have that many mip levels.
    Levels,
}

impl ImageFormat {
    /// The format with a `CL_` channel order and channel type.
    pub fn new(order: u32, channel_type: u32) -> Result<Self, Error> {
        Self::of(Format { order, channel_type }).ok_or_else(|| {
            let message = format!(
                "channel order {order:#x} with channel type {channel_type:#x} is no image format"
            );
            Error::Image(ImageProblem::Format, message)
        })
    }

    /// Every supported format.
    pub fn all() -> impl Iterator<Item = Self> {
        image::formats().filter_map(Self::of)
    }

    /// The `CL_` channel order and channel type.
    pub fn codes(self) -> [u32; 2] {
        self.codes
    }

    /// The size of a pixel.
    pub fn pixel_bytes(self) -> u32 {
        self.pixel_bytes
    }

    /// Whether images of `shape` can have it.
    pub fn suits(self, shape: ImageShape) -> bool {
        let is_flat = matches!(shape.of_colours(), ImageShape::Image2d | ImageShape::Image2dArray);
        match self.codes[0] {
            image::channel_order::DEPTH => is_flat,
            _ => shape == shape.of_colours(),
        }
    }

    fn of(format: Format) -> Option<Self> {
        Some(Self {
            codes: [format.order, format.channel_type],
            pixel_bytes: format.pixel_bytes()?,
        })
    }
}

impl ImageLayout {
    /// `extent` is the width, the height, and the depth or layer count, with 1 for each that the
    /// shape lacks. `pitches` are the bytes from row to row and from slice to slice; 0 means packed.
    pub fn new(
        shape: ImageShape,
        format: ImageFormat,
        extent: [u64; 3],
        pitches: [u64; 2],
    ) -> Result<Self, Error> {
        if !format.suits(shape) {
            let message =
                format!("{} cannot have channel order {:#x}", noun(shape), format.codes[0]);
            return Err(Error::Image(ImageProblem::Format, message));
        }
        let (shape, most) = (shape.of_colours(), largest_extent(shape));
        if (0..3).any(|axis| !(1..=most[axis]).contains(&extent[axis])) {
            let noun = noun(shape);
            let message = format!("{noun} has sizes from 1 to {most:?}, not {extent:?}");
            return Err(Error::Image(ImageProblem::Size, message));
        }
        let [width, height, depth] = extent;
        let pixel = u64::from(format.pixel_bytes);
        let row = pitch("row", pitches[0], width, pixel)?;
        let slice = pitch("slice", pitches[1], height, row)?;
        // The last row needs no padding.
        let size = (depth - 1) * slice + (height - 1) * row + width * pixel;
        Ok(Self { shape, format, extent, pitches: [row, slice], levels: 1, size: size as usize })
    }

    /// A packed image with this many mip levels, each of which starts where the last one ends.
    pub fn mipmapped(self, levels: u32) -> Result<Self, Error> {
        let [width, height, depth] = self.extent;
        let most = match self.shape {
            ImageShape::Image1dBuffer => 1,
            ImageShape::Image3d => width.max(height).max(depth).ilog2() + 1,
            _ => width.max(height).ilog2() + 1,
        };
        if !(1..=most).contains(&levels) {
            let (noun, extent) = (noun(self.shape), self.extent);
            let message = format!("{noun} of {extent:?} has 1 to {most} mip levels, not {levels}");
            return Err(Error::Image(ImageProblem::Levels, message));
        }
        let size = (0..levels).map(|level| self.shrunk(level).size).sum();
        Ok(Self { levels, size, ..self.shrunk(0) })
    }

    /// The number of mip levels, which is 1 for an ordinary image.
    pub fn levels(&self) -> u32 {
        self.levels
    }

    /// Where a mip level starts, and its layout as an image of its own.
    pub fn level(&self, level: usize) -> Option<(usize, Self)> {
        let level = u32::try_from(level).ok().filter(|&level| level < self.levels)?;
        let offset = (0..level).map(|earlier| self.shrunk(earlier).size).sum();
        Some((offset, if self.levels == 1 { *self } else { self.shrunk(level) }))
    }

    /// The words by which a kernel knows the format and the number of levels.
    pub(crate) fn format_words(&self) -> [u32; 2] {
        let [order, channel_type] = self.format.codes;
        [image::order_word(order, self.levels), channel_type]
    }

    /// A packed image whose sizes are halved `level` times. An array keeps its layers.
    fn shrunk(&self, level: u32) -> Self {
        let [width, height, depth] = self.extent.map(|size| (size >> level).max(1));
        let depth = if self.shape == ImageShape::Image3d { depth } else { self.extent[2] };
        let row = width * u64::from(self.format.pixel_bytes);
        let (pitches, size) = ([row, row * height], (row * height * depth) as usize);
        Self { extent: [width, height, depth], pitches, levels: 1, size, ..*self }
    }

    /// Whether a parameter of this image type takes it.
    pub fn is_of_type(&self, shape: ImageShape) -> bool {
        self.shape == shape.of_colours() && self.format.suits(shape)
    }

    /// The dimensions, as an image type that holds colours.
    pub fn shape(&self) -> ImageShape {
        self.shape
    }

    /// The format of a pixel.
    pub fn format(&self) -> ImageFormat {
        self.format
    }

    /// The width, the height, and the depth or layer count.
    pub fn extent(&self) -> [u64; 3] {
        self.extent
    }

    /// The bytes from row to row, and from slice to slice or layer to layer.
    pub fn pitches(&self) -> [u64; 2] {
        self.pitches
    }

    /// The bytes from the first pixel to the end of the last, of all levels.
    pub fn size(&self) -> usize {
        self.size
    }
}

/// The distance between runs of `count` steps.
fn pitch(name: &str, given: u64, count: u64, step: u64) -> Result<u64, Error> {
    // Small enough that no size overflows.
    const MOST: u64 = 1 << 46;
    let least = count * step;
    let pitch = if given == 0 { least } else { given };
    if (least..=MOST).contains(&pitch) && pitch.is_multiple_of(step) {
        return Ok(pitch);
    }
    let message = format!(
        "the {name} pitch must be a multiple of {step} from {least} to {MOST}, not {pitch}"
    );
    Err(Error::Image(ImageProblem::Pitch, message))
}

fn largest_extent(shape: ImageShape) -> [u64; 3] {
    let (flat, deep) = (limits::IMAGE_2D_SIZE, limits::IMAGE_3D_SIZE);
    match shape {
        ImageShape::Image1d => [flat, 1, 1],
        ImageShape::Image1dArray => [flat, 1, deep],
        ImageShape::Image1dBuffer => [limits::IMAGE_BUFFER_SIZE, 1, 1],
        ImageShape::Image2d | ImageShape::Image2dDepth => [flat, flat, 1],
        ImageShape::Image2dArray | ImageShape::Image2dArrayDepth => [flat, flat, deep],
        ImageShape::Image3d => [deep; 3],
    }
}

pub(crate) fn noun(shape: ImageShape) -> &'static str {
    match shape {
        ImageShape::Image1d => "a 1D image",
        ImageShape::Image1dArray => "a 1D image array",
        ImageShape::Image1dBuffer => "a 1D buffer image",
        ImageShape::Image2d => "a 2D image",
        ImageShape::Image2dArray => "a 2D image array",
        ImageShape::Image2dArrayDepth => "a 2D depth image array",
        ImageShape::Image2dDepth => "a 2D depth image",
        ImageShape::Image3d => "a 3D image",
    }
}

/// How a kernel reads between and beyond an image's pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1 across the image.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// What lies between pixels.
    pub filter: Filter,
    /// What lies between mip levels.
    pub mip_filter: Filter,
}

/// What lies outside an image. The numbers are the `CLK_ADDRESS_` flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the OpenCL mode of that name")]
pub enum Addressing {
    None = 0,
    #[default]
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

/// What lies between pixels. The numbers are the `CLK_FILTER_` flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the OpenCL mode of that name")]
pub enum Filter {
    #[default]
    Nearest = 0x10,
    Linear = 0x20,
}

impl Sampler {
    /// The flags that a kernel's `sampler_t` holds.
    pub fn bits(self) -> u32 {
        self.bits_within(0.0, f32::MAX)
    }

    /// The same, with limits on the level of detail.
    pub fn bits_within(self, least: f32, greatest: f32) -> u32 {
        let levels = image::mip_sampler_bits(self.mip_filter == Filter::Linear, least, greatest);
        u32::from(self.normalized) | self.addressing as u32 | self.filter as u32 | levels
    }
}
