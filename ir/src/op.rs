//! The instruction set. [`crate::eval`] defines the arithmetic.

use crate::{
    Access, Block, FunctionId, Global, HostCall, PacketOp, Slot, Space, SubGroupOp, Value,
};

/// An operation with its operands. Each defines one [`Value`], which may be `Void`.
///
/// The first five are *leaves*: they lie in no block, exist once per function, and can be used
/// anywhere in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// A bit pattern, with zeros above the type's bits.
    Const(u64),
    /// A parameter of the function.
    Param(u32),
    /// The address of a private object.
    Slot(Slot),
    /// The address of a program-scope or `local` object.
    Global(Global),
    /// A fact about the work-item or the launch, as an `I64`.
    Query(Query),
    /// Arithmetic on one value, giving the same type.
    Unary(UnaryOp, Value),
    /// Arithmetic on two values of one type, giving that type.
    Binary(BinaryOp, Value, Value),
    /// A comparison of two values of one type, giving a `Bool`.
    Compare(Condition, Value, Value),
    /// A change to the instruction's own type.
    Convert(ConvertOp, Value),
    /// `a * b + c`, rounded once.
    Fma(Value, Value, Value),
    /// The second operand if the first is true, else the third.
    Select(Value, Value, Value),
    /// A pointer moved by an `I64` count of bytes. The result belongs to the same object.
    PtrAdd(Value, Value),
    /// The value that came with the edge taken. Phis lead their block and list each predecessor once.
    Phi(Vec<(Block, Value)>),
    /// Reads from an address.
    Load(Access, Value),
    /// Writes the second operand to the address in the first.
    Store(Access, Value, Value),
    /// Combines the second operand into the address in the first, and gives the old contents.
    /// The cell is `I32` or `I64`, and the order is sequentially consistent.
    Atomic(AtomicOp, Access, Value, Value),
    /// Address, expected value, replacement. Gives the old contents. The cell may also be `U16`,
    /// and then only the low half of each value counts.
    CompareExchange(Access, Value, Value, Value),
    /// Orders this work-item's accesses as other threads see them.
    Fence,
    /// Waits for every work-item of the group, and orders their accesses.
    Barrier,
    /// An operation of the work-items of a sub-group that reach it together.
    SubGroup(SubGroupOp, Vec<Value>),
    /// Calls a function. The call is `Void`; [`Op::Result`] names what it returns.
    Call(FunctionId, Vec<Value>),
    /// One of the results of a call, later in the call's own block.
    Result(Value, u32),
    /// Calls the [`Host`](crate::Host), once for each work-item.
    Host(HostCall, Vec<Value>),
    /// An operation that only code generation introduces.
    #[doc(hidden)]
    Packet(PacketOp, Vec<Value>),
}

/// What an instruction does besides giving a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing, and it cannot fail: it may be merged, dropped, or run where it was not before.
    Pure,
    /// Nothing, but it has to stay where it is. It may be dropped.
    Pinned,
    /// It reads memory. It may be dropped, but never run where it was not before.
    Reads,
    /// It may write memory, stop the launch or be seen from outside.
    Writes,
}

/// A fact about the running work-item. Dimensions are 0 to 2; an unused one has size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the OpenCL builtin of that name")]
#[non_exhaustive]
pub enum Query {
    GlobalId(u8),
    LocalId(u8),
    GroupId(u8),
    GlobalSize(u8),
    LocalSize(u8),
    EnqueuedLocalSize(u8),
    NumGroups(u8),
    GlobalOffset(u8),
    WorkDim,
    SubGroupId,
    SubGroupLocalId,
    MaxSubGroupSize,
    /// One of five rising addresses that tell the address spaces apart. From each to the next,
    /// memory is private, local, private and local. What lies outside them all is neither.
    SpaceBound(u8),
}

/// An operation on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UnaryOp {
    /// Inverts an integer or a `Bool`.
    Not,
    /// Counts leading zeros; all of the bits for zero.
    Clz,
    /// Counts trailing zeros; all of the bits for zero.
    Ctz,
    /// Counts set bits.
    Popcount,
    /// Sign-extends the low 8 bits of an `I32`.
    Extend8,
    /// Sign-extends the low 16 bits of an `I32`.
    Extend16,
    /// Flips a float's sign bit.
    FNeg,
    /// Clears a float's sign bit.
    FAbs,
    /// The correctly rounded square root.
    Sqrt,
    /// Rounds down to a whole number.
    Floor,
    /// Rounds up to a whole number.
    Ceil,
    /// Rounds toward zero.
    Trunc,
    /// Rounds to the nearest whole number, ties to even.
    RoundEven,
    /// `1 / x` of an `F32`. Despite the name it is correctly rounded, since a processor's estimate
    /// differs between register sizes.
    ReciprocalEstimate,
    /// `1 / sqrt(x)` of an `F32`, with both steps correctly rounded.
    RsqrtEstimate,
    /// Any value, unchanged. It stands for a variable that has not been set.
    Unset,
}

/// An operation on two values of one type. Integers wrap, and shift counts are taken modulo the size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the plain ones need no words")]
#[non_exhaustive]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the signed product.
    SMulHigh,
    /// The upper half of the unsigned product.
    UMulHigh,
    /// Division by zero divides by one instead, and so does the least integer by -1.
    SDiv,
    /// Division by zero divides by one instead.
    UDiv,
    /// The remainder of [`Self::SDiv`].
    SRem,
    /// The remainder of [`Self::UDiv`].
    URem,
    /// Also on `Bool`.
    And,
    /// Also on `Bool`.
    Or,
    /// Also on `Bool`.
    Xor,
    Shl,
    UShr,
    SShr,
    RotateLeft,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `a < b ? a : b`, so `b` when either is NaN or both are zero.
    FMin,
    /// `a > b ? a : b`, so `b` when either is NaN or both are zero.
    FMax,
}

/// A comparison. The first four also take pointers. For "greater", swap the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the plain ones need no words")]
pub enum Condition {
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    FEq,
    /// The only comparison that is true when an operand is NaN.
    FNe,
    FLt,
    FLe,
}

/// A change of type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvertOp {
    /// `I32` to `I64`, or `Bool` to an integer that is 0 or -1.
    SignExtend,
    /// `I32` to `I64`, or `Bool` to an integer that is 0 or 1.
    ZeroExtend,
    /// `I64` to `I32`.
    Truncate,
    /// The same bits: between an integer and the float of its size, or `I64` and `Ptr`.
    Bitcast,
    /// A signed integer to the nearest float.
    SignedToFloat,
    /// An unsigned integer to the nearest float.
    UnsignedToFloat,
    /// A float, rounded toward zero, to a signed integer; the least integer for NaN or out of range.
    FloatToSigned,
    /// Between `F32` and `F64`, to the nearest.
    FloatResize,
    /// The half in the low bits of an `I32` to `F32`.
    HalfToFloat,
    /// `F32` to the nearest half, zero-extended in an `I32`.
    FloatToHalf,
}

/// How an atomic instruction combines its operand with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the definitions")]
#[non_exhaustive]
pub enum AtomicOp {
    Exchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    /// On a float cell. Only code generation introduces it.
    #[doc(hidden)]
    FAdd,
}

/// Runs `$visit` on each operand, by shared or mutable reference as `$op` is borrowed.
macro_rules! visit_operands {
    ($op:expr, $visit:expr) => {
        match $op {
            Op::Const(_)
            | Op::Param(_)
            | Op::Slot(_)
            | Op::Global(_)
            | Op::Query(_)
            | Op::Fence
            | Op::Barrier => {}
            Op::Unary(_, a) | Op::Convert(_, a) | Op::Load(_, a) | Op::Result(a, _) => $visit(a),
            Op::Binary(_, a, b)
            | Op::Compare(_, a, b)
            | Op::PtrAdd(a, b)
            | Op::Store(_, a, b)
            | Op::Atomic(_, _, a, b) => {
                $visit(a);
                $visit(b);
            }
            Op::Fma(a, b, c) | Op::Select(a, b, c) | Op::CompareExchange(_, a, b, c) => {
                $visit(a);
                $visit(b);
                $visit(c);
            }
            Op::Phi(incoming) => {
                for (_, value) in incoming {
                    $visit(value);
                }
            }
            Op::Call(_, operands)
            | Op::Host(_, operands)
            | Op::SubGroup(_, operands)
            | Op::Packet(_, operands) => {
                for value in operands {
                    $visit(value);
                }
            }
        }
    };
}

impl Op {
    /// Whether this lies in no block.
    pub fn is_leaf(&self) -> bool {
        matches!(
            self,
            Self::Const(_) | Self::Param(_) | Self::Slot(_) | Self::Global(_) | Self::Query(_)
        )
    }

    /// Whether this is an operation of a sub-group, or a query about one.
    pub fn involves_sub_group(&self) -> bool {
        matches!(
            self,
            Self::SubGroup(..)
                | Self::Query(Query::SubGroupId | Query::SubGroupLocalId | Query::MaxSubGroupSize)
        )
    }

    /// Whether this reads memory that another work-item may be changing.
    pub fn watches_memory(&self) -> bool {
        match self {
            Self::Load(access, _) => access.volatile && access.space != Space::Private,
            _ => matches!(self, Self::Atomic(..) | Self::CompareExchange(..)),
        }
    }

    /// What this does besides giving a value.
    pub fn effect(&self) -> Effect {
        match self {
            Self::Phi(_) | Self::Result(..) => Effect::Pinned,
            Self::Load(access, _) if !access.volatile => Effect::Reads,
            Self::Load(..)
            | Self::Store(..)
            | Self::Atomic(..)
            | Self::CompareExchange(..)
            | Self::Fence
            | Self::Barrier
            | Self::Call(..)
            | Self::Host(..) => Effect::Writes,
            Self::SubGroup(op, _) => op.effect(),
            Self::Packet(op, _) => op.effect(),
            _ => Effect::Pure,
        }
    }

    /// The manner and the address of the one memory access that this makes.
    pub fn access(&self) -> Option<(Access, Value)> {
        match *self {
            Self::Load(access, address)
            | Self::Store(access, address, _)
            | Self::Atomic(_, access, address, _)
            | Self::CompareExchange(access, address, ..) => Some((access, address)),
            _ => None,
        }
    }

    /// Visits the operands in order.
    #[inline(always)]
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        visit_operands!(self, |value: &Value| visit(*value));
    }

    /// Replaces each operand with what `map` makes of it.
    #[inline(always)]
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        visit_operands!(self, |value: &mut Value| *value = map(*value));
    }
}
