//! Moves pixels between memory and colours, for a format that is given as two values.
//!
//! A pixel is loaded as up to four 32-bit words, and each channel is a bit field of one of them.

use cranecl_ir::Element::{self, Float, Half, Int, Uchar, Uint, Ulong, Ushort};

use super::channel_order::{R, SBGRA, SRGBA};
use super::channel_type::{FLOAT, HALF_FLOAT, SNORM_INT8, UNORM_INT_101010, UNORM_SHORT_565};
use super::format::{ORDERS, storage_element};
use super::srgb;
use crate::ElementFacts;
use crate::template::{Cond, Expr, Exprs, Ptr};

/// The most words in a pixel.
pub(super) const WORDS: usize = 4;

/// The index of a channel that an order does not store.
const ABSENT: u8 = 4;

/// What a format says about its pixels.
pub(super) struct Layout<'b> {
    /// The size of a pixel: 1, 2, 4, 8 or 16.
    pub bytes: Expr<'b>,
    /// Red, green, blue and alpha.
    channels: [Channel<'b>; 4],
    is_signed: Cond<'b>,
    is_half: Cond<'b>,
    is_float: Cond<'b>,
    is_srgb: Cond<'b>,
}

/// A bit field of a pixel.
#[derive(Clone, Copy)]
struct Channel<'b> {
    is_stored: Cond<'b>,
    /// Which word it lies in.
    is_in_word: [Cond<'b>; WORDS],
    shift: Expr<'b>,
    width: Expr<'b>,
    /// `width` ones.
    mask: Expr<'b>,
    /// The greatest integer that it holds.
    most: Expr<'b>,
}

impl<'b> Layout<'b> {
    pub fn new(order: Expr<'b>, channel_type: Expr<'b>) -> Self {
        let by_order = |fact: &dyn Fn([Option<u8>; 4]) -> u8| {
            look_up(order, R, ORDERS.iter().map(|&(key, indices)| (key, fact(indices))))
        };
        let by_type = |fact: fn(Element) -> u8| {
            let row = |key| Some((key, fact(storage_element(key)?)));
            look_up(channel_type, SNORM_INT8, (SNORM_INT8..=FLOAT).filter_map(row))
        };
        let log_size = by_type(|element| element.cell().bytes().ilog2() as u8);
        let is_signed = by_type(|element| element.is_signed_integer().into()).ne(0);
        let count = by_order(&|indices| indices.into_iter().flatten().max().unwrap_or(0) + 1);

        // Packed pixels have blue in their low bits, then green, then red.
        let is_packed = channel_type.ge(UNORM_SHORT_565) & channel_type.le(UNORM_INT_101010);
        let blue = channel_type.eq(UNORM_INT_101010).select(10u32, 5);
        let green = channel_type.eq(UNORM_SHORT_565).select(6, blue);
        let zero = blue.constant(0);
        let packed = [(blue + green, blue), (blue, green), (zero, blue), (zero, blue)];

        let channels = std::array::from_fn(|colour| {
            let index = by_order(&|indices| indices[colour].unwrap_or(ABSENT));
            let plain_width = zero.constant(8) << log_size;
            let offset = is_packed.select(packed[colour].0, index * plain_width);
            let width = is_packed.select(packed[colour].1, plain_width);
            let (word, mask) = (offset >> 5, zero.constant(u32::MAX) >> (32 - width));
            Channel {
                is_stored: index.ne(u32::from(ABSENT)),
                is_in_word: std::array::from_fn(|index| word.eq(index)),
                shift: offset & 31,
                width,
                mask,
                most: is_signed.select(mask >> 1, mask),
            }
        });
        Self {
            bytes: is_packed.select(1, count) << log_size,
            channels,
            is_signed,
            is_half: channel_type.eq(HALF_FLOAT),
            is_float: channel_type.eq(FLOAT),
            is_srgb: order.eq(SRGBA) | order.eq(SBGRA),
        }
    }

    /// [`WORDS`] words for each of the `pixels`, with zeros past a pixel's end.
    pub fn load(&self, pixels: &[Ptr<'b>]) -> Exprs<'b> {
        let zero = self.bytes.constant(0);
        let load = |element, count| -> Exprs<'b> {
            let word = |pixel: Ptr<'b>, index| {
                if index < count { pixel.cast(element).at(index).load().cast(Uint) } else { zero }
            };
            pixels.iter().flat_map(|&pixel| (0..WORDS).map(move |i| word(pixel, i))).collect()
        };
        self.by_size(&load, PIXEL_SIZES)
    }

    /// Writes as many of the `words` as a pixel has.
    pub fn store(&self, pixel: Ptr<'b>, words: [Expr<'b>; WORDS]) {
        let store = |element, count| {
            for (index, word) in words.iter().enumerate().take(count) {
                // A store keeps the low bits by itself.
                pixel.cast(element).at(index).store(word.assume(element));
            }
            Exprs::new()
        };
        self.by_size(&store, PIXEL_SIZES);
    }

    /// Branches to the one of the `sizes` that a pixel has.
    fn by_size(
        &self,
        access: &dyn Fn(Element, usize) -> Exprs<'b>,
        sizes: &[(Element, usize)],
    ) -> Exprs<'b> {
        let ((element, count), others) = (sizes[0], &sizes[1..]);
        if others.is_empty() {
            return access(element, count);
        }
        let has_size = self.bytes.eq(element.cell().bytes() * count as u32);
        has_size.branch(|| access(element, count), || self.by_size(access, others))
    }

    /// The integer in one channel of a pixel, extended to an `int`.
    pub fn integer(&self, words: &[Expr<'b>], colour: usize) -> Expr<'b> {
        let Channel { is_in_word, shift, width, mask, .. } = self.channels[colour];
        let word = (1..WORDS).fold(words[0], |other, i| is_in_word[i].select(words[i], other));
        let signed = (word.signed_bits() << (32 - width - shift)) >> (32 - width);
        self.is_signed.select(signed, ((word >> shift) & mask).signed_bits())
    }

    /// Four linear `float`s for each pixel's words, which [`Self::normalize`] has yet to scale:
    /// that is cheaper to do after filtering.
    pub fn unscaled(&self, words: &[Expr<'b>]) -> Exprs<'b> {
        let pixels = words.chunks(WORDS);
        let stored: Exprs<'b> =
            pixels.flat_map(|words| (0..4).map(move |c| self.stored(words, c))).collect();
        self.is_srgb.rarely(stored.clone(), || {
            let decode = |(index, &code): (usize, &Expr<'b>)| match index % 4 {
                3 => code,
                _ => srgb::decode(code.cast(Int) & 255),
            };
            stored.iter().enumerate().map(decode).collect()
        })
    }

    fn stored(&self, words: &[Expr<'b>], colour: usize) -> Expr<'b> {
        let bits = self.integer(words, colour);
        let (whole, least) = (bits.cast(Float), -self.most(colour));
        let whole = self.is_signed.select(whole.max(least), whole);
        let half = bits.assume(Half).cast(Float);
        self.is_float.select(bits.bitcast(Float), self.is_half.select(half, whole))
    }

    pub fn normalize(&self, unscaled: Expr<'b>, colour: usize) -> Expr<'b> {
        let is_scaled =
            self.is_float | self.is_half | self.is_srgb & unscaled.emitter().truth(colour < 3);
        is_scaled.select(unscaled, unscaled * (1.0 / self.most(colour)))
    }

    /// `value` if the format stores that channel, else 1 for alpha and 0 for the others.
    pub fn or_default(&self, value: Expr<'b>, colour: usize) -> Expr<'b> {
        self.channels[colour].is_stored.select(value, u32::from(colour == 3))
    }

    /// The words of the pixel that is nearest to a `float4`, an `int4` or a `uint4`.
    pub fn encode(&self, colours: &[Expr<'b>]) -> [Expr<'b>; WORDS] {
        let zero = self.bytes.constant(0);
        let red = self.channels[0];
        let mut codes: [_; 4] = std::array::from_fn(|c| self.quantize(colours[c], c));
        if colours[0].element() == Float {
            let [red, green, blue, alpha] = codes;
            let gamma = || std::array::from_fn(|c| srgb::encode(colours[c]));
            let [red, green, blue] = self.is_srgb.rarely([red, green, blue], gamma);
            codes = [red, green, blue, alpha];
        }
        let mut words = [zero; WORDS];
        for (colour, channel) in self.channels.iter().enumerate() {
            // Intensity and luminance are read as several colours, and written from red.
            let is_red = red.is_stored & channel.is_in_word[0] & red.is_in_word[0];
            let repeats_red =
                is_red & channel.shift.eq(red.shift) & zero.emitter().truth(colour > 0);
            let field = (codes[colour] & channel.mask) << channel.shift;
            for (word, is_in_word) in words.iter_mut().zip(channel.is_in_word) {
                *word = *word | (channel.is_stored & !repeats_red & is_in_word).select(field, zero);
            }
        }
        words
    }

    fn quantize(&self, value: Expr<'b>, colour: usize) -> Expr<'b> {
        let most = self.channels[colour].most;
        match value.element() {
            Uint => value.min(most),
            Int => value.clamp(!most.signed_bits(), most.signed_bits()).bits(),
            _ => {
                let most = self.most(colour);
                let scaled = value * most;
                // NaN becomes 0, which `max` sees to where that is the bound.
                let signed = scaled.is_nan().select(0, scaled.max(-1.0 - most));
                let bounded = self.is_signed.select(signed, scaled.max(0)).min(most);
                let whole = bounded.round_even().cast(Int).bits();
                let half = value.cast(Half).assume(Uint);
                self.is_float.select(value.bits(), self.is_half.select(half, whole))
            }
        }
    }

    /// The integer that stands for 1.0 in a normalized channel.
    fn most(&self, colour: usize) -> Expr<'b> {
        self.channels[colour].most.signed_bits().cast(Float)
    }
}

/// The ways to move a pixel, as a type and a count. The last is safe for any.
const PIXEL_SIZES: &[(Element, usize)] =
    &[(Uint, 1), (Uint, 4), (Uint, 2), (Ushort, 1), (Uchar, 1)];

/// The three-bit fact for `key`, from rows that are packed into one constant.
fn look_up<'b>(key: Expr<'b>, first: u32, rows: impl Iterator<Item = (u32, u8)>) -> Expr<'b> {
    let packed =
        rows.fold(0, |packed, (key, fact)| packed | u64::from(fact) << (3 * (key - first)));
    (key.emitter().constant(Ulong, packed) >> ((key - first) * 3)).cast(Uint) & 7
}
