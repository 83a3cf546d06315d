//! The math functions.

use crate::table::Builtin;

/// The entries of the signature table.
pub(crate) const TABLES: &[&[Builtin]] = &[];
