//! Image reads and writes, against the specification's formulas in `f64`.

use cranecl_ir::{Element, ImageAccess, ImageShape};
use cranecl_stdlib::image::{Format, channel_order::*, channel_type::*, formats, sampler};
use cranecl_stdlib::{ElementFacts, Options, Overload, Ty};

use crate::harness::{Subject, call, overloads, shape};
use crate::numbers::{Number, random};

/// An image whose memory ends with its last pixel.
pub struct Picture {
    shape: ImageShape,
    format: Format,
    pub size: [usize; 3],
    pitch: [usize; 3],
    pub bytes: Vec<u8>,
}

impl Picture {
    fn new(overload: &Overload, format: Format, rng: &mut fastrand::Rng) -> Self {
        let Ty::Image(shape, _) = overload.params[0] else { panic!("{overload} takes no image") };
        let size = match shape {
            ImageShape::Image1d | ImageShape::Image1dBuffer => [3, 1, 1],
            ImageShape::Image1dArray => [3, 1, 2],
            ImageShape::Image2d | ImageShape::Image2dDepth => [3, 2, 1],
            ImageShape::Image2dArray | ImageShape::Image2dArrayDepth | ImageShape::Image3d => {
                [2, 3, 2]
            }
        };
        Self::sized(shape, format, size, 1, rng)
    }

    /// Random pixels, with `padding` more in each row, and as many more rows in each slice.
    pub fn sized(
        shape: ImageShape,
        format: Format,
        size: [usize; 3],
        padding: usize,
        rng: &mut fastrand::Rng,
    ) -> Self {
        let pixel = format.pixel_bytes().unwrap() as usize;
        let row = pixel * (size[0] + padding);
        let pitch = [pixel, row, row * (size[1] + padding)];
        let length = pixel + (0..3).map(|axis| (size[axis] - 1) * pitch[axis]).sum::<usize>();
        let element = format.storage().unwrap().0;
        let scalar = || match element.is_floating() {
            true => Number::near(element, rng.f64() * 2.0 - 1.0),
            false => random(element, rng),
        };
        let bytes = std::iter::repeat_with(scalar).flat_map(Number::bytes).take(length).collect();
        Self { shape, format, size, pitch, bytes }
    }

    pub fn words(&self) -> Vec<u64> {
        let numbers = self.size.iter().chain(&self.pitch[1..]).map(|&number| number as u64);
        numbers.chain([self.format.order, self.format.channel_type].map(u64::from)).collect()
    }

    /// The coordinate that runs along `axis`, and whether it picks a layer.
    fn coordinate(&self, axis: usize) -> Option<(usize, bool)> {
        match (self.shape, axis) {
            (ImageShape::Image1dArray, 2) => Some((1, true)),
            (ImageShape::Image2dArray | ImageShape::Image2dArrayDepth, 2) => Some((2, true)),
            (ImageShape::Image1d | ImageShape::Image1dBuffer | ImageShape::Image1dArray, 1..)
            | (ImageShape::Image2d | ImageShape::Image2dDepth, 2) => None,
            _ => Some((axis, false)),
        }
    }

    fn offset(&self, at: [i64; 3]) -> Option<usize> {
        let along = |axis: usize| {
            usize::try_from(at[axis])
                .ok()
                .filter(|&i| i < self.size[axis])
                .map(|i| i * self.pitch[axis])
        };
        (0..3).map(along).sum()
    }

    fn colour(&self, at: [i64; 3]) -> [f64; 4] {
        let (element, count) = self.format.storage().unwrap();
        let mut pixel = vec![0; self.pitch[0]];
        if let Some(offset) = self.offset(at) {
            pixel.copy_from_slice(&self.bytes[offset..][..self.pitch[0]]);
        }
        let scalar =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i128::from(byte));
        let scalars = pixel.chunks(pixel.len() / count as usize);
        let scalars: Vec<Number> =
            scalars.map(|bytes| Number::wrapping(element, scalar(bytes))).collect();
        let stored: Vec<f64> = match self.format.channel_type {
            HALF_FLOAT | FLOAT => scalars.iter().map(|x| x.float()).collect(),
            SIGNED_INT8..=UNSIGNED_INT32 => scalars.iter().map(|x| x.int() as f64).collect(),
            SNORM_INT8..=UNORM_INT16 => scalars
                .iter()
                .map(|x| (x.int() as f64 / element.range().1 as f64).max(-1.0))
                .collect(),
            packed => {
                let field =
                    |(shift, most)| ((scalars[0].int() >> shift) & most) as f64 / most as f64;
                packed_fields(packed).map(field).into()
            }
        };
        let mut colour = [0.0, 0.0, 0.0, 1.0];
        for (name, value) in channel_names(self.format.order).chars().zip(stored) {
            match name {
                'r' | 'g' | 'b' => {
                    let curve = ((value + 0.055) / 1.055).powf(2.4);
                    colour["rgb".find(name).unwrap()] =
                        if value <= 0.04045 { value / 12.92 } else { curve };
                }
                'I' => colour.fill(value),
                'L' => colour[..3].fill(value),
                _ => colour["RGBA".find(name).unwrap()] = value,
            }
        }
        colour
    }

    /// The indices along one axis with their weights.
    fn taps(&self, axis: usize, coordinates: &[f64], flags: u32) -> Vec<(i64, f64)> {
        let Some((index, is_layer)) = self.coordinate(axis) else { return vec![(0, 1.0)] };
        let (s, size) = (coordinates[index], self.size[axis] as i64);
        if is_layer {
            return vec![((s.round_ties_even() as i64).clamp(0, size - 1), 1.0)];
        }
        let mode = flags & sampler::ADDRESSING;
        let s = if mode == sampler::MIRRORED_REPEAT {
            1.0 - (s.rem_euclid(2.0) - 1.0).abs()
        } else {
            s
        };
        let u = if flags & sampler::NORMALIZED != 0 { s * size as f64 } else { s };
        let address = |index: f64| match mode {
            sampler::CLAMP => index as i64,
            sampler::REPEAT => index.rem_euclid(size as f64) as i64,
            _ => (index as i64).clamp(0, size - 1),
        };
        if flags & sampler::LINEAR == 0 {
            return vec![(address(u.floor()), 1.0)];
        }
        let (below, fraction) = ((u - 0.5).floor(), (u - 0.5).rem_euclid(1.0));
        vec![(address(below), 1.0 - fraction), (address(below + 1.0), fraction)]
    }

    pub fn sample(&self, coordinates: &[f64], flags: u32) -> [f64; 4] {
        let [xs, ys, zs] = [0, 1, 2].map(|axis| self.taps(axis, coordinates, flags));
        let mut sum = [0.0; 4];
        for (&(x, a), &(y, b)) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
            for &(z, c) in &zs {
                sum.iter_mut()
                    .zip(self.colour([x, y, z]))
                    .for_each(|(sum, v)| *sum += a * b * c * v);
            }
        }
        sum
    }

    pub fn write(&mut self, at: &[i64], colour: &[Number]) {
        let place = [0, 1, 2].map(|axis| self.coordinate(axis).map_or(0, |(i, _)| at[i]));
        if let Some(offset) = self.offset(place) {
            let pixel = self.encode(colour);
            self.bytes[offset..][..pixel.len()].copy_from_slice(&pixel);
        }
    }

    /// The bytes of the pixel that is nearest to `colour`.
    fn encode(&self, colour: &[Number]) -> Vec<u8> {
        let element = self.format.storage().unwrap().0;
        let value = |name| match "rgb".find(name).map(|index| colour[index].float()) {
            Some(x) if x < 0.0031308 => Number::near(Element::Float, 12.92 * x),
            Some(x) => Number::near(Element::Float, 1.055 * x.powf(1.0 / 2.4) - 0.055),
            None => colour["RGBA".find(name).unwrap_or(0)],
        };
        let values = channel_names(self.format.order).chars().map(value);
        let scaled = |x: Number, most| (x.float() as f32 * most as f32).round_ties_even() as i128;
        let scalars: Vec<Number> = match self.format.channel_type {
            HALF_FLOAT | FLOAT => values.map(|x| Number::near(element, x.float())).collect(),
            SIGNED_INT8..=UNSIGNED_INT32 => {
                values.map(|x| Number::saturating(element, x.int())).collect()
            }
            SNORM_INT8..=UNORM_INT16 => {
                values.map(|x| Number::saturating(element, scaled(x, element.range().1))).collect()
            }
            packed => {
                let field = |(x, (shift, most))| scaled(x, most).clamp(0, most) << shift;
                vec![Number::wrapping(element, values.zip(packed_fields(packed)).map(field).sum())]
            }
        };
        scalars.into_iter().flat_map(Number::bytes).collect()
    }
}

fn channel_names(order: u32) -> &'static str {
    let names = [(R, "R"), (A, "A"), (RG, "RG"), (RA, "RA"), (RGB, "RGB"), (RGBA, "RGBA")];
    let others =
        [(BGRA, "BGRA"), (ARGB, "ARGB"), (ABGR, "ABGR"), (INTENSITY, "I"), (LUMINANCE, "L")];
    // Small letters are sRGB.
    let newer = [(DEPTH, "R"), (SRGBA, "rgbA"), (SBGRA, "bgrA")];
    names.iter().chain(&others).chain(&newer).find(|&&(key, _)| key == order).unwrap().1
}

/// The shift and the greatest value of red, green and blue.
fn packed_fields(channel_type: u32) -> [(u32, i128); 3] {
    match channel_type {
        UNORM_SHORT_565 => [(11, 31), (5, 63), (0, 31)],
        UNORM_SHORT_555 => [(10, 31), (5, 31), (0, 31)],
        _ => [(20, 1023), (10, 1023), (0, 1023)],
    }
}

pub fn is_mipmapped(overload: &Overload) -> bool {
    overload.params.len() > 3
}

fn ordinary(name: &str) -> impl Iterator<Item = Overload> + use<> {
    overloads(name).into_iter().filter(|overload| !is_mipmapped(overload))
}

/// Each overload of `verb` with a format that suits its colours: every one for a 2D image, and one
/// at random for the other shapes.
fn cases(verb: &str, rng: &mut fastrand::Rng) -> Vec<(Overload, Picture)> {
    let mut cases = Vec::new();
    for suffix in ["f", "h", "i", "ui"] {
        let suits = |format: &Format| match format.channel_type {
            SIGNED_INT8..=SIGNED_INT32 => suffix == "i",
            UNSIGNED_INT8..=UNSIGNED_INT32 => suffix == "ui",
            _ => suffix == "f" || suffix == "h",
        };
        for overload in ordinary(&format!("{verb}_image{suffix}")) {
            let mut formats: Vec<Format> = formats().filter(suits).collect();
            if matches!(overload.params[0], Ty::Image(shape, _) if shape != shape.of_colours()) {
                formats.retain(|format| format.order == DEPTH);
            }
            rng.shuffle(&mut formats);
            let is_main = matches!(
                overload.params[0],
                Ty::Image(ImageShape::Image2d, ImageAccess::ReadOnly | ImageAccess::WriteOnly)
            );
            formats.truncate(if is_main && suffix != "h" { usize::MAX } else { 1 });
            cases.extend(
                formats.iter().map(|&f| (overload.clone(), Picture::new(&overload, f, rng))),
            );
        }
    }
    cases
}

/// The samplers whose results the specification defines for an overload.
fn samplers(overload: &Overload) -> Vec<u32> {
    use sampler::*;
    let mut samplers = vec![CLAMP_TO_EDGE, CLAMP];
    match overload.params[1..] {
        [Ty::Sampler, Ty::Number(Element::Float, _)] => {
            samplers
                .extend([CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT].map(|m| m | NORMALIZED));
            if shape(overload.result).0.is_floating() {
                samplers.extend(samplers.clone().into_iter().map(|flags| flags | LINEAR));
            }
            samplers
        }
        [Ty::Sampler, _] => samplers,
        _ => vec![CLAMP_TO_EDGE],
    }
}

fn read_words(overload: &Overload, picture: &Picture, flags: u32, at: &[Number]) -> Vec<u64> {
    let flags = (overload.params.len() == 3).then_some(flags.into());
    picture.words().into_iter().chain(flags).chain(at.iter().map(|x| x.bits)).collect()
}

#[test]
fn reads() {
    let rng = &mut fastrand::Rng::with_seed(13);
    for (overload, picture) in cases("read", rng) {
        let subject = Subject::new(&overload, &[&picture.bytes], Options::default());
        let (call, element) = (subject.caller(), shape(overload.result).0);
        let (kind, count) = shape(overload.params[overload.params.len() - 1]);
        for flags in samplers(&overload).repeat(4) {
            // Sixteenths are exact, and often fall on the seams between pixels.
            let coordinate = |_| match kind {
                Element::Int => Number::wrapping(kind, rng.i128(-1..4)),
                _ => Number::near(kind, f64::from(rng.i32(-20..44)) / 16.0),
            };
            let at: Vec<Number> = (0..count).map(coordinate).collect();
            let value =
                |x: Number| if x.element.is_floating() { x.float() } else { x.int() as f64 };
            let expected = picture.sample(&at.iter().map(|&x| value(x)).collect::<Vec<_>>(), flags);
            let (got, _) = call(&read_words(&overload, &picture, flags, &at));
            for (bits, expected) in got.into_iter().zip(expected) {
                let got = Number { element, bits };
                let is_right = match element {
                    _ if !element.is_floating() => value(got) == expected,
                    _ if flags & sampler::LINEAR == 0 => got.ulps_from(expected + 0.0) <= 1.5,
                    Element::Half => (got.float() - expected).abs() < 1e-3,
                    _ => (got.float() - expected).abs() < 1e-6,
                };
                let format = picture.format;
                assert!(
                    is_right,
                    "{overload}, {format:x?}, sampler {flags:#x}, at {at:x?}: {got:x?}"
                );
            }
        }
    }
}

#[test]
fn full_scale_reads_as_exactly_one() {
    let overload = &overloads("read_imagef")[0];
    for format in formats().filter(|format| format.channel_type <= UNORM_INT_101010) {
        let mut picture = Picture::new(overload, format, &mut fastrand::Rng::with_seed(0));
        let white = picture.encode(&[Number::near(Element::Float, 1.0); 4]);
        picture.bytes[..white.len()].copy_from_slice(&white);
        let (got, _) = call(overload, &[&picture.bytes], &[picture.words(), vec![0, 0]].concat());
        let expected = picture.colour([0; 3]).map(|x| Number::near(Element::Float, x).bits);
        assert_eq!(got, expected, "{format:x?}");
    }
}

/// The interpreter faults on any access past the last pixel or before the first.
#[test]
fn no_coordinate_or_sampler_reads_outside_the_image() {
    let rng = &mut fastrand::Rng::with_seed(14);
    for overload in ordinary("read_imagef") {
        let picture = Picture::new(&overload, Format { order: R, channel_type: UNORM_INT8 }, rng);
        let subject = Subject::new(&overload, &[&picture.bytes], Options::default());
        let (call, (kind, count)) = (subject.caller(), shape(*overload.params.last().unwrap()));
        let edges = crate::numbers::edges(kind);
        for flags in 0..64 {
            let at: Vec<Number> = (0..count).map(|_| edges[rng.usize(..edges.len())]).collect();
            let (got, _) = call(&read_words(&overload, &picture, flags, &at));
            let is_depth = got.len() == 1;
            assert!(is_depth || got[3] == u64::from(1f32.to_bits()), "{overload}");
        }
    }
}

#[test]
fn writes_change_one_pixel_or_none() {
    let rng = &mut fastrand::Rng::with_seed(15);
    for (overload, mut picture) in cases("write", rng) {
        let subject = Subject::new(&overload, &[&picture.bytes], Options::default());
        let (call, element) = (subject.caller(), shape(overload.params[2]).0);
        let special = [f64::INFINITY, f64::NEG_INFINITY, 1.0, -1.0, 0.5, f64::NAN];
        let special = &special[..if picture.format.channel_type < HALF_FLOAT { 6 } else { 5 }];
        for round in 0..12 {
            let range = if round < 8 { 0..2 } else { -1..4 };
            let at: Vec<i64> =
                (0..shape(overload.params[1]).1).map(|_| rng.i64(range.clone())).collect();
            let colour = [(); 4].map(|()| match rng.choice(special) {
                _ if !element.is_floating() => random(element, rng),
                Some(&x) if round % 2 == 0 => Number::near(element, x),
                _ => Number::near(element, rng.f64() * 2.4 - 1.2),
            });
            picture.write(&at, &colour);
            let mut words = picture.words();
            let given = colour.iter().take(shape(overload.params[2]).1).map(|x| x.bits);
            words.extend(at.iter().map(|&x| x as u64).chain(given));
            assert_eq!(call(&words).1, picture.bytes, "{overload}, {:x?}", picture.format);
        }
    }
}

#[test]
fn queries() {
    let words = [11, 12, 13, 14, 15, 16, 17];
    let answers: [(&str, &[u64]); 7] = [
        ("width", &[11]),
        ("height", &[12]),
        ("depth", &[13]),
        ("array_size", &[13]),
        ("dim", &[11, 12, 13, 0]),
        ("channel_order", &[16]),
        ("channel_data_type", &[17]),
    ];
    for (name, expected) in answers {
        for overload in overloads(&format!("get_image_{name}")) {
            let (got, _) = call(&overload, &[&[0]], &words);
            assert_eq!(got, expected[..shape(overload.result).1], "{overload}");
        }
    }
}
