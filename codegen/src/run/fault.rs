//! Makes a report of what a failed check left in the frame.

use cranecl_ir::{Fault, FaultKind};

use super::Call;
use super::turns::local_id;
use crate::frame::{FAULT_INDICES, FAULT_OBJECTS, Owner, Word, header};
use crate::tables::{Site, SiteIndex};

/// An address this small comes from a null pointer.
const NULL_PAGE: u64 = 1 << 16;

impl Call<'_> {
    pub(super) fn fault(&self, site: &Site) -> Fault {
        let word = |offset: u32| self.read::<u64>(offset.into());
        let lane = i64::from(word(header!(fault_lanes)).trailing_zeros() % 64);
        let geometry = &self.launch.geometry;
        let ([x, y, z], size) =
            ([0, 1, 2].map(|d| word(header!(local_id[d]))), geometry.local_size);
        // A packet that is a sub-group may go on in the next row.
        let local = local_id((z * size[1] + y) * size[0] + x + lane as u64, size);
        let work_item = [0, 1, 2].map(|dimension| {
            let first = word(header!(group_id[dimension])) * size[dimension];
            geometry.global_offset[dimension].wrapping_add(first + local[dimension])
        });
        let (owner, offset) = self.place_of(site, lane);
        let extent = owner.map(|owner| self.extent(owner));
        let is_inside = |size: u64| {
            size.checked_sub(offset as u64).is_some_and(|room| room >= site.bytes.into())
        };
        let kind = match (owner, extent) {
            _ if site.kind != FaultKind::OutOfBounds => site.kind,
            (None, _) if (offset as u64) < NULL_PAGE => FaultKind::NullPointer,
            (Some(Owner::Null), _) => FaultKind::NullPointer,
            (Some(Owner::Argument(param)), _) if self.argument(param) == 0 => {
                FaultKind::NullPointer
            }
            (_, Some((size, false))) if site.is_write && is_inside(size) => FaultKind::ReadOnly,
            _ => FaultKind::OutOfBounds,
        };
        let name = |owner| self.compiled.tables.descriptions[&owner].name.clone();
        let object = owner
            .filter(|&owner| owner != Owner::Null)
            .map(name)
            .zip(extent.map(|extent| extent.0));
        Fault {
            kind,
            position: site.position,
            work_item,
            object,
            offset,
            bytes: site.bytes,
            is_write: site.is_write,
        }
    }

    /// The object and the offset of a lane's access; no object and its address if it is in none.
    fn place_of(&self, site: &Site, lane: i64) -> (Option<Owner>, i64) {
        let long = self.read::<u64>(FAULT_INDICES + 8 * lane);
        let offset = match site.index {
            SiteIndex::None => return (None, 0),
            SiteIndex::Address => {
                let mut objects = self.shared_objects().filter(|(_, range, _)| !range.is_empty());
                let holder =
                    objects.find(|(_, range, _)| (range.start..=range.end).contains(&long));
                return holder.map_or((None, long as i64), |(owner, range, _)| {
                    (Some(owner), (long - range.start) as i64)
                });
            }
            SiteIndex::Offset => long as i64,
            SiteIndex::Element { shift, remainder, signed } => {
                let index = self.read::<u32>(FAULT_INDICES + 4 * lane);
                (if signed { (index as i32).into() } else { index as i64 } << shift) + remainder
            }
        };
        let record = self.read::<u32>(FAULT_OBJECTS + 4 * lane) as u32;
        let owner = self.compiled.words.iter().find_map(|&(word, at)| match word {
            Word::Record(owner) if at == record => Some(owner),
            _ => None,
        });
        (owner, offset)
    }
}
