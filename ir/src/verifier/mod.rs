//! Checks the invariants that later stages rely on.
//!
//! A module that passes can be indexed freely: every id that counts exists, every operand has the
//! type that its instruction needs and is defined before its use, and no call leads back to its
//! caller. The verifier trusts nothing, as IR may come from a file or from a user's pass.

mod body;
mod declarations;
mod typing;

pub(crate) use declarations::reachable_operations;
pub(crate) use typing::operand_type;

use crate::{Block, Function, FunctionId, Global, Module, Value};

/// The size of the largest private, local or program-scope object.
pub const MAX_OBJECT_SIZE: u64 = 1 << 40;

/// The strictest alignment of an object.
pub const MAX_ALIGN: u32 = 4096;

/// A broken invariant. Values and blocks are named by their stored numbers.
#[derive(Clone, Debug, thiserror::Error)]
#[error("invalid IR in {location}: {message}")]
pub struct Error {
    pub(crate) place: Place,
    pub(crate) message: String,
    location: String,
}

impl Error {
    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The function at fault, and the part of it.
    pub fn part(&self) -> Option<(FunctionId, Part)> {
        match self.place {
            Place::Function(function, part) => Some((function, part)),
            _ => None,
        }
    }
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Global(Global),
    Kernel(usize),
    Function(FunctionId, Part),
}

/// A part of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Part {
    Signature,
    Slot(crate::Slot),
    Instruction(Value),
    Terminator(Block),
}

/// Verifies a scalar module.
pub fn verify(module: &Module) -> Result<(), Error> {
    declarations::verify(module)?;
    for (id, function) in &module.functions {
        body::verify(module, function, body::Form::Scalar)
            .map_err(|(part, message)| function_error(id, function, part, message))?;
    }
    declarations::verify_calls(module)
}

/// Verifies one function that may have lanes and packet operations. It need not be the module's.
pub fn verify_vectorized(module: &Module, function: &Function) -> Result<(), Error> {
    body::verify(module, function, body::Form::Vectorized).map_err(|(part, message)| {
        function_error(module.functions.next_key(), function, part, message)
    })
}

fn function_error(id: FunctionId, function: &Function, part: Part, message: String) -> Error {
    let detail = match part {
        Part::Signature => String::new(),
        Part::Slot(slot) => format!(", {slot}"),
        Part::Instruction(value) => match function.values.get(value) {
            Some(data) => format!(", %{} ({:?} = {:?})", value.as_u32(), data.ty, data.op),
            None => String::new(),
        },
        Part::Terminator(block) => format!(", the end of {block}"),
    };
    let location = format!("function `{}`{detail}", function.name);
    Error { place: Place::Function(id, part), message, location }
}

/// What is wrong with something, in words.
type Verdict = Result<(), String>;

/// Returns the formatted message as an error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
use require;

fn verify_extent(size: u64, align: u32) -> Verdict {
    require!(size <= MAX_OBJECT_SIZE, "the size {size} is above the limit of {MAX_OBJECT_SIZE}");
    require!(
        align.is_power_of_two() && align <= MAX_ALIGN,
        "the alignment {align} is not a power of two from 1 to {MAX_ALIGN}"
    );
    Ok(())
}
