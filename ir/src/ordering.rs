//! What the source says about the order of memory accesses.

use crate::{Op, SubGroupOp, ValueData};

bitflags::bitflags! {
    /// The flags, order and scope of a barrier, fence or access. They change no result, since the
    /// IR's own operations order everything, but they decide what counts as a race.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Ordering: u8 {
        /// A barrier or fence orders local memory.
        const LOCAL = 1;
        /// It orders global memory and images.
        const GLOBAL = 1 << 1;
        /// A fence or an atomic access acquires.
        const ACQUIRE = 1 << 2;
        /// It releases.
        const RELEASE = 1 << 3;
        /// Its scope reaches beyond the work-group.
        const DEVICE = 1 << 4;
        /// A load or store is atomic.
        const ATOMIC = 1 << 5;
        /// A load or store is part of an asynchronous copy, or a barrier awaits such copies.
        const ASYNC = 1 << 6;
        /// A store may be copying padding.
        const PADDED = 1 << 7;
    }
}

impl Ordering {
    /// Both kinds of shared memory.
    pub const SPACES: Self = Self::LOCAL.union(Self::GLOBAL);
    /// Both directions.
    pub const BOTH_WAYS: Self = Self::ACQUIRE.union(Self::RELEASE);
}

impl ValueData {
    /// The ordering that is stated, or else the strongest that the operation can have.
    pub fn ordering(&self) -> Ordering {
        let strongest = Ordering::BOTH_WAYS | Ordering::DEVICE;
        self.stated_ordering.unwrap_or(match self.op {
            Op::Barrier | Op::SubGroup(SubGroupOp::Barrier, _) => Ordering::SPACES,
            Op::Fence => Ordering::SPACES | strongest,
            Op::Atomic(..) | Op::CompareExchange(..) => Ordering::ATOMIC | strongest,
            _ => Ordering::empty(),
        })
    }
}
