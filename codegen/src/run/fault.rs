//! Reads the evidence that a failed check left in the frame, and makes a report of it.

use cranecl_ir::analysis::Shape;
use cranecl_ir::{Fault, FaultKind, Position, Type};

use super::Call;
use super::objects::Span;
use super::turns::local_id;
use crate::frame::{Owner, header};
use crate::tables::{Operand, Site, SiteIndex};

/// An address this small comes from a null pointer.
const NULL_PAGE: u64 = 1 << 16;

/// Where one lane's access leads.
pub(super) struct Finding {
    /// The object that the pointer was traced to, and the offset in it.
    pub traced: Option<(Owner, i64)>,
    /// For a private object it is valid only if the evidence holds an address, and the access is
    /// inside the object.
    pub address: u64,
    pub fault: Option<FaultKind>,
}

impl Call<'_> {
    /// The bits that `lane` has of an operand.
    pub(super) fn operand(&self, operand: Operand, lane: u32) -> u64 {
        let (offset, ty, shape) = match operand {
            Operand::Constant(bits) => return bits,
            Operand::Spilled(offset, ty, shape) => (offset, ty, shape),
        };
        let read = |lane: i64| match ty.bits() {
            64 => self.read::<u64>(offset + 8 * lane),
            _ => self.read::<u32>(offset + 4 * lane),
        };
        match shape {
            Shape::Strided(stride) => {
                read(0).wrapping_add_signed(stride.wrapping_mul(lane.into())) & ty.mask()
            }
            Shape::Varying => read(lane.into()),
        }
    }

    /// The lanes that may have failed.
    pub(super) fn suspects(&self, site: &Site) -> impl Iterator<Item = u32> + use<> {
        let bits = self.operand(site.evidence.lanes, 0);
        (bits.trailing_zeros()..64 - bits.leading_zeros()).filter(move |lane| bits >> lane & 1 == 1)
    }

    /// `last` is the memory that a lookup found for an earlier lane, and is replaced by this one's.
    pub(super) fn examine(&self, site: &Site, lane: u32, last: &mut Span) -> Finding {
        let Site { bytes, is_write, ref evidence, .. } = *site;
        let index = self.operand(evidence.index, lane);
        let misaligned = |address: u64| {
            (site.is_aligned && !address.is_multiple_of(bytes.into()))
                .then_some(FaultKind::Misaligned)
        };
        let offset = match site.index {
            SiteIndex::None => return Finding { traced: None, address: 0, fault: Some(site.kind) },
            SiteIndex::Address => {
                let is_found = super::objects::allows(last, index, bytes, is_write)
                    || self.look_up(index, bytes, is_write).map(|span| *last = span).is_some();
                let fault = match is_found {
                    true => misaligned(index),
                    false if index < NULL_PAGE => Some(FaultKind::NullPointer),
                    false if self.look_up(index, bytes, false).is_some() => {
                        Some(FaultKind::ReadOnly)
                    }
                    false => Some(FaultKind::OutOfBounds),
                };
                return Finding { traced: None, address: index, fault };
            }
            SiteIndex::Offset => index as i64,
            SiteIndex::Element { shift, remainder, signed } => {
                (if signed { (index as i32).into() } else { index as i64 } << shift) + remainder
            }
        };
        let record = self.operand(evidence.record, lane) as u32;
        let owner = self.compiled.layout.owner(record).unwrap_or(Owner::Null);
        let address = match (owner, evidence.address) {
            (Owner::Slot(..), Some((base, index, shift))) => {
                let ty = if let Operand::Spilled(_, ty, _) = index { ty } else { Type::I64 };
                self.operand(base, lane)
                    .wrapping_add_signed(ty.signed(self.operand(index, lane)) << shift)
            }
            _ => self.start(owner).wrapping_add_signed(offset),
        };
        let is_null = !matches!(owner, Owner::Slot(..)) && self.start(owner) == 0;
        let (size, is_writable) = if is_null { (0, false) } else { self.extent(owner) };
        let fault = match size.checked_sub(offset as u64).is_some_and(|room| room >= bytes.into()) {
            _ if is_null => Some(FaultKind::NullPointer),
            false => Some(FaultKind::OutOfBounds),
            true if is_write && !is_writable => Some(FaultKind::ReadOnly),
            true => misaligned(address),
        };
        Finding { traced: Some((owner, offset)), address, fault }
    }

    /// The fault of the first lane that has one.
    pub(super) fn first_fault(&self, site: &Site) -> Fault {
        let findings =
            self.suspects(site).map(|lane| (lane, self.examine(site, lane, &mut Span::default())));
        let first = findings.min_by_key(|(_, finding)| finding.fault.is_none());
        let (lane, finding) = first.expect("no block runs without an active lane");
        self.fault(site, lane, &finding)
    }

    pub(super) fn fault(&self, site: &Site, lane: u32, finding: &Finding) -> Fault {
        let word = |offset: u32| self.read::<u64>(offset.into());
        let geometry = &self.launch.geometry;
        let ([x, y, z], size) =
            ([0, 1, 2].map(|d| word(header!(local_id[d]))), geometry.local_size);
        // A packet that is a sub-group may go on in the next row.
        let local = local_id((z * size[1] + y) * size[0] + x + u64::from(lane), size);
        let work_item = [0, 1, 2].map(|dimension| {
            let first = word(header!(group_id[dimension])) * size[dimension];
            geometry.global_offset[dimension].wrapping_add(first + local[dimension])
        });
        let holder = || {
            let mut objects = self.shared_objects().filter(|(_, (range, _))| !range.is_empty());
            let (owner, (range, _)) =
                objects.find(|(_, (it, _))| (it.start..=it.end).contains(&finding.address))?;
            Some((owner, (finding.address - range.start) as i64))
        };
        let (owner, offset) =
            finding.traced.or_else(holder).unwrap_or((Owner::Null, finding.address as i64));
        let describe =
            || (self.compiled.tables.descriptions[&owner].name.clone(), self.extent(owner).0);
        let (position, callers) = self.places(site);
        Fault {
            kind: finding.fault.unwrap_or(site.kind),
            position,
            callers,
            work_item,
            object: (owner != Owner::Null).then(describe),
            offset,
            bytes: site.bytes,
            is_write: site.is_write,
        }
    }

    /// Where a site is, and the calls that have led to it.
    pub(super) fn places(&self, site: &Site) -> (Position, Vec<Position>) {
        let sites = &self.compiled.tables.sites;
        let caller = |site: &&Site| sites.get(self.read::<u64>(site.called_from?) as usize);
        let chain = std::iter::successors(Some(site), caller);
        // The code of a builtin has no place but that of its call.
        let mut places = chain
            .flat_map(|it| [&it.position].into_iter().chain(&it.callers))
            .copied()
            .filter(|it| it.line != 0);
        (places.next().unwrap_or_default(), places.take(Fault::MOST_CALLERS).collect())
    }
}
