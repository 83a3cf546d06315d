//! The sRGB transfer function for 8 bits, by tables that make both directions correctly rounded.

use std::sync::LazyLock;

use cranecl_ir::Element::{Float, Uint};

use crate::template::Expr;

/// The linear intensity of a code, which may be fractional.
fn intensity(code: f64) -> f64 {
    match code / 255.0 {
        c @ ..=0.04045 => c / 12.92,
        c => ((c + 0.055) / 1.055).powf(2.4),
    }
}

/// The intensity of a `code` from 0 to 255.
pub(super) fn decode(code: Expr<'_>) -> Expr<'_> {
    static INTENSITIES: LazyLock<[u32; 256]> =
        LazyLock::new(|| std::array::from_fn(|code| (intensity(code as f64) as f32).to_bits()));
    code.emitter().table("srgb_intensities", Float, &INTENSITIES[..]).at(code).load()
}

/// The code that is nearest to an intensity, and 0 for NaN.
pub(super) fn encode<'b>(value: Expr<'b>) -> Expr<'b> {
    /// The least intensity that has each code.
    static THRESHOLDS: LazyLock<[u32; 256]> = LazyLock::new(|| {
        std::array::from_fn(|code| {
            let exact = intensity(code as f64 - 0.5);
            let near = exact as f32;
            if f64::from(near) < exact { near.next_up() } else { near }.to_bits()
        })
    });
    let b = value.emitter();
    let thresholds = b.table("srgb_thresholds", Float, &THRESHOLDS[..]);
    let halve = |[code, step]: [Expr<'b>; 2]| {
        [value.ge(thresholds.at(code + step).load()).select(code + step, code), step >> 1]
    };
    b.repeat([b.constant(Uint, 0), b.constant(Uint, 128)], |[_, step]| step.ne(0), halve)[0]
}
