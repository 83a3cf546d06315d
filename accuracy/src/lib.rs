//! Internal to cranecl: references and error measures for the math builtins.
//!
//! A [`Subject`] is one form of a [`Function`] in one [`Format`]. The caller runs it, and a
//! [`Tally`] compares what comes back with a reference of higher precision.
//!
//! Invariant: this crate shares no code, constant or error limit with the compiler that it judges.

mod catalogue;
mod format;
mod inputs;
mod reference;
mod subject;
mod sweep;
mod tally;
#[cfg(test)]
mod tests;

pub use catalogue::{FUNCTIONS, Function};
pub use format::{Column, Format};
pub use subject::{Grade, Subject};
pub use sweep::CHUNKS;
pub use tally::{Case, Tally};

/// The arguments of a call, in as many places as it has parameters.
pub type Arguments = [f64; 3];

/// Runs a subject on a buffer for each parameter, and fills the buffer of results.
pub trait Runner<E>: Fn(&[&[u8]], &mut [u8]) -> Result<(), E> {}

impl<E, F: Fn(&[&[u8]], &mut [u8]) -> Result<(), E>> Runner<E> for F {}
