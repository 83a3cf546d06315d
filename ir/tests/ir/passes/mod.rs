//! Tests of the optimizer and of the analyses under it.

mod generator;
mod random;
