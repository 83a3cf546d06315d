//! What compiled code names by a number when it reports a fault or calls a service.
//!
//! The stages before lowering fill the tables, and only `run` reads them. None of it is in the frame.

use cranecl_ir::analysis::Shape;
use cranecl_ir::turns::{Pause, Place};
use cranecl_ir::{Fault, FaultKind, Function, Op, Position, Type};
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
    /// What `Service::Event` is told.
    pub events: Vec<Event>,
    /// What `Service::Turn` is told. The place of a barrier starts with the number of its site.
    pub pauses: Vec<Pause<Place>>,
    pub sub_group_size: u8,
    /// The host calls that are events.
    pub event_calls: Vec<cranecl_ir::HostCall>,
    /// Whether the code calls the trampoline.
    pub has_rescues: bool,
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

/// A place where code may stop or ask for help, with what a report needs.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub kind: FaultKind,
    pub position: Position,
    /// The inlined calls that lead there.
    pub callers: Vec<Position>,
    /// In a helper, where the frame holds the number of the site that called it.
    pub called_from: Option<i64>,
    pub bytes: u32,
    pub is_write: bool,
    /// Whether the access has to be aligned to its size.
    pub is_aligned: bool,
    pub index: SiteIndex,
    pub evidence: Evidence,
}

impl Site {
    /// A barrier, call or loop of `function`.
    pub fn at(function: &Function, position: Position) -> Self {
        Self {
            kind: FaultKind::DivergentBarrier,
            position: position.in_source(),
            callers: function.callers(position).take(Fault::MOST_CALLERS).collect(),
            called_from: None,
            bytes: 0,
            is_write: false,
            is_aligned: false,
            index: SiteIndex::None,
            evidence: Evidence { lanes: Operand::Constant(1), ..Evidence::default() },
        }
    }
}

/// What a packet that fails a check leaves in the frame.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    /// A bit for each lane that may have failed.
    pub lanes: Operand,
    /// See [`SiteIndex`].
    pub index: Operand,
    /// The frame offset of the object's record.
    pub record: Operand,
    /// The address as a base, a signed index and its shift. None if `record` and `index` are enough
    /// to find it.
    pub address: Option<(Operand, Operand, u8)>,
    /// For a lookup, the frame offset of its cache: the start of the object that it last found, and
    /// the number of offsets in that at which the access fits.
    pub cache: Option<u32>,
    /// The access, if Rust is to make it. Its operands are `values`.
    pub access: Option<Op>,
    pub values: Vec<Operand>,
    /// The frame offsets for each result's lanes.
    pub results: Vec<i64>,
    /// For an access that goes through a staging area, the frame offset at which each lane's bytes
    /// lie one after another. `values` and `results` are then empty.
    pub staging: Option<i64>,
}

/// An event of the sanitizer's, which a whole packet reports in one call.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    /// A bit for each active lane.
    pub lanes: Operand,
    pub operands: [Operand; 4],
    /// The frame offset for the result's lanes, and their type.
    pub result: Option<(i64, Type)>,
}

/// A value of a packet, as Rust finds it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    Constant(u64),
    /// At a frame offset: lane 0 if it has a stride, and otherwise all lanes.
    Spilled(i64, Type, Shape),
}

impl Default for Operand {
    fn default() -> Self {
        Self::Constant(0)
    }
}

/// What [`Evidence::index`] means.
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
