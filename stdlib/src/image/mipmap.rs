//! Mip levels: where each lies, and which of them a read takes.
//!
//! Each level starts where the one before it ends, and none has padding. The level count rides in
//! the channel order's word and the limits on the level of detail in the sampler's, so an ordinary
//! image or sampler carries nothing more.

use cranecl_ir::Element::{Float, Int, Long, Uint};
use cranecl_ir::ImageShape;

use super::access::Image;
use super::sampler;
use crate::math::log2;
use crate::template::{Expr, Exprs};

/// The bits of an image's order word that hold the channel order. The rest count further levels.
pub(super) const ORDER_BITS: u32 = 16;

/// The sampler's flag for blending the two nearest levels.
const MIP_LINEAR: u32 = 0x40;

// A sampler holds its least level of detail, and how far its greatest is below `MOST_STEPS`.
const LEAST_SHIFT: u32 = 8;
const GREATEST_SHIFT: u32 = 20;
const MOST_STEPS: u32 = 0xfff;
const STEPS_PER_LEVEL: f32 = 128.0;

/// An image's word for its `CL_` channel order and its number of mip levels, which is at least 1.
pub fn order_word(order: u32, levels: u32) -> u32 {
    order | (levels - 1) << ORDER_BITS
}

/// What a sampler's word gains from its mip filter and its limits on the level of detail.
pub fn mip_sampler_bits(is_linear: bool, lod_min: f32, lod_max: f32) -> u32 {
    let steps = |lod: f32| ((lod * STEPS_PER_LEVEL).round() as u32).min(MOST_STEPS);
    let filter = if is_linear { MIP_LINEAR } else { 0 };
    filter | steps(lod_min) << LEAST_SHIFT | (MOST_STEPS - steps(lod_max)) << GREATEST_SHIFT
}

impl<'b> Image<'b> {
    /// One level as an image of its own. Any `level` past the last stands for the last.
    pub(super) fn level(self, level: Expr<'b>) -> Self {
        let (b, level) = (level.emitter(), level.bits().min(self.last_level().bits()));
        let pixel = self.pixel_bytes().cast(Long);
        let ([width, height, depth], [row, slice]) = (self.size, self.pitch);
        let halve = |size: Expr<'b>| (size >> 1).max(1);
        let [_, offset, width, height, depth, row, slice] = b.repeat(
            [b.constant(Uint, 0), b.constant(Long, 0), width, height, depth, row, slice],
            |[index, ..]| index.lt(level),
            |[index, offset, width, height, depth, _, slice]| {
                let offset = offset + slice * depth.cast(Long);
                let (width, height) = (halve(width), halve(height));
                let depth = if self.shape == ImageShape::Image3d { halve(depth) } else { depth };
                let row = pixel * width.cast(Long);
                [index + 1, offset, width, height, depth, row, row * height.cast(Long)]
            },
        );
        let pixels = self.pixels.offset(offset);
        Self { pixels, size: [width, height, depth], pitch: [row, slice], ..self }
    }

    /// The level of detail at which the longer of two gradients spans one pixel.
    pub(super) fn detail(self, gradients: [Exprs<'b>; 2], flags: Expr<'b>) -> Expr<'b> {
        let dimensions = if self.shape == ImageShape::Image3d { 3 } else { 2 };
        let is_normalized = (flags & sampler::NORMALIZED).ne(0);
        let [x, y] = gradients.map(|gradient| {
            let squares = gradient.iter().zip(&self.size[..dimensions]).map(|(&slope, size)| {
                let pixels = is_normalized.select(slope * size.cast(Float), slope);
                pixels * pixels
            });
            squares.reduce(|a, b| a + b).expect("a gradient has a component")
        });
        // No level lies outside these bounds, and within them the logarithm has no special case.
        0.5 * log2(x.max(y).clamp(1.0, f32::MAX))
    }

    /// The colour at a level of detail, given a way to `sample` one level.
    pub(super) fn sample_levels(
        self,
        lod: Expr<'b>,
        flags: Expr<'b>,
        can_blend: bool,
        sample: impl Fn(Self) -> [Expr<'b>; 4],
    ) -> [Expr<'b>; 4] {
        let limit = |steps: Expr<'b>| (steps & MOST_STEPS).cast(Float) / STEPS_PER_LEVEL;
        let (least, greatest) = (limit(flags >> LEAST_SHIFT), limit(!flags >> GREATEST_SHIFT));
        let lod = lod.clamp(least, greatest).min(self.last_level().cast(Float));
        let blends = lod.emitter().truth(can_blend) & (flags & MIP_LINEAR).ne(0);
        // Halfway between two levels, the nearest is the finer.
        let level = blends.select(lod.floor(), (lod - 0.5).ceil());
        let (finer, share) = (sample(self.level(level.cast(Int))), lod - level);
        let blend = || {
            let coarser = sample(self.level(level.cast(Int) + 1));
            std::array::from_fn(|c| coarser[c].mad(share, finer[c] * (1.0 - share)))
        };
        (blends & share.gt(0)).branch(blend, || finer)
    }
}
