//! Reads and writes of images in many formats, through every kind of sampler.

use cranecl_runtime::{ImageFormat, ImageLayout, ImageShape};
use fastrand::Rng;

use super::case::{Case, Input};
use super::pick;

/// `CL_R`, `CL_RG` and `CL_RGBA`, with their channels.
const ORDERS: [(u32, u64); 3] = [(0x10B0, 1), (0x10B2, 2), (0x10B5, 4)];
/// Each channel type's code and size, and the ending of the builtins that take it.
const CHANNELS: [(u32, u64, &str); 10] = [
    (0x10D0, 1, "f"),
    (0x10D2, 1, "f"),
    (0x10D3, 2, "f"),
    (0x10DD, 2, "f"),
    (0x10DE, 4, "f"),
    (0x10D7, 1, "i"),
    (0x10D8, 2, "i"),
    (0x10D9, 4, "i"),
    (0x10DA, 1, "ui"),
    (0x10DC, 4, "ui"),
];

pub fn generate(random: &mut Rng) -> Case {
    let (width, height) = (pick(random, &[3, 8, 17, 32]), random.u64(1..4));
    let ending = pick(random, &CHANNELS).2;
    let (shape, name, suffix, dimensions) = pick(
        random,
        &[
            (ImageShape::Image1d, "image1d_t", "", 1),
            (ImageShape::Image2d, "image2d_t", "2", 2),
            (ImageShape::Image2d, "image2d_t", "2", 2),
            (ImageShape::Image3d, "image3d_t", "4", 3),
            (ImageShape::Image2dArray, "image2d_array_t", "4", 3),
        ],
    );
    let mut extent = [1; 3];
    extent[..dimensions].fill_with(|| random.u64(1..7));
    let inputs = vec![
        image(random, shape, extent, ending),
        image(random, ImageShape::Image2d, [width, height, 1], ending),
        Input::random(8, random),
    ];
    let is_normalized = random.bool();
    let modes = ["CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"];
    let sampler = format!(
        "CLK_NORMALIZED_COORDS_{} | CLK_ADDRESS_{} | CLK_FILTER_{}",
        if is_normalized { "TRUE" } else { "FALSE" },
        pick(random, &modes[..if is_normalized { 4 } else { 2 }]),
        if ending == "f" && random.bool() { "LINEAR" } else { "NEAREST" },
    );
    let mut part = || pick(random, &["x - 2", "y", "x + y", "1", "in[x & 7] % 9 - 1", "in[y] % 5"]);
    let parts: Vec<_> = (0..dimensions.next_power_of_two()).map(|_| part()).collect();
    let mut place = format!("(int{suffix})({})", parts.join(", "));
    if is_normalized || sampler.ends_with("LINEAR") || random.bool() {
        place = format!(
            "convert_float{suffix}({place}) * {}",
            pick(random, &["0.25f", "0.3f", "1.0f"])
        );
    }
    let kernel = format!(
        "kernel void k(read_only {name} from, write_only image2d_t to, global const int *in) {{\n\
         int x = get_global_id(0), y = get_global_id(1); const sampler_t sampler = {sampler};\n\
         if ({}) write_image{ending}(to, (int2)(x, y), read_image{ending}(from, sampler, {place}).{});\n}}",
        pick(random, &["1", "1", "x % 3", "in[x & 7] & 1"]),
        pick(random, &["xyzw", "wzyx", "xxyy"]),
    );
    Case {
        units: vec![kernel],
        options: "",
        global: vec![width, height],
        local: vec![width, 1],
        offset: None,
        inputs,
    }
}

fn image(random: &mut Rng, shape: ImageShape, extent: [u64; 3], ending: &str) -> Input {
    let fitting: Vec<_> = CHANNELS.into_iter().filter(|channel| channel.2 == ending).collect();
    let ((order, channels), (channel, size, _)) = (pick(random, &ORDERS), pick(random, &fitting));
    let format = ImageFormat::new(order, channel).expect("a required format");
    let layout = ImageLayout::new(shape, format, extent, [0; 2]).expect("a small image");
    // Without its second bit, no `half` or `float` is infinite or NaN.
    let mask = if matches!(channel, 0x10DD | 0x10DE) { 0xbf } else { 0xff };
    let count = extent.iter().product::<u64>() * channels * size;
    Input::Image(layout, (0..count).map(|_| random.u8(..) & mask).collect())
}
