//! Operations that code generation adds: those that cross SIMD lanes, and launch plumbing.
//!
//! They never occur in the front end's output or in IR text that is read back, and the
//! optimizer's passes treat them by their [`Effect`].

use crate::{Cell, Effect, Op, Value};

/// An operation that only code generation knows. Brackets list the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PacketOp {
    /// The address of the thread's frame.
    Frame,
    /// The word at this offset in the frame, which stays the same while compiled code runs.
    FrameWord(u32),
    /// `[base, index]`: `base + (index << shift)`, for an `I32` index that is far from wrapping.
    Element {
        /// The base-2 logarithm of the element size.
        shift: u8,
    },
    /// `[slot, index]`: an element of a private array whose copies lie element by element.
    Interleaved {
        /// The base-2 logarithm of the element size.
        shift: u8,
    },
    /// `[value]`: sign-extends an `I32` that is far from wrapping, so a stride survives.
    Widen,
    /// `[address, tested, limit, index, object]`: a bounds check, which gives the address for the one
    /// access that follows. That is out of bounds unless `tested < limit`, unsigned. `index` and
    /// `object` say where it then leads. The number is the site's.
    Bounds(u32),
    /// `[address, is_aligned]`: the same, for an access that may be in any object of the launch.
    Lookup(u32),
    /// `[address]`: reads four adjacent `I32`s, which `Op::Result` names.
    LoadQuad,
    /// `[address, a, b, c, d]`: writes four adjacent `I32`s.
    StoreQuad,
    /// `[address]`: reads three adjacent cells of up to 4 bytes, which `Op::Result` names.
    LoadTriple(Cell),
    /// `[address, a, b, c]`: writes them.
    StoreTriple(Cell),
    /// `[address]`: reads so many adjacent cells into the lanes of one work-item's value. A value
    /// that has just one lane then stands for all of them, as does whatever is computed from it.
    LoadRun(Cell, u8),
    /// `[address, value]`: writes them.
    StoreRun(Cell, u8),
    /// `[values...]`: a value that stands for them all, like one that `LoadRun` gives.
    Components,
    /// `[values...]`: a value with one lane for each.
    Build,
    /// `[value]`: what this lane holds.
    Lane(u8),
    /// `[value]`: keeps a value for later regions, under this number.
    Save(u32),
    /// The value last saved under this number.
    Restore(u32),
    /// Lets the other work-items of the group run first, without waiting for them.
    Yield,
    /// `[count, arguments...]`: runs up to `count` iterations of a loop in packets, with the loop body
    /// of this number. `Op::Result` names the iterations that it ran, the size of the packet that
    /// [`Self::Bail`] gave up if there was one, and then the accumulators.
    Strip(u32),
    /// `[condition]`: in such a body, gives the packet up if this is true in some lane.
    Bail,

    /// Each lane's number, times this.
    Steps(i64),
    /// `[value]`: the one-lane value in every lane.
    Splat,
    /// `[a, b, c]`: `±(a * b) ± c`, rounded once.
    Fused {
        /// Whether the product is subtracted.
        negates_product: bool,
        /// Whether `c` is subtracted.
        negates_addend: bool,
    },
    /// `[a, b, c]`: for each bit, the bit of this table at `4a + 2b + c`.
    Logic(u8),
    /// `[value]`: in each lane, the lane that four bits of this name. The value may have more or
    /// fewer lanes than the result. Each further 16 lanes do the same among themselves.
    Pick(u64),
    /// `[values...]`: lane 0 of each, then lane 1 of each, and so on, after skipping so many.
    Interleave(u16),
    /// `[a, b]`: an operation on the parts, of so many bits, of each `I32`.
    Narrow(NarrowOp, u8),
    /// `[sums, terms]`: adds each lane of `terms`, which may have fewer, to some lane of `sums`.
    Accumulate,
    /// `[value]`: its lanes from the last to the first.
    Reverse,
    /// `[value, indices]`: for each 32-bit word of `indices`, the word of `value` that it names.
    /// Only for 256-bit registers.
    Permute,
    /// `[mask]`: whether some lane is true.
    Any,
    /// `[mask]`: whether every lane is true.
    All,
    /// `[mask]`: an `I64` with one bit for each of this many lanes.
    MaskBits(u8),
    /// `[base, index?]`: reads in every lane.
    Load(Unit, Spread),
    /// `[base, index?, values...]`: writes in every lane, in order.
    Store(Unit, Spread),
    /// `[base, mask]`: reads adjacent cells of 4 or 8 bytes in the true lanes only.
    MaskedLoad,
    /// `[base, mask, value]`: writes adjacent cells of 4 or 8 bytes in the true lanes only.
    MaskedStore,
    /// `[address]`: starts fetching a cache line. Any address will do.
    Prefetch,
    /// `[function, a, b]`: calls a function of the frame and two `I64`s, which gives an `I64`.
    Invoke,
    /// `[function]`: calls a function of the frame that gives nothing and preserves every register.
    InvokeCold,
}

/// An operation on 8-bit or 16-bit numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it")]
pub enum NarrowOp {
    Add,
    Sub,
    Mul,
    MulHigh {
        is_signed: bool,
    },
    AddSaturated {
        is_signed: bool,
    },
    SubSaturated {
        is_signed: bool,
    },
    /// Half the unsigned sum, rounded up.
    Average,
    /// For each eight unsigned bytes, the sum of their absolute differences, in 64 bits.
    SumOfDistances,
    /// For each two signed shorts, the sum of their products, in 32 bits.
    DotProduct,
    Min {
        is_signed: bool,
    },
    Max {
        is_signed: bool,
    },
    /// The count of a shift is a constant, which may exceed the bits.
    ShiftLeft,
    ShiftRight {
        is_signed: bool,
    },
}

/// What each lane of a packet access moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// One cell.
    Cell(Cell),
    /// Two adjacent bytes, each in one half of an `I32`. The lanes are adjacent too.
    Pair(Cell),
    /// Four adjacent `I32`s. `Op::Result` names those that are read.
    Quad,
    /// Three adjacent cells. A packet moves them whole only if its lanes are adjacent too.
    Triple(Cell),
    /// So many adjacent cells, which are the lanes of one value.
    Run(Cell, u8),
}

/// Where the lanes of a packet access lie, from its one-lane base address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spread {
    /// This many bytes apart.
    Strided(i32),
    /// At a signed index each, shifted left by this much.
    Indexed(u8),
}

/// One memory access of scalar IR, which may cover several adjacent cells.
#[derive(Clone, Copy)]
pub struct Touch {
    /// Where.
    pub address: Value,
    /// What is moved.
    pub unit: Unit,
    /// Whether it may write.
    pub writes: bool,
}

impl Touch {
    /// The access that `op` makes, if it makes one.
    pub fn of(op: &Op) -> Option<Self> {
        let (address, unit) = match op {
            Op::Packet(PacketOp::LoadQuad | PacketOp::StoreQuad, operands) => {
                (operands[0], Unit::Quad)
            }
            &Op::Packet(
                PacketOp::LoadRun(cell, count) | PacketOp::StoreRun(cell, count),
                ref operands,
            ) => (operands[0], Unit::Run(cell, count)),
            &Op::Packet(PacketOp::LoadTriple(cell) | PacketOp::StoreTriple(cell), ref operands) => {
                (operands[0], Unit::Triple(cell))
            }
            _ => op.access().map(|(access, address)| (address, Unit::Cell(access.cell)))?,
        };
        let writes = !matches!(
            op,
            Op::Load(..)
                | Op::Packet(
                    PacketOp::LoadQuad | PacketOp::LoadTriple(_) | PacketOp::LoadRun(..),
                    _
                )
        );
        Some(Self { address, unit, writes })
    }
}

impl PacketOp {
    /// What this does besides giving a value.
    pub fn effect(self) -> Effect {
        match self {
            Self::Frame
            | Self::FrameWord(_)
            | Self::Element { .. }
            | Self::Interleaved { .. }
            | Self::Widen
            | Self::Steps(_)
            | Self::Splat
            | Self::Build
            | Self::Lane(_)
            | Self::Fused { .. }
            | Self::Logic(_)
            | Self::Pick(_)
            | Self::Interleave(_)
            | Self::Narrow(..)
            | Self::Accumulate
            | Self::Reverse
            | Self::Permute
            | Self::Any
            | Self::All
            | Self::MaskBits(_) => Effect::Pure,
            Self::LoadQuad
            | Self::LoadRun(..)
            // It must stay in its block.
            | Self::Components
            | Self::LoadTriple(_)
            | Self::Restore(_)
            | Self::Load(..)
            | Self::MaskedLoad => Effect::Reads,
            Self::Bounds(_)
            | Self::Lookup(_)
            | Self::StoreQuad
            | Self::StoreRun(..)
            | Self::StoreTriple(_)
            | Self::Prefetch
            | Self::Save(_)
            | Self::Yield
            | Self::Strip(_)
            | Self::Bail
            | Self::Store(..)
            | Self::MaskedStore
            | Self::Invoke
            | Self::InvokeCold => Effect::Writes,
        }
    }
}

impl Unit {
    /// What each part is.
    pub fn cell(self) -> Cell {
        match self {
            Self::Cell(cell) | Self::Pair(cell) | Self::Triple(cell) | Self::Run(cell, _) => cell,
            Self::Quad => Cell::I32,
        }
    }

    /// The size in memory.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Cell(cell) => cell.bytes(),
            Self::Pair(_) => 2,
            Self::Quad => 16,
            Self::Triple(cell) => 3 * cell.bytes(),
            Self::Run(cell, count) => cell.bytes() * u32::from(count),
        }
    }
}
