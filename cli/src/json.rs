//! The forms that all of the command's JSON shares.

use cranecl_runtime::Spread;
use serde_json::{Value, json};

/// JSON has no number for infinity or NaN, so those are strings.
pub fn number(x: f64) -> Value {
    if x.is_finite() { x.into() } else { x.to_string().into() }
}

pub fn spread(spread: Spread) -> Value {
    json!({ "median": spread.median, "quartiles": [spread.low, spread.high] })
}
