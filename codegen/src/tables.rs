//! What compiled code names by a number when it reports a fault or calls a service.
//!
//! The stages before lowering fill the tables, and only `run` reads them. None of it is in the frame.

use cranecl_ir::turns::{Pause, Place};
use cranecl_ir::{FaultKind, Op, Position, Type};
use rustc_hash::FxHashMap;

use crate::frame::Owner;

/// The fault tables of one variant, and the requests that it makes of services.
#[derive(Default)]
pub(crate) struct Tables {
    pub descriptions: FxHashMap<Owner, Description>,
    /// The objects other than private ones that a pointer of unknown origin may reach.
    pub reachable: Vec<Owner>,
    pub private: Vec<PrivateCopies>,
    pub sites: Vec<Site>,
    /// The operations that `Service::Arithmetic` is asked for.
    pub software: Vec<(Op, Type)>,
    /// What `Service::Turn` is told. The place of a barrier starts with the number of its site.
    pub pauses: Vec<Pause<Place>>,
    pub sub_group_size: u8,
}

impl Tables {
    /// Registers a check, and gives its number.
    pub fn site(&mut self, site: Site) -> u32 {
        self.sites.push(site);
        self.sites.len() as u32 - 1
    }
}

/// What is known about an [`Owner`] at compile time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Description {
    pub name: String,
    /// Unused for an argument, whose launch knows.
    pub size: u64,
    pub writable: bool,
}

/// The copies of a private object that a pointer of unknown origin may reach.
#[derive(Clone, Debug)]
pub(crate) struct PrivateCopies {
    /// Whether `offset` is within each packet's context, not from the frame pointer.
    pub in_context: bool,
    pub offset: i64,
    pub size: u64,
    pub stride: u64,
    pub count: u64,
}

/// A check, with what its report needs.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub kind: FaultKind,
    pub position: Position,
    pub bytes: u32,
    pub is_write: bool,
    pub index: SiteIndex,
}

/// What a failed check leaves at [`FAULT_INDICES`](crate::frame::FAULT_INDICES).
#[derive(Clone, Copy, Debug)]
pub(crate) enum SiteIndex {
    None,
    Address,
    Offset,
    /// An `I32` that gives the offset as `(index << shift) + remainder`.
    Element {
        shift: u8,
        remainder: i64,
        signed: bool,
    },
}
