//! What a kernel file asks for, whichever kind of header it has.

use std::path::Path;

use anyhow::{Context, Result, bail};
use cranecl_runtime::{Addressing, Filter, ImageFormat, ImageLayout, ImageShape, Sampler, Source};

use crate::data::{Data, Tolerance};

pub struct KernelFile {
    pub source: Source,
    pub is_for_another_device: bool,
    pub fails_to_build: bool,
    /// Texts that the build log holds.
    pub log: Vec<String>,
    pub cases: Vec<Case>,
}

/// One launch, and what it does.
#[derive(Clone, Default)]
pub struct Case {
    pub name: String,
    pub kernel: String,
    pub global: Vec<u64>,
    pub local: Option<Vec<u64>>,
    pub offset: Option<Vec<u64>>,
    pub inputs: Vec<(Param, Input)>,
    pub outputs: Vec<(Param, Data, Tolerance)>,
    /// Whether some output is meant to differ.
    pub is_wrong: bool,
    /// The lines that `printf` writes, in any order.
    pub printed: Option<Vec<String>>,
    /// Texts that the fault report holds. If there are any, the launch must fault.
    pub fault: Vec<String>,
    /// Whether all regions are vectorized, or not all.
    pub vectorized: Option<bool>,
    /// Whether the memory model gives it a race, although its result here is certain.
    pub races: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Param {
    Index(usize),
    Name(String),
}

#[derive(Clone)]
pub enum Input {
    /// Text to be read as the parameter's type asks.
    Literal(String),
    /// The contents of a buffer, image or value; for a `local` pointer, only its size.
    Data {
        data: Data,
        writable: bool,
        image: Option<ImageLayout>,
    },
    /// A null pointer, or that many bytes for a `local` one.
    Null(usize),
    Sampler(Sampler),
}

impl KernelFile {
    pub fn new(path: &Path, text: Vec<u8>) -> Self {
        Self {
            source: Source::new(path.display().to_string(), text),
            is_for_another_device: false,
            fails_to_build: false,
            log: Vec::new(),
            cases: Vec::new(),
        }
    }
}

impl Case {
    pub fn input(&mut self, param: &Param) -> Option<&mut Input> {
        self.inputs.iter_mut().find(|(key, _)| key == param).map(|(_, input)| input)
    }
}

/// Reads the names that follow `CL_` in OpenCL, and a shape such as `2d_array`.
pub fn image_layout(
    shape: &str,
    sizes: &[u64],
    order: &str,
    channel_type: &str,
) -> Result<ImageLayout> {
    let (shape, extent) = match (shape, sizes) {
        ("1d", &[width]) => (ImageShape::Image1d, [width, 1, 1]),
        ("1d_buffer", &[width]) => (ImageShape::Image1dBuffer, [width, 1, 1]),
        ("1d_array", &[width, layers]) => (ImageShape::Image1dArray, [width, 1, layers]),
        ("2d", &[width, height]) => (ImageShape::Image2d, [width, height, 1]),
        ("2d_array", &[width, height, layers]) => {
            (ImageShape::Image2dArray, [width, height, layers])
        }
        ("3d", &[width, height, depth]) => (ImageShape::Image3d, [width, height, depth]),
        _ => bail!("no image has the shape `{shape}` and the sizes {sizes:?}"),
    };
    let orders = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL \
                  sRGB sRGBx sRGBA sBGRA ABGR";
    let types = "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 \
                 UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 \
                 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24 UNORM_INT_101010_2";
    let code = |first: u32, names: &str, name: &str| {
        let found = (first..).zip(names.split(' ')).find(|entry| entry.1 == name);
        found.map(|entry| entry.0).with_context(|| format!("`{name}` is not among {names}"))
    };
    let format =
        ImageFormat::new(code(0x10b0, orders, order)?, code(0x10d0, types, channel_type)?)?;
    Ok(ImageLayout::new(shape, format, extent, [0, 0])?)
}

pub fn sampler(normalized: &str, addressing: &str, filter: &str) -> Result<Sampler> {
    let addressing = match addressing {
        "NONE" => Addressing::None,
        "CLAMP_TO_EDGE" => Addressing::ClampToEdge,
        "CLAMP" => Addressing::Clamp,
        "REPEAT" => Addressing::Repeat,
        "MIRRORED_REPEAT" => Addressing::MirroredRepeat,
        _ => bail!("unknown addressing mode `{addressing}`"),
    };
    let (normalized, filter) = (boolean(normalized)?, self::filter(filter)?);
    Ok(Sampler { normalized, addressing, filter, ..Sampler::default() })
}

pub fn filter(name: &str) -> Result<Filter> {
    match name {
        "NEAREST" => Ok(Filter::Nearest),
        "LINEAR" => Ok(Filter::Linear),
        _ => bail!("unknown filter `{name}`"),
    }
}

pub fn boolean(text: &str) -> Result<bool> {
    match text {
        "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => bail!("`{text}` is neither true nor false"),
    }
}

pub fn sizes<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Vec<u64>> {
    words
        .into_iter()
        .map(|word| word.parse().with_context(|| format!("the size `{word}`")))
        .collect()
}
