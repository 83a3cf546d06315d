//! Reads and writes of mip levels, against a model that treats each level as an image of its own.

use cranecl_ir::{Element, ImageShape};
use cranecl_stdlib::image::{
    Format, channel_order::*, channel_type::*, mip_sampler_bits, order_word, sampler::*,
};
use cranecl_stdlib::{ElementFacts, Options, Overload, Ty};

use crate::harness::{Subject, call, overloads, shape};
use crate::images::{Picture, is_mipmapped};
use crate::numbers::{Number, edges};

const LEVELS: usize = 4;

/// An image's levels, its memory and its words.
fn pyramid(overload: &Overload, rng: &mut fastrand::Rng) -> (Vec<Picture>, Vec<u8>, Vec<u64>) {
    let Ty::Image(shape, _) = overload.params[0] else { panic!("{overload} takes no image") };
    let format = match overload.name() {
        _ if shape != shape.of_colours() => Format { order: DEPTH, channel_type: FLOAT },
        "read_imagef" | "write_imagef" => Format { order: RGBA, channel_type: UNORM_INT8 },
        "read_imagei" | "write_imagei" => Format { order: RG, channel_type: SIGNED_INT8 },
        _ => Format { order: R, channel_type: UNSIGNED_INT32 },
    };
    let level = |level: usize| {
        let [width, height, depth] = [11, 5, 6].map(|size: usize| (size >> level).max(1));
        let size = match shape.of_colours() {
            ImageShape::Image1d => [width, 1, 1],
            ImageShape::Image1dArray => [width, 1, 3],
            ImageShape::Image2d => [width, height, 1],
            ImageShape::Image2dArray => [width, height, 3],
            _ => [width, height, depth],
        };
        Picture::sized(shape, format, size, 0, rng)
    };
    let levels: Vec<Picture> = (0..LEVELS).map(level).collect();
    let mut words = levels[0].words();
    words[5] = order_word(format.order, LEVELS as u32).into();
    let bytes = memory(&levels);
    (levels, bytes, words)
}

fn memory(levels: &[Picture]) -> Vec<u8> {
    levels.iter().flat_map(|level| level.bytes.clone()).collect()
}

fn mipmapped(verb: &str) -> impl Iterator<Item = Overload> {
    let named = move |suffix| overloads(&format!("{verb}_image{suffix}"));
    ["f", "i", "ui"].into_iter().flat_map(named).filter(is_mipmapped)
}

fn float_words(numbers: &[f64]) -> impl Iterator<Item = u64> {
    numbers.iter().map(|&x| Number::near(Element::Float, x).bits)
}

/// The level of detail that the arguments after the coordinates ask for.
fn wanted_lod(details: &[Vec<f64>], size: [usize; 3]) -> f64 {
    let length = |gradient: &[f64]| {
        let squares = gradient.iter().zip(size).map(|(slope, size)| (slope * size as f64).powi(2));
        squares.sum::<f64>().sqrt()
    };
    match details {
        [x, y] => length(x).max(length(y)).log2(),
        _ => details[0][0],
    }
}

#[test]
fn reads_take_or_blend_the_levels_that_the_sampler_allows() {
    let rng = &mut fastrand::Rng::with_seed(16);
    for overload in mipmapped("read") {
        let (levels, bytes, image) = pyramid(&overload, rng);
        let subject = Subject::new(&overload, &[&bytes], Options::default());
        let (call, element) = (subject.caller(), shape(overload.result).0);
        for _ in 0..24 {
            let [filters, blends] = [(); 2].map(|()| element.is_floating() && rng.bool());
            let mode = [CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT][rng.usize(..4)];
            let flags = NORMALIZED | mode | if filters { LINEAR } else { NEAREST };
            let (least, greatest) = [(0.0, f32::MAX), (0.75, 2.25)][rng.usize(..2)];
            let mut draw = |index: usize, scale: f64| -> Vec<f64> {
                let count = shape(overload.params[index]).1;
                (0..count).map(|_| f64::from(rng.i32(-5..40)) * scale).collect()
            };
            let at = draw(2, 1.0 / 32.0);
            let scale = if overload.params.len() == 4 { 1.0 / 8.0 } else { 1.0 / 64.0 };
            let details: Vec<_> = (3..overload.params.len()).map(|i| draw(i, scale)).collect();

            let lod = wanted_lod(&details, levels[0].size).clamp(least.into(), greatest.into());
            let lod = lod.min((LEVELS - 1) as f64);
            let sample = |level: f64| levels[level as usize].sample(&at, flags);
            let (finer, coarser, share) = match blends {
                true => (sample(lod.floor()), sample(lod.ceil()), lod.fract()),
                false => (sample((lod + 0.5).ceil() - 1.0), [0.0; 4], 0.0),
            };

            let mut words = image.clone();
            words.push((flags | mip_sampler_bits(blends, least, greatest)).into());
            words.extend(float_words(&[at.clone(), details.concat()].concat()));
            for (c, bits) in call(&words).0.into_iter().enumerate() {
                let got = Number { element, bits };
                let got = if element.is_floating() { got.float() } else { got.int() as f64 };
                let expected = finer[c] * (1.0 - share) + coarser[c] * share;
                assert!(
                    (got - expected).abs() < 1e-5,
                    "{overload}, sampler {flags:#x}, at {at:?}, lod {lod}: {got}, not {expected}"
                );
            }
        }
    }
}

/// The interpreter faults on any access outside the levels.
#[test]
fn no_level_of_detail_or_sampler_reads_outside_the_image() {
    let (rng, edges) = (&mut fastrand::Rng::with_seed(17), edges(Element::Float));
    for overload in mipmapped("read").filter(|overload| overload.name() == "read_imageui") {
        let (_, bytes, image) = pyramid(&overload, rng);
        let subject = Subject::new(&overload, &[&bytes], Options::default());
        let call = subject.caller();
        let count: usize = overload.params[2..].iter().map(|&ty| shape(ty).1).sum();
        for _ in 0..32 {
            let mut words = [&image[..], &[rng.u32(..).into()]].concat();
            words.extend((0..count).map(|_| edges[rng.usize(..edges.len())].bits));
            assert_eq!(call(&words).0[3], 1, "{overload}");
        }
    }
}

#[test]
fn writes_change_one_pixel_of_one_level_or_none() {
    let rng = &mut fastrand::Rng::with_seed(18);
    for overload in mipmapped("write") {
        let (mut levels, bytes, image) = pyramid(&overload, rng);
        let subject = Subject::new(&overload, &[&bytes], Options::default());
        let (call, (element, count)) = (subject.caller(), shape(overload.params[3]));
        for lod in [-1, 0, 1, 1, 2, 2, 3, 3, 4, 100i64] {
            let at: Vec<i64> = (0..shape(overload.params[1]).1).map(|_| rng.i64(0..2)).collect();
            let colour = [(); 4].map(|()| match element.is_floating() {
                true => Number::near(element, rng.f64()),
                false => Number::wrapping(element, rng.i128(0..100)),
            });
            if let Some(level) = levels.get_mut(lod as usize) {
                level.write(&at, &colour);
            }
            let mut words = image.clone();
            words.extend(at.iter().chain([&lod]).map(|&x| u64::from(x as u32)));
            words.extend(colour[..count].iter().map(|x| x.bits));
            assert_eq!(call(&words).1, memory(&levels), "{overload} at {at:?} of level {lod}");
        }
    }
}

#[test]
fn queries_tell_the_order_from_the_level_count() {
    let words = [8, 8, 1, 32, 256, order_word(RGBA, 4).into(), UNORM_INT8.into()];
    for (name, expected) in [("get_image_num_mip_levels", 4), ("get_image_channel_order", RGBA)] {
        for overload in overloads(name) {
            assert_eq!(call(&overload, &[&[0]], &words).0, [u64::from(expected)], "{overload}");
        }
    }
}
