//! The types of OpenCL C, interned so that equal types have equal ids.
//!
//! An enumeration is its underlying integer type, and an array's qualifiers are its elements'.

mod describe;
mod library;
pub mod predeclared;
mod record;

use cranecl_ir::{Cell, Element, ImageAccess, ImageShape, Space};
use cranecl_stdlib::ElementFacts;
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::program::FunctionId;

pub use describe::space_name;
pub use record::{Field, Member, Record, RecordId};

/// No type is larger, so that sums and products of sizes and offsets cannot overflow.
pub const MAX_TYPE_BYTES: u64 = 1 << 46;

/// No type nests deeper, so that code may recurse over types.
pub const MAX_TYPE_DEPTH: u16 = 128;

/// A type without its qualifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);
entity_impl!(TypeId);

/// A type with its qualifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Qualified {
    pub id: TypeId,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// Always known for an object and for what a pointer points to.
    pub space: Option<Space>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The type of what has already been reported. It converts to and from anything.
    Error,
    Void,
    Bool,
    Scalar(Element),
    /// An integer of 128 bits, which is two words.
    Wide {
        is_signed: bool,
    },
    Vector(Element, u8),
    Pointer(Qualified),
    Array(TypeId, Option<u64>),
    Record(RecordId),
    Image(ImageShape, ImageAccess),
    Sampler,
    Event,
    Atomic(Element),
    AtomicFlag,
    /// With the type of its packets.
    Pipe(TypeId, ImageAccess),
    Handle(Handle),
    /// The type of a value also names its literal, so every call is known when compiling and the
    /// value needs no bits.
    Block(SignatureId, Option<FunctionId>),
}

/// A 64-bit value that a kernel can only pass on and compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handle {
    Queue,
    Event,
    Reservation,
}

/// What a block takes and gives.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<TypeId>,
    pub result: TypeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignatureId(u32);
entity_impl!(SignatureId);

/// The types of one translation unit.
pub struct Types {
    types: PrimaryMap<TypeId, TypeData>,
    ids: FxHashMap<Kind, TypeId>,
    pub records: PrimaryMap<RecordId, Record>,
    pub signatures: PrimaryMap<SignatureId, Signature>,
    signature_ids: FxHashMap<Signature, SignatureId>,
}

struct TypeData {
    kind: Kind,
    /// Zero for an incomplete type.
    size: u64,
    align: u32,
    depth: u16,
}

/// In order of rank, which is also the order of their ids.
pub const ELEMENTS: [Element; 11] = {
    use Element::*;
    [Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong, Half, Float, Double]
};

impl TypeId {
    pub const ERROR: Self = Self(ELEMENTS.len() as u32);
    pub const VOID: Self = Self(Self::ERROR.0 + 1);
    pub const BOOL: Self = Self(Self::ERROR.0 + 2);
    pub const CHAR: Self = Self::scalar(Element::Char);
    pub const INT: Self = Self::scalar(Element::Int);
    pub const UINT: Self = Self::scalar(Element::Uint);
    pub const LONG: Self = Self::scalar(Element::Long);
    pub const ULONG: Self = Self::scalar(Element::Ulong);
    pub const FLOAT: Self = Self::scalar(Element::Float);
    pub const DOUBLE: Self = Self::scalar(Element::Double);

    pub const fn scalar(element: Element) -> Self {
        Self(element as u32)
    }

    pub const fn wide(is_signed: bool) -> Self {
        Self(Self::BOOL.0 + 1 + is_signed as u32)
    }

    /// This type as that of an object in `space`.
    pub fn within(self, space: Space) -> Qualified {
        Qualified { space: Some(space), ..self.into() }
    }
}

impl From<TypeId> for Qualified {
    fn from(id: TypeId) -> Self {
        Self { id, is_const: false, is_volatile: false, is_restrict: false, space: None }
    }
}

impl Qualified {
    /// Another type with these qualifiers.
    pub fn with_id(self, id: TypeId) -> Self {
        Self { id, ..self }
    }

    /// Where an object of this type lies.
    pub fn space(self) -> Space {
        self.space.unwrap_or(Space::Private)
    }

    pub fn is_read_only(self) -> bool {
        self.is_const || self.space == Some(Space::Constant)
    }
}

impl Types {
    pub fn new() -> Self {
        const TYPICAL_COUNT: usize = 48;
        let mut types = Self {
            types: PrimaryMap::with_capacity(TYPICAL_COUNT),
            ids: FxHashMap::with_capacity_and_hasher(TYPICAL_COUNT, Default::default()),
            records: PrimaryMap::new(),
            signatures: PrimaryMap::new(),
            signature_ids: FxHashMap::default(),
        };
        let scalars = ELEMENTS.into_iter().map(Kind::Scalar);
        let wides = [false, true].map(|is_signed| Kind::Wide { is_signed });
        for kind in scalars.chain([Kind::Error, Kind::Void, Kind::Bool]).chain(wides) {
            types.intern(kind);
        }
        types
    }

    /// The id of `kind`. An array's element is complete, and its size within the limit.
    pub fn intern(&mut self, kind: Kind) -> TypeId {
        if let Some(&id) = self.ids.get(&kind) {
            return id;
        }
        let flat = |size: u32| (u64::from(size), size, 0);
        let (size, align, depth) = match kind {
            Kind::Void | Kind::Record(_) => (0, 1, 0),
            Kind::Error | Kind::Bool => flat(1),
            Kind::Wide { .. } => flat(16),
            Kind::Scalar(element) | Kind::Atomic(element) => flat(element.cell().bytes()),
            Kind::Vector(element, count) => {
                flat(element.cell().bytes() * u32::from(count).next_power_of_two())
            }
            Kind::Pointer(pointee) => (8, 8, self.depth(pointee.id) + 1),
            Kind::Array(element, length) => {
                let size = self.size(element) * length.unwrap_or(0);
                (size, self.align(element), self.depth(element) + 1)
            }
            Kind::Image(..) | Kind::Event | Kind::Handle(_) | Kind::Block(..) => flat(8),
            Kind::Pipe(packet, _) => (8, 8, self.depth(packet) + 1),
            Kind::Sampler | Kind::AtomicFlag => flat(4),
        };
        let id = self.types.push(TypeData { kind, size, align, depth });
        self.ids.insert(kind, id);
        id
    }

    /// A vector, or a scalar if `count` is 1.
    pub fn vector(&mut self, element: Element, count: u8) -> TypeId {
        if count == 1 { TypeId::scalar(element) } else { self.intern(Kind::Vector(element, count)) }
    }

    pub fn pointer(&mut self, pointee: Qualified) -> TypeId {
        self.intern(Kind::Pointer(pointee))
    }

    /// The type of the blocks with this signature, or of the one that `literal` made.
    pub fn block(&mut self, signature: Signature, literal: Option<FunctionId>) -> TypeId {
        let entry = self.signature_ids.entry(signature);
        let id = *entry.or_insert_with_key(|signature| self.signatures.push(signature.clone()));
        self.intern(Kind::Block(id, literal))
    }

    /// The function that a value of this type calls, if it is a block.
    pub fn literal(&self, id: TypeId) -> Option<FunctionId> {
        match self.kind(id) {
            Kind::Block(_, literal) => literal,
            _ => None,
        }
    }

    /// Whether this is an image, a pipe or a block, which never lie in memory.
    pub fn is_unstorable(&self, id: TypeId) -> bool {
        matches!(self.kind(id), Kind::Image(..) | Kind::Pipe(..) | Kind::Block(..))
    }

    pub fn kind(&self, id: TypeId) -> Kind {
        self.types[id].kind
    }

    pub fn size(&self, id: TypeId) -> u64 {
        self.types[id].size
    }

    pub fn align(&self, id: TypeId) -> u32 {
        self.types[id].align
    }

    pub fn depth(&self, id: TypeId) -> u16 {
        self.types[id].depth
    }

    pub fn is_complete(&self, id: TypeId) -> bool {
        match self.kind(id) {
            Kind::Void | Kind::Array(_, None) => false,
            Kind::Record(record) => self.records[record].is_complete,
            _ => true,
        }
    }

    /// The element and component count of an arithmetic scalar or a vector. `bool` has none.
    pub fn shape(&self, id: TypeId) -> Option<(Element, u8)> {
        match self.kind(id) {
            Kind::Scalar(element) => Some((element, 1)),
            Kind::Vector(element, count) => Some((element, count)),
            _ => None,
        }
    }

    pub fn pointee(&self, id: TypeId) -> Option<Qualified> {
        match self.kind(id) {
            Kind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// How far a pointer to `pointee` moves in one step. As in GNU C, `void` counts as a byte.
    pub fn stride(&self, pointee: TypeId) -> u64 {
        if pointee == TypeId::VOID { 1 } else { self.size(pointee) }
    }

    pub fn is_wide(&self, id: TypeId) -> bool {
        id == TypeId::wide(false) || id == TypeId::wide(true)
    }

    /// Whether this is `bool` or an integer scalar.
    pub fn is_integer(&self, id: TypeId) -> bool {
        id == TypeId::BOOL
            || self.is_wide(id)
            || matches!(self.kind(id), Kind::Scalar(element) if !element.is_floating())
    }

    /// Whether this is `bool`, an integer scalar or a floating-point scalar.
    pub fn is_arithmetic(&self, id: TypeId) -> bool {
        matches!(self.kind(id), Kind::Bool | Kind::Scalar(_) | Kind::Wide { .. })
    }

    /// Whether this can be a condition.
    pub fn is_scalar(&self, id: TypeId) -> bool {
        self.is_arithmetic(id) || self.pointee(id).is_some()
    }

    pub fn is_vector(&self, id: TypeId) -> bool {
        matches!(self.kind(id), Kind::Vector(..))
    }

    pub fn is_aggregate(&self, id: TypeId) -> bool {
        matches!(self.kind(id), Kind::Array(..) | Kind::Record(_))
    }

    /// What is left of `id` without its array dimensions.
    pub fn innermost(&self, mut id: TypeId) -> TypeId {
        while let Kind::Array(element, _) = self.kind(id) {
            id = element;
        }
        id
    }

    pub fn holds_pointer(&self, id: TypeId) -> bool {
        match self.kind(self.innermost(id)) {
            Kind::Record(record) => self.records[record].holds_pointer,
            kind => matches!(kind, Kind::Pointer(_)),
        }
    }

    /// The cell and the number of components of a value that can be stored and is no aggregate.
    pub fn cells(&self, id: TypeId) -> Option<(Cell, u8)> {
        Some(match self.kind(id) {
            Kind::Bool => (Cell::U8, 1),
            Kind::Scalar(element) | Kind::Atomic(element) => (element.cell(), 1),
            Kind::Vector(element, count) => (element.cell(), count),
            Kind::Pointer(_) => (Cell::Ptr, 1),
            Kind::Wide { .. } => (Cell::I64, 2),
            Kind::Sampler | Kind::AtomicFlag => (Cell::I32, 1),
            Kind::Event | Kind::Handle(_) => (Cell::I64, 1),
            _ => return None,
        })
    }
}

/// The type of arithmetic between two scalars, before any promotion: the one of greater rank.
pub fn common(a: Element, b: Element) -> Element {
    if a as u8 >= b as u8 { a } else { b }
}

/// The type after the integer promotions.
pub fn promoted(element: Element) -> Element {
    common(element, Element::Int)
}
