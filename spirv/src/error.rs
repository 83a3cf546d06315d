//! Why a module is refused.

use std::fmt;

/// What is wrong with a module. It prints with the instruction at fault and its offset.
#[derive(Clone, Debug)]
pub struct Error(Box<(Option<Place>, String)>);

/// An instruction, as an error names it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    /// The opcode's name without `Op`.
    pub name: &'static str,
    /// In bytes, from the start of the module.
    pub offset: usize,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self(Box::new((None, message)))
    }

    /// Names the instruction at fault. The first call wins, so the innermost one is named.
    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.0.get_or_insert(place);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Place { name, offset }) = self.0.0 {
            write!(formatter, "Op{name} at offset {offset:#x}: ")?;
        }
        formatter.write_str(&self.0.1)
    }
}

impl std::error::Error for Error {}

/// Returns the formatted message as an error.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::Error::new(format!($($message)+)))
    };
}

/// Refuses unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            $crate::error::refuse!($($message)+);
        }
    };
}
pub(crate) use {refuse, require};
