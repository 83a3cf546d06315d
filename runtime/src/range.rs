//! The NDRange as a caller gives it.

use crate::{Error, limits};

/// The work-items of a launch. Entries past `dimensions` are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// From 1 to 3.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [u64; 3],
    /// The number of work-items. A launch with a size of 0 does nothing.
    pub global: [u64; 3],
    /// The size of a work-group, chosen if `None`. It must divide `global` unless the program
    /// allows non-uniform groups.
    pub local: Option<[u64; 3]>,
}

/// What is wrong with an NDRange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeProblem {
    /// The number of dimensions.
    Dimensions,
    /// There are too many work-items to count.
    GlobalSize,
    /// An id would not fit 64 bits.
    Offset,
    /// The local size is 0, too large in all, no divisor, or not the one that the kernel requires.
    LocalSize,
    /// The local size is too large in one dimension.
    ItemSize,
}

impl NdRange {
    /// A range from one number for each dimension.
    pub fn new(
        global: &[u64],
        local: Option<&[u64]>,
        offset: Option<&[u64]>,
    ) -> Result<Self, Error> {
        let dimensions = global.len();
        check_dimensions(dimensions)?;
        let pad = |what: &str, given: &[u64], unused| {
            if given.len() != dimensions {
                let message =
                    format!("the {what} {given:?} and the global size {global:?} differ in length");
                return Err(Error::Range(RangeProblem::Dimensions, message));
            }
            Ok(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(unused)))
        };
        Ok(Self {
            dimensions: dimensions as u32,
            offset: offset.map_or(Ok([0; 3]), |offset| pad("offset", offset, 0))?,
            global: pad("global size", global, 1)?,
            local: local.map(|local| pad("local size", local, 1)).transpose()?,
        })
    }

    /// Tests the range, fills in its unused dimensions and applies `reqd_work_group_size`.
    #[inline]
    pub(crate) fn check(
        &mut self,
        required: Option<[u64; 3]>,
        needs_uniform_groups: bool,
    ) -> Result<(), Error> {
        let used = self.dimensions as usize;
        check_dimensions(used)?;
        for axis in (1..3).filter(|&axis| axis >= used) {
            (self.offset[axis], self.global[axis]) = (0, 1);
            self.local.iter_mut().for_each(|local| local[axis] = 1);
        }
        if self.local.is_none() && required.is_some() {
            self.local = required;
        }
        let Self { offset, global, .. } = &*self;
        let refuse = |problem, message| Err(Error::Range(problem, message));
        if product(*global).is_none_or(|items| items > i64::MAX as u64) {
            let message = format!("the global size {:?} has too many work-items", &global[..used]);
            return refuse(RangeProblem::GlobalSize, message);
        }
        if (0..3).any(|axis| offset[axis].checked_add(global[axis]).is_none()) {
            let message = format!("the offset {:?} puts global ids past 2^64", &offset[..used]);
            return refuse(RangeProblem::Offset, message);
        }
        let Some(local) = self.local else { return Ok(()) };
        let most = limits::WORK_GROUP_SIZE;
        let (problem, reason) = match required {
            Some(required)
                if required != local || required[used..].iter().any(|&size| size > 1) =>
            {
                (RangeProblem::LocalSize, format!("is not the kernel's required {required:?}"))
            }
            _ if local.iter().any(|&size| size > most) => {
                (RangeProblem::ItemSize, format!("has more than {most} work-items"))
            }
            _ if local.iter().product::<u64>() > most => {
                (RangeProblem::LocalSize, format!("has more than {most} work-items"))
            }
            _ if local.contains(&0) || (needs_uniform_groups && !self.is_uniform()) => {
                let reason = format!("does not divide the global size {:?}", &global[..used]);
                (RangeProblem::LocalSize, reason)
            }
            _ => return Ok(()),
        };
        refuse(problem, format!("the local size {:?} {reason}", &local[..used]))
    }

    /// Whether all groups have the same size.
    pub(crate) fn is_uniform(&self) -> bool {
        self.local
            .is_none_or(|local| (0..3).all(|axis| self.global[axis].is_multiple_of(local[axis])))
    }

    /// The number of work-items in a checked range.
    pub(crate) fn items(&self) -> u64 {
        product(self.global).unwrap_or(0)
    }
}

#[inline]
pub(crate) fn product(sizes: [u64; 3]) -> Option<u64> {
    let [x, y, z] = sizes;
    if x == 0 || y == 0 || z == 0 { Some(0) } else { x.checked_mul(y)?.checked_mul(z) }
}

#[inline]
fn check_dimensions(dimensions: usize) -> Result<(), Error> {
    if (1..=3).contains(&dimensions) {
        return Ok(());
    }
    let message = format!("an NDRange has 1 to 3 dimensions, not {dimensions}");
    Err(Error::Range(RangeProblem::Dimensions, message))
}
