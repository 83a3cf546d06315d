//! The true values: `f64` for `half` and `float`, and [`Wide`] numbers for `double`.

pub mod extended;
pub mod plain;
mod wide;

pub use wide::Wide;
