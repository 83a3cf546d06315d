//! The type names that OpenCL C declares. They are found by their spelling when
//! first used, so that they cost nothing at start-up.

use cranecl_ir::{Element, ImageAccess, ImageShape};

use super::{ELEMENTS, Handle, Kind};
use crate::options::{Options, Version};

pub const IMAGES: [(&str, ImageShape); 8] = [
    ("image1d_t", ImageShape::Image1d),
    ("image1d_array_t", ImageShape::Image1dArray),
    ("image1d_buffer_t", ImageShape::Image1dBuffer),
    ("image2d_t", ImageShape::Image2d),
    ("image2d_array_t", ImageShape::Image2dArray),
    ("image2d_array_depth_t", ImageShape::Image2dArrayDepth),
    ("image2d_depth_t", ImageShape::Image2dDepth),
    ("image3d_t", ImageShape::Image3d),
];

const WIDTHS: [(&str, u8); 5] = [("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)];

/// What may follow `atomic_`, beside `flag`.
const ATOMIC_TYPES: [&str; 11] = [
    "int",
    "uint",
    "long",
    "ulong",
    "half",
    "float",
    "double",
    "size_t",
    "ptrdiff_t",
    "intptr_t",
    "uintptr_t",
];

/// Whether `name` is a type where no declaration hides it.
pub fn is_type_name(name: &str, options: &Options) -> bool {
    find_type(name, options).is_some() || is_ndrange(name, options)
}

/// `ndrange_t` is a struct, which the checker defines.
pub fn is_ndrange(name: &str, options: &Options) -> bool {
    name == "ndrange_t" && options.has_enqueue()
}

pub fn find_type(name: &str, options: &Options) -> Option<Kind> {
    let has_atomics = options.version >= Version::V2_0;
    Some(match name {
        "size_t" | "uintptr_t" => Kind::Scalar(Element::Ulong),
        "ptrdiff_t" | "intptr_t" => Kind::Scalar(Element::Long),
        "cl_mem_fence_flags" => Kind::Scalar(Element::Uint),
        "_Float16" | "__fp16" => Kind::Scalar(Element::Half),
        "__int128_t" | "__uint128_t" => Kind::Wide { is_signed: name == "__int128_t" },
        "sampler_t" => Kind::Sampler,
        "event_t" => Kind::Event,
        "memory_order" | "memory_scope" if has_atomics => Kind::Scalar(Element::Int),
        "atomic_flag" if has_atomics => Kind::AtomicFlag,
        "reserve_id_t" if options.has_pipes() => Kind::Handle(Handle::Reservation),
        "queue_t" if options.has_enqueue() => Kind::Handle(Handle::Queue),
        "clk_event_t" if options.has_enqueue() => Kind::Handle(Handle::Event),
        "kernel_enqueue_flags_t" | "clk_profiling_info" if options.has_enqueue() => {
            Kind::Scalar(Element::Int)
        }
        _ if name.starts_with("image") => {
            Kind::Image(IMAGES.iter().find(|image| image.0 == name)?.1, ImageAccess::ReadOnly)
        }
        _ => match name.strip_prefix("atomic_") {
            Some(inner) if has_atomics && ATOMIC_TYPES.contains(&inner) => {
                match find_type(inner, options)? {
                    Kind::Scalar(element) => Kind::Atomic(element),
                    _ => return None,
                }
            }
            _ => arithmetic_type(name)?,
        },
    })
}

/// A scalar or a vector, such as `uint` or `float4`.
fn arithmetic_type(name: &str) -> Option<Kind> {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let element = ELEMENTS.into_iter().find(|element| element.name() == stem)?;
    match &name[stem.len()..] {
        "" => Some(Kind::Scalar(element)),
        digits => Some(Kind::Vector(element, WIDTHS.iter().find(|width| width.0 == digits)?.1)),
    }
}

/// The common type names, to suggest in place of a misspelt one.
pub fn type_names() -> impl Iterator<Item = String> {
    let arithmetic = ELEMENTS.into_iter().flat_map(|element| {
        let widths = [""].into_iter().chain(WIDTHS.map(|width| width.0));
        widths.map(move |width| format!("{}{width}", element.name()))
    });
    let others = ["void", "bool", "unsigned", "size_t", "ptrdiff_t", "sampler_t", "event_t"];
    arithmetic.chain(others.into_iter().chain(IMAGES.map(|image| image.0)).map(String::from))
}
