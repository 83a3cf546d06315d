//! Pictures, as arrays shaped (height, width) or (height, width, channels).

use std::io::{self, Cursor, Write};

use cranecl_runtime::Element;
use png::{BitDepth, ColorType, Decoder, Encoder, Limits, Transformations};

use super::{Array, Item, Problem, number};

/// A scalar type gets the channels that the file has. Without a type, the result is RGBA.
pub fn read(bytes: &[u8], wanted: Option<(Element, u8)>) -> Result<Array, Problem> {
    let describe = |error| format!("it is not a whole PNG picture ({error})");
    let mut decoder = Decoder::new_with_limits(Cursor::new(bytes), Limits { bytes: 1 << 30 });
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(describe)?;
    let size = reader.output_buffer_size().ok_or("the picture is too large")?;
    let mut samples = Array::zeros(Item::Number(Element::Uchar), vec![size as u64])?.memory;
    let frame = reader.next_frame(samples.bytes_mut()).map_err(describe)?;

    let is_deep = frame.bit_depth == BitDepth::Sixteen;
    let stored = if is_deep { Element::Ushort } else { Element::Uchar };
    let (element, components) = wanted.unwrap_or((stored, 4));
    let white = white(element).ok_or("a picture gives uchar, ushort or floating-point numbers")?;
    let present = frame.color_type.samples();
    // For each channel, the sample that it copies. Anything further on is opaque.
    let sources = match (components, present) {
        (1, _) | (2, 2) | (4, 3..) => &[0, 1, 2, 3][..present.max(components.into())],
        (3, 3..) => &[0, 1, 2],
        (3 | 4, _) => &[0, 0, 0, 1][..components.into()],
        _ => return Err(format!("its pixels have {present} channels, not {components}")),
    };
    let mut shape = vec![frame.height.into(), frame.width.into()];
    shape.extend((sources.len() > 1).then_some(sources.len() as u64));
    let samples = samples.bytes();
    Array::from_fn(element, shape, |index| {
        let source = sources[index % sources.len()];
        let at = index / sources.len() * present + source;
        let level = match is_deep {
            _ if source >= present => 1.0,
            true => f64::from(u16::from_be_bytes([samples[2 * at], samples[2 * at + 1]])) / 65535.0,
            false => f64::from(samples[at]) / 255.0,
        };
        let rounding = if number::is_float(element) { 0.0 } else { 0.5 };
        number::from_real(element, level * white + rounding)
    })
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
    colours: ColorType,
}

impl Layout {
    pub fn of(array: &Array) -> Result<Self, Problem> {
        let element = match array.item {
            Item::Number(element) if white(element).is_some() => element,
            _ => return Err("a picture is made of uchar, ushort or floating-point numbers".into()),
        };
        let colours = match array.shape[..] {
            [_, _] | [_, _, 1] => Some(ColorType::Grayscale),
            [_, _, 2] => Some(ColorType::GrayscaleAlpha),
            [_, _, 3] => Some(ColorType::Rgb),
            [_, _, 4] => Some(ColorType::Rgba),
            _ => None,
        };
        let side = |axis: usize| u32::try_from(array.shape[axis]).ok().filter(|&side| side > 0);
        let layout =
            || Some(Self { element, colours: colours?, height: side(0)?, width: side(1)? });
        layout().ok_or_else(|| {
            format!("a picture needs a height and a width, as in zeros:HxW, not {:?}", array.shape)
        })
    }
}

pub fn write(array: &Array, file: impl Write) -> io::Result<()> {
    let Layout { element, width, height, colours } = Layout::of(array).map_err(io::Error::other)?;
    let mut encoder = Encoder::new(file, width, height);
    encoder.set_color(colours);
    let samples: Vec<u8> = match element {
        Element::Uchar => array.items().map(|cell| cell[0]).collect(),
        Element::Ushort => {
            encoder.set_depth(BitDepth::Sixteen);
            array.items().flat_map(|cell| [cell[1], cell[0]]).collect()
        }
        _ => {
            let level = |cell| number::to_real(element, number::load(cell));
            array.items().map(|cell| (level(cell) * 255.0).round() as u8).collect()
        }
    };
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&samples)?;
    Ok(writer.finish()?)
}
