//! Pictures, as arrays shaped (height, width) or (height, width, channels).

use std::io::{self, Cursor, Write};
use std::path::Path;

use cranecl_runtime::Element;
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};

use super::{Array, Item, Problem, number};

/// A scalar type gets the channels that the file has. Without a type, the result is RGBA.
pub fn read(
    bytes: &[u8],
    format: ImageFormat,
    wanted: Option<(Element, u8)>,
) -> Result<Array, Problem> {
    let picture =
        decode(bytes, format).map_err(|error| format!("it is not a whole picture ({error})"))?;
    let present = usize::from(picture.color().channel_count());
    let size = usize::from(picture.color().bytes_per_pixel()) / present;
    let stored = [Element::Uchar, Element::Ushort, Element::Float][size.ilog2() as usize];
    let stored_white = white(stored).expect("each of those types has a white");
    let (element, components) = wanted.unwrap_or((stored, 4));
    let white = white(element).ok_or("a picture gives uchar, ushort or floating-point numbers")?;
    // For each channel, the sample that it copies. Anything further on is opaque.
    let sources = match (components, present) {
        (1, _) | (2, 2) | (4, 3..) => &[0, 1, 2, 3][..present.max(components.into())],
        (3, 3..) => &[0, 1, 2],
        (3 | 4, _) => &[0, 0, 0, 1][..components.into()],
        _ => return Err(format!("its pixels have {present} channels, not {components}")),
    };
    let mut shape = vec![picture.height().into(), picture.width().into()];
    shape.extend((sources.len() > 1).then_some(sources.len() as u64));
    let samples = picture.as_bytes();
    Array::from_fn(element, shape, |index| {
        let source = sources[index % sources.len()];
        let at = index / sources.len() * present + source;
        let sample =
            |at: usize| number::to_real(stored, number::load(&samples[at * size..][..size]));
        let level = if source < present { sample(at) / stored_white } else { 1.0 };
        let rounding = if number::is_float(element) { 0.0 } else { 0.5 };
        number::from_real(element, level * white + rounding)
    })
}

/// The picture, turned the way up that it is shown.
fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<DynamicImage> {
    let reader = ImageReader::with_format(Cursor::new(bytes), format).with_guessed_format()?;
    let mut decoder = reader.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes() / 2)?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

/// The value of a channel at full strength.
fn white(element: Element) -> Option<f64> {
    match element {
        Element::Uchar => Some(255.0),
        Element::Ushort => Some(65535.0),
        _ => number::is_float(element).then_some(1.0),
    }
}

/// How an array is saved as a picture.
pub struct Layout {
    element: Element,
    width: u32,
    height: u32,
    channels: u64,
}

impl Layout {
    pub fn of(array: &Array) -> Result<Self, Problem> {
        let element = match array.item {
            Item::Number(element) if white(element).is_some() => element,
            _ => return Err("a picture is made of uchar, ushort or floating-point numbers".into()),
        };
        let channels = match array.shape[..] {
            [_, _] => Some(1),
            [_, _, channels @ 1..=4] => Some(channels),
            _ => None,
        };
        let side = |axis: usize| u32::try_from(array.shape[axis]).ok().filter(|&side| side > 0);
        let layout =
            || Some(Self { element, channels: channels?, height: side(0)?, width: side(1)? });
        layout().ok_or_else(|| {
            format!("a picture needs a height and a width, as in zeros:HxW, not {:?}", array.shape)
        })
    }
}

/// A format without alpha or 16 bits loses them, and a `.pgm` file loses colour.
pub fn write(
    array: &Array,
    path: &Path,
    format: ImageFormat,
    mut file: impl Write,
) -> io::Result<()> {
    use ColorType::*;
    let Layout { element, width, height, channels } =
        Layout::of(array).map_err(io::Error::other)?;
    let kinds = if element == Element::Ushort {
        [L16, La16, Rgb16, Rgba16]
    } else {
        [L8, La8, Rgb8, Rgba8]
    };
    let level = |cell| (number::to_real(element, number::load(cell)) * 255.0).round() as u8;
    let samples: Vec<u8> = match element {
        Element::Uchar | Element::Ushort => array.items().flatten().copied().collect(),
        _ => array.items().map(level).collect(),
    };
    let mut picture = DynamicImage::new(width, height, kinds[channels as usize - 1]);
    bytes_of(&mut picture).copy_from_slice(&samples);
    let mut encoded = Cursor::new(Vec::new());
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let pnm = |file, subtype| PnmEncoder::new(file).with_subtype(subtype);
    let (binary, is_deep) = (SampleEncoding::Binary, element == Element::Ushort);
    match ending.to_str() {
        Some("pgm") if is_deep => {
            picture.to_luma16().write_with_encoder(pnm(&mut encoded, PnmSubtype::Graymap(binary)))
        }
        Some("pgm") => {
            picture.to_luma8().write_with_encoder(pnm(&mut encoded, PnmSubtype::Graymap(binary)))
        }
        Some("ppm") => {
            picture.to_rgb8().write_with_encoder(pnm(&mut encoded, PnmSubtype::Pixmap(binary)))
        }
        _ if format == ImageFormat::Gif => picture.to_rgba8().write_to(&mut encoded, format),
        _ => picture.write_to(&mut encoded, format),
    }
    .map_err(io::Error::other)?;
    file.write_all(encoded.get_ref())
}

fn bytes_of(picture: &mut DynamicImage) -> &mut [u8] {
    use DynamicImage::*;
    match picture {
        ImageLuma8(samples) => samples,
        ImageLumaA8(samples) => samples,
        ImageRgb8(samples) => samples,
        ImageRgba8(samples) => samples,
        ImageLuma16(samples) => bytemuck::cast_slice_mut(samples),
        ImageLumaA16(samples) => bytemuck::cast_slice_mut(samples),
        ImageRgb16(samples) => bytemuck::cast_slice_mut(samples),
        ImageRgba16(samples) => bytemuck::cast_slice_mut(samples),
        _ => unreachable!("no picture is made of floats"),
    }
}
