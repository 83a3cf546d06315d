//! The warnings of `-Wall` that need more than one expression to be found.
//!
//! A false alarm costs more than a missed one, since users turn warnings into errors.

mod barriers;
mod flow;

pub use barriers::find_divergent_barriers;
pub use flow::follow_paths;
