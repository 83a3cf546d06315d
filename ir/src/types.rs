//! The types of values and of memory accesses.
//!
//! Registers hold 32 or 64 bits, as in WebAssembly. A `char` or `short` is an `I32` kept sign- or
//! zero-extended, and a `half` is an `I32` with its bits in the low half. So every SIMD lane has
//! one of two sizes.

/// The type of an SSA value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The type of an instruction that gives no value.
    Void,
    /// A truth value. It cannot be stored.
    Bool,
    /// A 32-bit integer; operations give it a sign.
    I32,
    /// A 64-bit integer; operations give it a sign.
    I64,
    /// An IEEE 754 binary32 number.
    F32,
    /// An IEEE 754 binary64 number.
    F64,
    /// A 64-bit address, kept apart from integers so that an access can be traced to its object.
    Ptr,
}

impl Type {
    /// The number of bits that a value holds.
    pub fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    /// The pattern with each of the type's bits set. Constants never have others.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    /// Reads `bits` as a two's complement number of this type.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits().max(1);
        ((bits << unused) as i64) >> unused
    }

    /// Whether this is `I32` or `I64`.
    pub fn is_int(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// Whether this is `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The integer type of the same size.
    pub fn as_int(self) -> Self {
        if self.bits() == 64 { Self::I64 } else { Self::I32 }
    }
}

/// An OpenCL address space. All of them are host addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Memory of one work-item.
    Private,
    /// Memory of one work-group.
    Local,
    /// Memory of the whole launch.
    Global,
    /// Memory that no kernel changes during a launch.
    Constant,
    /// Private, local or global memory.
    Generic,
}

/// What one load or store moves. Narrow cells are extended to, and cut from, an `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the definitions")]
pub enum Cell {
    U8,
    S8,
    U16,
    S16,
    I32,
    I64,
    F32,
    F64,
    Ptr,
}

impl Cell {
    /// The cell that holds all of a value of `ty`; a byte for `Bool` and `Void`.
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::Void | Type::Bool => Self::U8,
            Type::I32 => Self::I32,
            Type::I64 => Self::I64,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
            Type::Ptr => Self::Ptr,
        }
    }

    /// The size in memory.
    pub fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::S8 => 1,
            Self::U16 | Self::S16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Ptr => 8,
        }
    }

    /// The type of the value that is loaded or stored.
    pub fn ty(self) -> Type {
        match self {
            Self::U8 | Self::S8 | Self::U16 | Self::S16 | Self::I32 => Type::I32,
            Self::I64 => Type::I64,
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
            Self::Ptr => Type::Ptr,
        }
    }
}

/// The manner of a memory access. No alignment is assumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// What is moved.
    pub cell: Cell,
    /// Where the source program says that the address points.
    pub space: Space,
    /// Whether another work-item may be watching, so the access is never merged, moved or dropped.
    pub volatile: bool,
}

impl Access {
    /// An access that is not volatile.
    pub fn new(cell: Cell, space: Space) -> Self {
        Self { cell, space, volatile: false }
    }
}
