//! Images and samplers.
//!
//! One template serves every format and sampler: it decodes their words with arithmetic, selects
//! and branches, all of which fold away once a launch makes those words constants.
//!
//! Invariant: whatever the coordinates and the sampler, only pixels of the image are touched.

mod access;
mod format;
mod mipmap;
mod pixel;
mod srgb;

use cranecl_ir::Element::{Float, Half, Int, Uint, Ulong};
use cranecl_ir::ImageAccess::{ReadOnly, ReadWrite, WriteOnly};
use cranecl_ir::ImageShape::{
    Image1d, Image1dArray, Image1dBuffer, Image2d, Image2dArray, Image2dArrayDepth, Image2dDepth,
    Image3d,
};
use smallvec::smallvec;

pub(crate) use self::access::Image;
use self::access::{read, write};
pub use self::format::{Format, channel_order, channel_type, formats, sampler, sampler_word};
pub use self::mipmap::{mip_sampler_bits, order_word};
use crate::table::{Builtin, ElementRule, Pattern, Types};
use crate::template::Exprs;
use crate::{Call, Ty};

const COLOUR: Pattern = Pattern::Number(ElementRule::Same, Some(4));
const DEPTH: Pattern = Pattern::SCALAR;
const SAMPLER: Pattern = Pattern::Exactly(Ty::Sampler);

/// The reads and writes of each colour type, and then each query for the shapes that have it.
macro_rules! table {
    (
        colours: $($suffix:literal $colour:ident),+;
        $($query:literal $result:expr, [$($shape:ident)+] $template:expr;)+
    ) => {&[
        $(
            sampled!($suffix $colour Image1d Float 1),
            sampled!($suffix $colour Image1d Int 1),
            sampled!($suffix $colour Image1dArray Float 2),
            sampled!($suffix $colour Image1dArray Int 2),
            sampled!($suffix $colour Image2d Float 2),
            sampled!($suffix $colour Image2d Int 2),
            sampled!($suffix $colour Image2dArray Float 4),
            sampled!($suffix $colour Image2dArray Int 4),
            sampled!($suffix $colour Image3d Float 4),
            sampled!($suffix $colour Image3d Int 4),
            plain!(read $suffix $colour Image1d 1),
            plain!(read $suffix $colour Image1dBuffer 1),
            plain!(read $suffix $colour Image1dArray 2),
            plain!(read $suffix $colour Image2d 2),
            plain!(read $suffix $colour Image2dArray 4),
            plain!(read $suffix $colour Image3d 4),
            plain!(write $suffix $colour Image1d 1),
            plain!(write $suffix $colour Image1dBuffer 1),
            plain!(write $suffix $colour Image1dArray 2),
            plain!(write $suffix $colour Image2d 2),
            plain!(write $suffix $colour Image2dArray 4),
            plain!(write $suffix $colour Image3d 4),
        )+
        sampled!("f" Float Image2dDepth Float 2).returns(DEPTH),
        sampled!("f" Float Image2dDepth Int 2).returns(DEPTH),
        sampled!("f" Float Image2dArrayDepth Float 4).returns(DEPTH),
        sampled!("f" Float Image2dArrayDepth Int 4).returns(DEPTH),
        plain!(read "f" Float Image2dDepth 2).returns(DEPTH),
        plain!(read "f" Float Image2dArrayDepth 4).returns(DEPTH),
        plain!(write "f" Float Image2dDepth 2, DEPTH),
        plain!(write "f" Float Image2dArrayDepth 4, DEPTH),
        $($(Builtin::whole(
            $query,
            $result,
            &[Pattern::Image($shape, &[ReadOnly, WriteOnly, ReadWrite])],
            $template,
        ),)+)+
    ]};
}

macro_rules! sampled {
    ($suffix:literal $colour:ident $shape:ident $coordinate:ident $size:literal) => {
        Builtin::whole(
            concat!("read_image", $suffix),
            COLOUR,
            &[Pattern::Image($shape, &[ReadOnly]), SAMPLER, Pattern::fixed($coordinate, $size)],
            read,
        )
        .over(Types(&[$colour]), &[1])
    };
}

macro_rules! plain {
    (read $suffix:literal $colour:ident $shape:ident $size:literal) => {
        Builtin::whole(
            concat!("read_image", $suffix),
            COLOUR,
            &[Pattern::Image($shape, &[ReadOnly, ReadWrite]), Pattern::fixed(Int, $size)],
            read,
        )
        .over(Types(&[$colour]), &[1])
    };
    (write $suffix:literal $colour:ident $shape:ident $size:literal) => {
        plain!(write $suffix $colour $shape $size, COLOUR)
    };
    (write $suffix:literal $colour:ident $shape:ident $size:literal, $value:ident) => {
        Builtin::whole(
            concat!("write_image", $suffix),
            Pattern::VOID,
            &[Pattern::Image($shape, &[WriteOnly, ReadWrite]), Pattern::fixed(Int, $size), $value],
            write,
        )
        .over(Types(&[$colour]), &[1])
    };
}

pub(crate) const TABLE: &[Builtin] = table! {
    colours: "f" Float, "h" Half, "i" Int, "ui" Uint;
    "get_image_width" Pattern::INT,
        [Image1d Image1dBuffer Image1dArray Image2d Image2dDepth Image2dArray Image2dArrayDepth Image3d]
        |call| smallvec![Image::of(call).size[0]];
    "get_image_height" Pattern::INT, [Image2d Image2dDepth Image2dArray Image2dArrayDepth Image3d]
        |call| smallvec![Image::of(call).size[1]];
    "get_image_depth" Pattern::INT, [Image3d] |call| smallvec![Image::of(call).size[2]];
    "get_image_array_size" Pattern::SIZE, [Image1dArray Image2dArray Image2dArrayDepth]
        |call| smallvec![Image::of(call).size[2].cast(Ulong)];
    "get_image_dim" Pattern::fixed(Int, 2), [Image2d Image2dDepth Image2dArray Image2dArrayDepth] dimensions;
    "get_image_dim" Pattern::fixed(Int, 4), [Image3d] dimensions;
    "get_image_channel_order" Pattern::INT,
        [Image1d Image1dBuffer Image1dArray Image2d Image2dDepth Image2dArray Image2dArrayDepth Image3d]
        |call| smallvec![Image::of(call).order()];
    "get_image_channel_data_type" Pattern::INT,
        [Image1d Image1dBuffer Image1dArray Image2d Image2dDepth Image2dArray Image2dArrayDepth Image3d]
        |call| smallvec![Image::of(call).channel_type];
};

/// The reads and writes of a mip level, for each shape with the size of its coordinates and of its
/// gradients, and then its colour types.
macro_rules! mipmaps {
    ($($shape:ident $size:literal $slopes:literal $value:ident [$($suffix:literal $colour:ident)+];)+) => {&[$(
        Builtin::whole(
            "get_image_num_mip_levels",
            Pattern::INT,
            &[Pattern::Image($shape, &[ReadOnly, WriteOnly, ReadWrite])],
            |call| smallvec![Image::of(call).last_level() + 1],
        ),
        $(
            mipmaps!($suffix $colour $shape $size $value, 1),
            mipmaps!($suffix $colour $shape $size $value, $slopes $slopes),
            plain!(write $suffix $colour $shape $size, $value).params(&[
                Pattern::Image($shape, &[WriteOnly, ReadWrite]),
                Pattern::fixed(Int, $size),
                Pattern::INT,
                $value,
            ]),
        )+
    )+]};
    ($suffix:literal $colour:ident $shape:ident $size:literal $value:ident, $($detail:literal)+) => {
        sampled!($suffix $colour $shape Float $size).returns($value).params(&[
            Pattern::Image($shape, &[ReadOnly, ReadWrite]),
            SAMPLER,
            Pattern::fixed(Float, $size),
            $(Pattern::fixed(Float, $detail),)+
        ])
    };
}

pub(crate) const MIPMAPS: &[Builtin] = mipmaps! {
    Image1d 1 1 COLOUR ["f" Float "i" Int "ui" Uint];
    Image1dArray 2 1 COLOUR ["f" Float "i" Int "ui" Uint];
    Image2d 2 2 COLOUR ["f" Float "i" Int "ui" Uint];
    Image2dArray 4 2 COLOUR ["f" Float "i" Int "ui" Uint];
    Image3d 4 4 COLOUR ["f" Float "i" Int "ui" Uint];
    Image2dDepth 2 2 DEPTH ["f" Float];
    Image2dArrayDepth 4 2 DEPTH ["f" Float];
};

fn dimensions<'b>(call: &Call<'b>) -> Exprs<'b> {
    let padded = Image::of(call).size.into_iter().chain([call.emitter.constant(Int, 0)]);
    padded.take(call.result().1).collect()
}
