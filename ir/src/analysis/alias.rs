//! Whether two memory accesses may touch the same byte.

use super::{Assumptions, Cfg, Objects};
use crate::{Access, Function, Op, Space, Value};

/// The bytes that an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The address, less any constant term.
    pub base: Value,
    /// The constant term.
    pub offset: i64,
    /// How many bytes.
    pub bytes: u32,
    /// The address space.
    pub space: Space,
    /// The object, if it is known.
    pub object: Option<Value>,
    kind: ObjectKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ObjectKind {
    Unknown,
    /// No other known object overlaps it.
    Distinct,
    /// A parameter may point into it.
    Global,
    /// It may be a global, or what another parameter points to.
    Param,
    /// It may be what another parameter of this class points to.
    Class(u32),
}

/// Finds the [`Location`] of each access of a function.
#[derive(Clone, Debug)]
pub struct Aliasing<'a> {
    objects: Objects,
    classes: Option<&'a [u32]>,
}

impl<'a> Aliasing<'a> {
    /// Analyses a function for which `assumptions` hold.
    pub fn new(function: &Function, cfg: &Cfg, assumptions: &'a Assumptions) -> Self {
        Self { objects: Objects::new(function, cfg), classes: assumptions.alias_classes.as_deref() }
    }

    /// What `access` touches at `address`.
    pub fn locate(&self, function: &Function, access: Access, address: Value) -> Location {
        let (base, offset) = function.split_address(address);
        let object = self.objects.of(address);
        let kind = match object.map(|leaf| function.op(leaf)) {
            None => ObjectKind::Unknown,
            Some(Op::Global(_)) => ObjectKind::Global,
            Some(&Op::Param(index)) => match self.classes.map(|it| it.get(index as usize)) {
                Some(class) => ObjectKind::Class(class.copied().unwrap_or(index)),
                None => ObjectKind::Param,
            },
            Some(_) => ObjectKind::Distinct,
        };
        Location { base, offset, bytes: access.cell.bytes(), space: access.space, object, kind }
    }
}

impl Location {
    /// Whether both are the same bytes, when their bases have the same value.
    pub fn is_same(&self, other: &Self) -> bool {
        (self.base, self.offset, self.bytes) == (other.base, other.offset, other.bytes)
    }

    /// Whether both may hold one byte, when their bases have the same value.
    pub fn may_overlap(&self, other: &Self) -> bool {
        if self.base == other.base {
            let distance = other.offset.wrapping_sub(self.offset);
            return -i64::from(other.bytes) < distance && distance < i64::from(self.bytes);
        }
        self.may_share_object(other)
    }

    /// Whether both may lie in one object, if one of them is written.
    pub fn may_share_object(&self, other: &Self) -> bool {
        use ObjectKind::*;
        let spaces_meet = match (self.space, other.space) {
            (Space::Constant, _) | (_, Space::Constant) => false,
            (Space::Generic, _) | (_, Space::Generic) => true,
            (own, other) => own == other,
        };
        spaces_meet
            && match (self.kind, other.kind) {
                (Unknown, _) | (_, Unknown) | (Param, Param | Global) | (Global, Param) => true,
                (Class(own), Class(other)) => own == other,
                _ => self.object == other.object,
            }
    }
}

impl Function {
    /// An address as a pointer and a constant number of bytes.
    pub fn split_address(&self, address: Value) -> (Value, i64) {
        match *self.op(address) {
            Op::PtrAdd(base, offset) if let Some(bits) = self.as_constant(offset) => {
                (base, bits as i64)
            }
            _ => (address, 0),
        }
    }
}
