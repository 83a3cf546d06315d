//! Finds the objects of a run by their names and by their addresses.

use std::ops::Range;

use super::Call;
use crate::frame::Owner;

/// The addresses of some memory, and whether the kernel may write it.
pub(super) type Span = (Range<u64>, bool);

/// Whether an access lies wholly in a span that allows it.
pub(super) fn allows(
    (range, is_writable): &Span,
    address: u64,
    bytes: u32,
    is_write: bool,
) -> bool {
    range.contains(&address) && range.end - address >= bytes.into() && (*is_writable || !is_write)
}

impl Call<'_> {
    /// The address of an object that is not private.
    pub(super) fn start(&self, owner: Owner) -> u64 {
        match owner {
            Owner::Argument(param) => self.argument(param),
            Owner::Global(global) => match self.compiled.layout.locals.get(&global) {
                Some(&offset) => self.address(offset),
                None => self.launch.globals[cranelift_entity::EntityRef::index(global)],
            },
            Owner::Null | Owner::Slot(..) => 0,
        }
    }

    /// An object's size, and whether the kernel may write it.
    #[inline]
    pub(super) fn extent(&self, owner: Owner) -> (u64, bool) {
        let description = || &self.compiled.tables.descriptions[&owner];
        match owner {
            Owner::Argument(param) => {
                let object = self.launch.objects[param as usize];
                (object.size, object.writable || description().writable)
            }
            _ => (description().size, description().writable),
        }
    }

    /// The objects that are not private.
    pub(super) fn shared_objects(&self) -> impl Iterator<Item = (Owner, Span)> {
        self.compiled.tables.reachable.iter().map(|&owner| {
            let (start, (size, is_writable)) = (self.start(owner), self.extent(owner));
            (owner, (start..start + size, is_writable))
        })
    }

    /// The memory in which a pointer of unknown origin may make an access.
    pub(super) fn look_up(&self, address: u64, bytes: u32, is_write: bool) -> Option<Span> {
        let allows = |span: &Span| allows(span, address, bytes, is_write);
        let room = || self.launch.guard?.room(address).map(|it| (it.contents, it.writable));
        (self.indirect_object(address).filter(allows))
            .or_else(|| self.private_object(address).map(|range| (range, true)).filter(allows))
            .or_else(|| room().filter(allows))
            .or_else(|| self.shared_objects().map(|it| it.1).find(allows))
    }

    /// The group's local memory, with the spare bytes around it.
    pub(super) fn local_memory(&self) -> impl Iterator<Item = Span> {
        let (compiled, layout) = (self.compiled, &self.compiled.layout);
        let variables = (!layout.locals.is_empty()).then(|| layout.local_area.clone());
        let arguments = compiled.local_arguments(self.launch).last().map(|(_, last)| {
            compiled.contexts(self.launch).end as i64..(last.end + compiled.spare()) as i64
        });
        variables
            .into_iter()
            .chain(arguments)
            .map(|it| (self.address(it.start)..self.address(it.end), true))
    }

    /// The only indirect object that could hold `address`.
    fn indirect_object(&self, address: u64) -> Option<Span> {
        let objects = self.launch.indirect;
        let &(start, object) = objects[..objects.partition_point(|it| it.0 <= address)].last()?;
        Some((start..start + object.size, object.writable))
    }

    /// The copy of a private object that holds `address`, or all of a packet's if no gap parts them.
    fn private_object(&self, address: u64) -> Option<Range<u64>> {
        let layout = &self.compiled.layout;
        let (offset, contexts) =
            (address.wrapping_sub(self.frame as u64), self.compiled.contexts(self.launch));
        let in_context = contexts
            .contains(&(offset as usize))
            .then(|| (offset - contexts.start as u64) % layout.context_size);
        self.compiled.tables.private.iter().find_map(|copies| {
            let offset = if copies.in_context { in_context? } else { offset };
            let (distance, all) =
                (offset.wrapping_sub(copies.offset as u64), copies.stride * copies.count);
            let (before, size) = if copies.size == copies.stride {
                (distance, all)
            } else {
                (distance % copies.stride, copies.size)
            };
            (distance < all).then(|| address - before..address - before + size)
        })
    }
}
