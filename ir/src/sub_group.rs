//! Operations among the work-items of a sub-group, and their definitions.
//!
//! A sub-group is a run of consecutive linear local ids, and each has a *lane* in it. The *active*
//! lanes of an instruction are those that run it together: see [`crate::turns`].

use crate::{BinaryOp, Effect, Function, Op, Type, Value, eval};

/// The sizes that a kernel may require. The first is that of any other kernel.
pub const SUB_GROUP_SIZES: [u8; 4] = [8, 16, 32, 64];

/// The largest of [`SUB_GROUP_SIZES`].
pub const MAX_SUB_GROUP_SIZE: usize = 64;

/// An operation of a sub-group's active lanes. Brackets list the operands. A *number* is an `I32`,
/// `I64`, `F32` or `F64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubGroupOp {
    /// Orders the accesses of the active lanes.
    Barrier,
    /// `[condition]`: an `I32` with a bit for each active lane below 32 in which the `Bool` is true.
    Ballot,
    /// `[number, lane]`: the number of the lane that an `I32` names, modulo the size. An idle lane
    /// gives zero.
    Shuffle,
    /// `[number]`: combines the numbers of a cluster, with the [`identity`] for each idle lane.
    /// Each lane of the lower half is combined with its peer in the upper, until one is left.
    Reduce {
        /// An operation that has an [`identity`].
        op: BinaryOp,
        /// The lanes in a cluster: a power of two. One of the size or more is the whole sub-group.
        cluster: u8,
    },
    /// `[number]`: combines the numbers up to this lane, with the [`identity`] for each idle one.
    /// For d = 1, 2, 4 and so on, each lane from d on becomes `op(the lane d below, itself)`.
    Scan {
        /// An operation that has an [`identity`].
        op: BinaryOp,
        /// Whether each lane gets the result of the one below, and lane 0 the identity.
        is_exclusive: bool,
    },
}

impl SubGroupOp {
    /// The reduction of a whole sub-group.
    pub fn reduce(op: BinaryOp) -> Self {
        Self::Reduce { op, cluster: MAX_SUB_GROUP_SIZE as u8 }
    }

    /// What this does besides giving a value.
    pub fn effect(self) -> Effect {
        if self == Self::Barrier { Effect::Writes } else { Effect::Pinned }
    }

    /// The number of operands.
    pub fn operand_count(self) -> usize {
        match self {
            Self::Barrier => 0,
            Self::Shuffle => 2,
            Self::Ballot | Self::Reduce { .. } | Self::Scan { .. } => 1,
        }
    }

    /// The result, of type `ty`, in each lane. `lanes` has the operands of those that are active.
    pub fn evaluate(self, ty: Type, lanes: &[Option<[u64; 2]>]) -> [u64; MAX_SUB_GROUP_SIZE] {
        let size = lanes.len();
        let operands = |index: usize, idle: u64| -> [u64; MAX_SUB_GROUP_SIZE] {
            std::array::from_fn(|lane| lanes[lane % size].map_or(idle, |words| words[index]))
        };
        let neutral = |op| identity(op, ty).expect("the operation was verified");
        match self {
            Self::Barrier => [0; _],
            Self::Ballot => {
                [(0..size.min(32)).zip(operands(0, 0)).map(|(lane, bit)| bit << lane).sum(); _]
            }
            Self::Shuffle => {
                let numbers = operands(0, 0);
                operands(1, 0).map(|lane| numbers[lane as usize % size])
            }
            Self::Reduce { op, cluster } => {
                let (mut numbers, cluster) = (operands(0, neutral(op)), size.min(cluster.into()));
                for numbers in numbers[..size].chunks_mut(cluster) {
                    for half in (0..cluster.ilog2()).rev().map(|step| 1 << step) {
                        for lane in 0..half {
                            numbers[lane] =
                                eval::binary(op, ty, numbers[lane], numbers[lane + half]);
                        }
                    }
                    numbers.fill(numbers[0]);
                }
                numbers
            }
            Self::Scan { op, is_exclusive } => {
                let mut numbers = operands(0, neutral(op));
                for distance in (0..size.ilog2()).map(|step| 1 << step) {
                    for lane in (distance..size).rev() {
                        numbers[lane] =
                            eval::binary(op, ty, numbers[lane - distance], numbers[lane]);
                    }
                }
                if is_exclusive {
                    numbers.rotate_right(1);
                    numbers[0] = neutral(op);
                }
                numbers
            }
        }
    }
}

/// The bits of the identity element of `op`, if a sub-group can combine by `op`.
pub fn identity(op: BinaryOp, ty: Type) -> Option<u64> {
    let float = |number: f32| match ty {
        Type::F32 => number.to_bits().into(),
        _ => f64::from(number).to_bits(),
    };
    Some(match op {
        BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor | BinaryOp::UMax => 0,
        BinaryOp::Mul => 1,
        BinaryOp::And | BinaryOp::UMin => ty.mask(),
        BinaryOp::SMin => ty.mask() >> 1,
        BinaryOp::SMax => ty.mask() ^ (ty.mask() >> 1),
        BinaryOp::FAdd => float(-0.0),
        BinaryOp::FMul => float(1.0),
        BinaryOp::FMin => float(f32::INFINITY),
        BinaryOp::FMax => float(f32::NEG_INFINITY),
        _ => return None,
    })
}

impl Function {
    /// Whether `value` is a ballot of `false`, which is zero whichever lanes are active.
    pub fn is_empty_ballot(&self, value: Value) -> bool {
        matches!(self.op(value), Op::SubGroup(SubGroupOp::Ballot, operands)
            if self.as_constant(operands[0]) == Some(0))
    }
}
