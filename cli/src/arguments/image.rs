//! Images and samplers.

use cranecl_runtime::{Addressing, Element, Filter, ImageFormat, ImageLayout, ImageShape, Sampler};

use super::buffer::{generate, require_type};
use crate::data::{Array, DataFile, Format, Item, Problem, number, record};

/// Each channel type's prefix, numbers and `CL_` code. The first for a type of number is its default.
const CHANNEL_TYPES: [(&str, Element, u32); 12] = [
    ("float", Element::Float, 0x10DE),
    ("half", Element::Half, 0x10DD),
    ("snorm8", Element::Char, 0x10D0),
    ("snorm16", Element::Short, 0x10D1),
    ("unorm8", Element::Uchar, 0x10D2),
    ("unorm16", Element::Ushort, 0x10D3),
    ("int8", Element::Char, 0x10D7),
    ("int16", Element::Short, 0x10D8),
    ("int32", Element::Int, 0x10D9),
    ("uint8", Element::Uchar, 0x10DA),
    ("uint16", Element::Ushort, 0x10DB),
    ("uint32", Element::Uint, 0x10DC),
];

const CL_R: u32 = 0x10B0;
const CL_RG: u32 = 0x10B2;
const CL_RGBA: u32 = 0x10B5;
const CL_DEPTH: u32 = 0x10BD;

/// `[CHANNEL_TYPE:]@FILE` or `[CHANNEL_TYPE:]zeros:SHAPE` and its like.
pub fn image(text: &str, shape: ImageShape, seed: u64) -> Result<(ImageLayout, Array), Problem> {
    let (axes, names) = match shape {
        ImageShape::Image1d | ImageShape::Image1dBuffer => (1, "width"),
        ImageShape::Image1dArray => (2, "layers, width"),
        ImageShape::Image2d | ImageShape::Image2dDepth => (2, "height, width"),
        ImageShape::Image2dArray | ImageShape::Image2dArrayDepth => (3, "layers, height, width"),
        ImageShape::Image3d => (3, "depth, height, width"),
    };
    let is_depth = shape != shape.of_colours();
    let (prefix, rest) = text.split_once(':').unwrap_or_default();
    let stated = CHANNEL_TYPES.iter().find(|entry| entry.0 == prefix);
    let text = if stated.is_some() { rest } else { text };
    let element = stated.map(|entry| entry.1);
    let mut pixels = match DataFile::of_value(text)? {
        Some(file) => load(&file, element)?,
        None => generate(text, element.unwrap_or(Element::Float), seed, |shape| {
            shape.extend((shape.len() == axes && !is_depth).then_some(4));
        })?,
    };
    let usual = CHANNEL_TYPES.iter().find(|entry| pixels.item == Item::Number(entry.1));
    let &(name, element, channel_type) = stated.or(usual).ok_or_else(|| {
        format!("an image cannot hold {}; save it with .astype('float32')", pixels.item.name())
    })?;
    let order = match pixels.shape.get(axes..) {
        Some([] | [1]) if is_depth => CL_DEPTH,
        Some([] | [1]) => CL_R,
        Some([2]) => CL_RG,
        Some([4]) => CL_RGBA,
        Some([3]) => {
            let opaque = if name.contains("norm") { number::range(element).1 as f64 } else { 1.0 };
            pixels = pixels.padded(element, number::from_real(element, opaque))?;
            CL_RGBA
        }
        _ => {
            let found = &pixels.shape;
            return Err(format!("expected the shape ({names}, 1 to 4 channels), not {found:?}"));
        }
    };
    let mut extent = [1; 3];
    extent[..axes].copy_from_slice(&pixels.shape[..axes]);
    extent[..axes].reverse();
    if shape == ImageShape::Image1dArray {
        extent.swap(1, 2);
    }
    let format = ImageFormat::new(order, channel_type);
    let layout = format.and_then(|format| ImageLayout::new(shape, format, extent, [0; 2]));
    Ok((layout.map_err(|error| error.to_string())?, pixels))
}

fn load(path: &DataFile, element: Option<Element>) -> Result<Array, Problem> {
    if path.format == Format::Raw {
        return Err(format!(
            "an image needs a shape, so `{path}` must be a .npy file or a picture"
        ));
    }
    let pixels = record::as_numbers(Array::load(path, element.map(|element| (element, 4)))?);
    element.map_or(Ok(()), |element| require_type(&pixels, element, path))?;
    Ok(pixels)
}

/// Modes between commas, such as `normalized,repeat,linear`.
pub fn sampler(text: &str) -> Result<Sampler, Problem> {
    let mut sampler = Sampler::default();
    for word in text.split(',') {
        match word.trim() {
            "normalized" => sampler.normalized = true,
            "nearest" => sampler.filter = Filter::Nearest,
            "linear" => sampler.filter = Filter::Linear,
            "none" => sampler.addressing = Addressing::None,
            "clamp_to_edge" => sampler.addressing = Addressing::ClampToEdge,
            "clamp" => sampler.addressing = Addressing::Clamp,
            "repeat" => sampler.addressing = Addressing::Repeat,
            "mirrored_repeat" => sampler.addressing = Addressing::MirroredRepeat,
            _ => {
                return Err(format!(
                    "`{word}` is not one of normalized, nearest, linear, none, clamp_to_edge, \
                     clamp, repeat and mirrored_repeat"
                ));
            }
        }
    }
    match sampler.addressing {
        Addressing::Repeat | Addressing::MirroredRepeat if !sampler.normalized => {
            Err("a sampler that repeats must be normalized".into())
        }
        _ => Ok(sampler),
    }
}
