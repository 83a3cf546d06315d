//! Operations that code generation adds: those that cross SIMD lanes, and launch plumbing.
//!
//! They never occur in the front end's output or in IR text that is read back, and passes treat
//! them by their [`Effect`] alone.

use crate::Effect;

/// An operation on a packet of work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PacketOp {
    /// Whether a mask is true in some lane.
    Any,
}

impl PacketOp {
    /// What this does besides giving a value.
    pub fn effect(self) -> Effect {
        Effect::Pure
    }
}
