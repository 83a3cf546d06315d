//! `read_image*` and `write_image*`: from coordinates to pixels.

use cranecl_ir::Element::{self, Float, Half, Int, Long, Uchar, Uint};
use cranecl_ir::{ImageShape, Inlining, Space};
use smallvec::{SmallVec, smallvec};

use super::mipmap::ORDER_BITS;
use super::pixel::{Layout, WORDS};
use super::sampler;
use crate::template::{Cond, Expr, Exprs, Ptr};
use crate::types::shape_name;
use crate::{Call, ElementFacts, Ty};

/// The words of an image.
#[derive(Clone, Copy)]
pub(crate) struct Image<'b> {
    pub shape: ImageShape,
    pub pixels: Ptr<'b>,
    /// The width, the height, and the depth or the number of layers.
    pub size: [Expr<'b>; 3],
    /// The bytes from row to row, and from slice to slice or layer to layer.
    pub pitch: [Expr<'b>; 2],
    /// See [`order_word`](super::order_word).
    pub order_word: Expr<'b>,
    pub channel_type: Expr<'b>,
}

/// What one coordinate runs along.
#[derive(Clone, Copy)]
struct Axis<'b> {
    size: Expr<'b>,
    /// The bytes from one index to the next.
    pitch: Expr<'b>,
    /// Layers are neither normalized, wrapped nor filtered.
    is_layer: bool,
}

/// A pixel, or the part of the way to it that some of the axes give.
#[derive(Clone, Copy)]
struct Tap<'b> {
    offset: Expr<'b>,
    is_border: Cond<'b>,
    /// Its share in a filtered colour; none for all of it.
    weight: Option<Expr<'b>>,
}

type Taps<'b> = SmallVec<[Tap<'b>; 2]>;

/// One read or write, inside its own function.
struct Access<'b> {
    pixels: Ptr<'b>,
    layout: Layout<'b>,
    /// Each axis with its coordinate.
    axes: SmallVec<[(Axis<'b>, Expr<'b>); 3]>,
}

/// A read of level 0, or with a level of detail or two gradients after the coordinates.
pub(super) fn read<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (b, params, (colour, count)) = (call.emitter, &call.overload.params, call.result());
    let has_sampler = params[1] == Ty::Sampler;
    let flags = if has_sampler { call.scalar(1) } else { b.constant(Uint, 0) };
    let lod = match params.len() {
        4 => Some(call.scalar(3)),
        5 => Some(Image::of(call).detail([3, 4].map(|index| call.vector(index)), flags)),
        _ => None,
    };
    // A sampler that is known gets a function of its own, with the other modes left out.
    let known = flags.as_constant();
    let name = known.map_or(String::new(), |flags| format!(".sampler{flags}"));
    let mut operands = call.vector(1 + usize::from(has_sampler));
    operands.push(flags);
    in_function(call, &name, &operands, lod, |image, operands, lod| {
        let flags = known.map_or(operands[operands.len() - 1], |flags| b.constant(Uint, flags));
        let sample = |level| Access::new(level, operands).read(flags, colour);
        let components = match lod {
            Some(lod) => image.sample_levels(lod, flags, colour.is_floating(), sample),
            None => sample(image),
        };
        components.into_iter().take(count).map(|value| value.cast(colour)).collect()
    })
}

/// A write to level 0, or with a level before the colour.
pub(super) fn write<'b>(call: &Call<'b>) -> Exprs<'b> {
    let widen = |x: Expr<'b>| if x.element() == Half { x.cast(Float) } else { x };
    let last = call.overload.params.len() - 1;
    // A depth stands for all four components.
    let colour = call.vector(last).into_iter().cycle().take(4);
    let operands: Exprs<'b> = call.vector(1).into_iter().chain(colour).map(widen).collect();
    in_function(call, "", &operands, (last == 3).then(|| call.scalar(2)), |image, operands, lod| {
        let access = Access::new(lod.map_or(image, |lod| image.level(lod)), operands);
        let (pixel, is_inside) = access.unclamped();
        let exists =
            lod.map_or(is_inside, |lod| is_inside & lod.bits().le(image.last_level().bits()));
        let words = access.layout.encode(&operands[operands.len() - 4..]);
        exists.then(|| access.layout.store(pixel, words));
        Exprs::new()
    })
}

/// Calls `body` as a function, which is optimized once however often it is then inlined. The
/// coordinates lead the `operands`.
fn in_function<'b>(
    call: &Call<'b>,
    variant: &str,
    operands: &[Expr<'b>],
    lod: Option<Expr<'b>>,
    body: impl FnOnce(Image<'b>, &[Expr<'b>], Option<Expr<'b>>) -> Exprs<'b>,
) -> Exprs<'b> {
    let image = Image::of(call);
    let suffix = if lod.is_some() { ".lod" } else { "" };
    let name = format!("{}.{}{variant}{suffix}", call.overload.name(), shape_name(image.shape));
    let numbers = [&image.size[..], &image.pitch, &[image.order_word, image.channel_type]].concat();
    let arguments = [&numbers, operands, lod.as_slice()].concat();
    call.emitter.call_with(
        &name,
        Inlining::Always,
        Some(image.pixels),
        &arguments,
        |pixels, all| {
            let (numbers, rest) = all.split_at(numbers.len());
            let (operands, lod) = rest.split_at(operands.len());
            let pixels = pixels.expect("a pointer was passed");
            body(Image::new(image.shape, pixels, numbers), operands, lod.first().copied())
        },
    )
}

impl<'b> Image<'b> {
    /// The first argument of a call.
    pub fn of(call: &Call<'b>) -> Self {
        let Ty::Image(shape, _) = call.overload.params[0] else { unreachable!("not an image") };
        let (b, words) = (call.emitter, call.words(0));
        let elements = [Int, Int, Int, Long, Long, Int, Int];
        let numbers: Exprs<'b> = elements
            .iter()
            .zip(&words[1..])
            .map(|(&element, &word)| b.expr(element, word))
            .collect();
        Self::new(shape, Ptr::new(b, words[0], Space::Global, Uchar), &numbers)
    }

    fn new(shape: ImageShape, pixels: Ptr<'b>, numbers: &[Expr<'b>]) -> Self {
        let &[width, height, depth, row, slice, order_word, channel_type] = numbers else {
            unreachable!("an image has a pointer and seven numbers")
        };
        Self {
            shape,
            pixels,
            size: [width, height, depth],
            pitch: [row, slice],
            order_word,
            channel_type,
        }
    }

    pub fn order(self) -> Expr<'b> {
        self.order_word & ((1 << ORDER_BITS) - 1)
    }

    pub fn pixel_bytes(self) -> Expr<'b> {
        Layout::new(self.order(), self.channel_type).bytes.cast(Int)
    }

    pub fn last_level(self) -> Expr<'b> {
        self.order_word >> ORDER_BITS
    }
}

impl<'b> Access<'b> {
    fn new(image: Image<'b>, coordinates: &[Expr<'b>]) -> Self {
        let layout = Layout::new(image.order(), image.channel_type);
        let pitches = [layout.bytes.cast(Long), image.pitch[0], image.pitch[1]];
        let used: &[usize] = match image.shape {
            ImageShape::Image1d | ImageShape::Image1dBuffer => &[0],
            ImageShape::Image1dArray => &[0, 2],
            ImageShape::Image2d | ImageShape::Image2dDepth => &[0, 1],
            ImageShape::Image2dArray | ImageShape::Image2dArrayDepth | ImageShape::Image3d => {
                &[0, 1, 2]
            }
        };
        let axis = |&index: &usize| Axis {
            size: image.size[index],
            pitch: pitches[index],
            is_layer: index == 2 && image.shape != ImageShape::Image3d,
        };
        let axes = used.iter().map(axis).zip(coordinates.iter().copied()).collect();
        Self { pixels: image.pixels, layout, axes }
    }

    /// The colour as `float`s or `int`s.
    fn read(&self, flags: Expr<'b>, colour: Element) -> [Expr<'b>; 4] {
        let layout = &self.layout;
        let nearest = || match self.axes[0].1.element() {
            Int => self.load_exact(flags),
            _ => self.load(&self.taps(|axis, s| smallvec![axis.nearest(s, flags)]), flags),
        };
        if matches!(colour, Int | Uint) {
            // Integers have no linear filter.
            let words = nearest();
            return std::array::from_fn(|c| layout.or_default(layout.integer(&words, c), c));
        }
        let unfiltered = || {
            let colours = layout.unscaled(&nearest());
            std::array::from_fn(|c| colours[c])
        };
        let unscaled = match self.axes[0].1.element() {
            Int => unfiltered(),
            _ => (flags & sampler::LINEAR).ne(0).branch(|| self.filter(flags), unfiltered),
        };
        std::array::from_fn(|c| layout.or_default(layout.normalize(unscaled[c], c), c))
    }

    fn filter(&self, flags: Expr<'b>) -> [Expr<'b>; 4] {
        let taps = self.taps(|axis, s| axis.linear(s, flags));
        let colours = self.layout.unscaled(&self.load(&taps, flags));
        std::array::from_fn(|colour| {
            let mut terms = taps.iter().zip(colours.chunks(4)).map(|(tap, colours)| {
                (colours[colour], tap.weight.expect("the first axis is filtered"))
            });
            let (value, weight) = terms.next().expect("a filter has taps");
            terms.fold(value * weight, |sum, (value, weight)| value.mad(weight, sum))
        })
    }

    /// The pixel at integer coordinates. Inside the image its address is linear in them, so that
    /// neighbouring work-items can share a wide load.
    fn load_exact(&self, flags: Expr<'b>) -> Exprs<'b> {
        let (pixel, is_inside) = self.unclamped();
        (!is_inside).branch_rarely(
            || self.load(&self.taps(|axis, index| smallvec![axis.tap(index, None)]), flags),
            || self.layout.load(&[pixel]),
        )
    }

    /// The address for integer coordinates, and whether it is that of a pixel.
    fn unclamped(&self) -> (Ptr<'b>, Cond<'b>) {
        let start = (self.pixels, self.layout.bytes.emitter().truth(true));
        self.axes.iter().rev().fold(start, |(pixel, is_inside), &(axis, index)| {
            (pixel.offset(index.cast(Long) * axis.pitch), is_inside & axis.contains(index))
        })
    }

    /// Every way to pick one of each axis's taps.
    fn taps(&self, along: impl Fn(Axis<'b>, Expr<'b>) -> Taps<'b>) -> Taps<'b> {
        let each_axis = self.axes.iter().map(|&(axis, coordinate)| along(axis, coordinate));
        let combine = |inner: Taps<'b>, outer: Taps<'b>| {
            outer.iter().flat_map(|&b| inner.iter().map(move |&a| a.and(b))).collect()
        };
        each_axis.reduce(combine).unwrap_or_default()
    }

    /// The words of each tap. The border is a pixel of zeros, whose alpha is 1 if none is stored.
    fn load(&self, taps: &[Tap<'b>], flags: Expr<'b>) -> Exprs<'b> {
        let pixels: Vec<Ptr<'b>> = taps.iter().map(|tap| self.pixels.offset(tap.offset)).collect();
        let has_border = addresses_by(flags, sampler::CLAMP);
        let mut words = self.layout.load(&pixels);
        for (tap, words) in taps.iter().zip(words.chunks_mut(WORDS)) {
            let is_border = has_border & tap.is_border;
            words.iter_mut().for_each(|word| *word = is_border.select(0, *word));
        }
        words
    }
}

impl<'b> Axis<'b> {
    fn contains(self, index: Expr<'b>) -> Cond<'b> {
        index.bits().lt(self.size.bits())
    }

    /// The pixel at any `index`. This clamp is what keeps every sampled read inside the image.
    fn tap(self, index: Expr<'b>, weight: Option<Expr<'b>>) -> Tap<'b> {
        Tap {
            offset: index.clamp(0, self.size - 1).bits().cast(Long) * self.pitch,
            is_border: index.emitter().truth(!self.is_layer) & !self.contains(index),
            weight,
        }
    }

    fn nearest(self, s: Expr<'b>, flags: Expr<'b>) -> Tap<'b> {
        if self.is_layer {
            return self.tap(to_index(s.round_even()), None);
        }
        self.tap(self.wrap(to_index(self.unnormalize(s, flags).floor()), flags), None)
    }

    fn linear(self, s: Expr<'b>, flags: Expr<'b>) -> Taps<'b> {
        if self.is_layer {
            return smallvec![self.nearest(s, flags)];
        }
        let u = self.unnormalize(s, flags) - 0.5;
        let below = u.floor();
        let (index, fraction) = (to_index(below), u - below);
        smallvec![
            self.tap(self.wrap(index, flags), Some(1.0 - fraction)),
            self.tap(self.wrap(index + 1, flags), Some(fraction)),
        ]
    }

    /// The coordinate in pixels, within the first tile where the image repeats.
    fn unnormalize(self, s: Expr<'b>, flags: Expr<'b>) -> Expr<'b> {
        let mirrored = (s - 2.0 * (0.5 * s).round_even()).abs();
        let s = addresses_by(flags, sampler::MIRRORED_REPEAT).select(mirrored, s);
        let s = addresses_by(flags, sampler::REPEAT).select(s - s.floor(), s);
        (flags & sampler::NORMALIZED).ne(0).select(s * self.size.cast(Float), s)
    }

    /// Takes an index just past one end of a repeating image to the other end.
    fn wrap(self, index: Expr<'b>, flags: Expr<'b>) -> Expr<'b> {
        let wrapped = index.lt(0).select(self.size - 1, index.lt(self.size).select(index, 0));
        addresses_by(flags, sampler::REPEAT).select(wrapped, index)
    }
}

impl Tap<'_> {
    fn and(self, other: Self) -> Self {
        Self {
            offset: self.offset + other.offset,
            is_border: self.is_border | other.is_border,
            weight: self.weight.into_iter().chain(other.weight).reduce(|a, b| a * b),
        }
    }
}

fn addresses_by(flags: Expr<'_>, mode: u32) -> Cond<'_> {
    (flags & sampler::ADDRESSING).eq(mode)
}

/// A whole `float` as an `int` that stays on its side of the image, and can still be incremented.
fn to_index(whole: Expr<'_>) -> Expr<'_> {
    whole.min((i32::MAX as f32).next_down()).cast(Int)
}
