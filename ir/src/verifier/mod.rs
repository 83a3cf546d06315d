//! Checks the invariants that later stages rely on.

use crate::{Function, Module};

/// A broken invariant.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Verifies a scalar module.
pub fn verify(module: &Module) -> Result<(), Error> {
    module.functions.values().try_for_each(|function| verify_vectorized(module, function))
}

/// Verifies one function that may have lanes and packet operations.
pub fn verify_vectorized(module: &Module, function: &Function) -> Result<(), Error> {
    let _ = (module, function);
    Err(Error("the verifier is not built yet".into()))
}
