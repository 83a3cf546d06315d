//! The objects that a launch can reach, and the check of each access.
//!
//! Local and private objects get made-up addresses that no host object can have.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::{Bytes, Origin, Word};
use crate::{
    FaultKind, Kernel, Launch, Module, Object, ParamKind, SlotData, Space, Stop, verifier,
};

const LOCAL_BASE: u64 = 1 << 61;
const PRIVATE_BASE: u64 = 1 << 62;
pub(super) const SPACE_BOUNDS: [u64; 5] =
    [LOCAL_BASE, LOCAL_BASE, PRIVATE_BASE, u64::MAX, u64::MAX];

/// An untraced access below this address is put down to a null pointer.
const NULL_PAGE: u64 = 4096;

/// The objects that work-items share: first the module's globals, then the arguments.
pub(super) struct Memory<'a> {
    objects: Vec<Shared<'a>>,
    next_local: u64,
}

struct Shared<'a> {
    name: &'a str,
    address: u64,
    object: Object,
    storage: Storage<'a>,
}

enum Storage<'a> {
    Borrowed(Bytes<'a>),
    Local(Vec<Cell<u8>>),
}

/// The live slots of one work-item.
#[derive(Default)]
pub(super) struct Stack<'m> {
    bytes: Vec<Cell<u8>>,
    /// Each with its offset in `bytes`, in rising order.
    slots: Vec<(u64, &'m SlotData)>,
    /// The pointers last stored, by address. Faults keep their objects' names through these,
    /// whether or not a pass has moved the variables into registers.
    pointers: FxHashMap<u64, Word>,
}

/// Why an access was refused.
pub(super) struct Refusal {
    pub kind: FaultKind,
    pub object: Option<(String, u64)>,
    pub offset: i64,
}

/// One object, as an access sees it.
struct View<'a> {
    name: &'a str,
    address: u64,
    bytes: Bytes<'a>,
    writable: bool,
}

impl<'a> Memory<'a> {
    pub fn with_globals<'b: 'a>(
        module: &'a Module,
        addresses: &[u64],
        bytes_at: &dyn Fn(u64, Object) -> Bytes<'b>,
    ) -> Result<Self, Stop> {
        let mut memory = Self { objects: Vec::new(), next_local: LOCAL_BASE };
        for (index, global) in module.globals.values().enumerate() {
            let object = Object { size: global.size, writable: global.space == Space::Global };
            match global.space {
                Space::Local => memory.add_local(&global.name, global.size)?,
                _ => memory.add_borrowed(&global.name, addresses[index], object, bytes_at),
            };
        }
        Ok(memory)
    }

    /// Gives the word for each parameter of the kernel's function.
    pub fn add_arguments<'b: 'a>(
        &mut self,
        kernel: &'a Kernel,
        launch: &Launch<'_>,
        bytes_at: &dyn Fn(u64, Object) -> Bytes<'b>,
    ) -> Result<Vec<Word>, Stop> {
        let mut words = Vec::new();
        for param in &kernel.params {
            for ty in param.kind.words() {
                let (index, name) = (words.len(), &param.name);
                let bits = launch.arguments[index];
                words.push(match param.kind {
                    _ if ty != crate::Type::Ptr => Word::plain(bits & ty.mask()),
                    ParamKind::Pointer { space: Space::Local, .. } => {
                        self.add_local(name, launch.objects[index].size)?
                    }
                    _ if bits == 0 => Word { bits, origin: Origin::Null },
                    _ => self.add_borrowed(name, bits, launch.objects[index], bytes_at),
                });
            }
        }
        for &(address, object) in launch.indirect {
            self.add_borrowed("shared virtual memory", address, object, bytes_at);
        }
        Ok(words)
    }

    fn add_local(&mut self, name: &'a str, size: u64) -> Result<Word, Stop> {
        let mut bytes = Vec::new();
        grow(&mut bytes, size)?;
        let address = self.next_local;
        self.next_local = (address + size + 1).next_multiple_of(verifier::MAX_ALIGN.into());
        let object = Object { size, writable: true };
        self.objects.push(Shared { name, address, object, storage: Storage::Local(bytes) });
        Ok(self.pointer(self.objects.len() - 1))
    }

    fn add_borrowed<'b: 'a>(
        &mut self,
        name: &'a str,
        address: u64,
        object: Object,
        bytes_at: &dyn Fn(u64, Object) -> Bytes<'b>,
    ) -> Word {
        let is_empty = address == 0 || object.size == 0;
        let bytes = if is_empty { Bytes::Fixed(&[]) } else { bytes_at(address, object) };
        self.objects.push(Shared { name, address, object, storage: Storage::Borrowed(bytes) });
        self.pointer(self.objects.len() - 1)
    }

    /// The pointer to the start of an object.
    pub fn pointer(&self, index: usize) -> Word {
        Word { bits: self.objects[index].address, origin: Origin::Shared(index as u32) }
    }

    /// The `size` bytes at `pointer`. For a write they are always [`Bytes::Shared`].
    pub fn locate<'s>(
        &'s self,
        stack: &'s Stack<'_>,
        pointer: Word,
        size: u32,
        is_write: bool,
    ) -> Result<Bytes<'s>, Refusal> {
        let address = pointer.bits;
        let view = match pointer.origin {
            Origin::Shared(index) => Some(self.objects[index as usize].view()),
            Origin::Private(index) => stack.view(index as usize),
            Origin::Null => None,
            Origin::Unknown if is_private(address) => stack.view_at(address),
            Origin::Unknown => {
                let views = self.objects.iter().map(Shared::view);
                // Objects may overlap, so prefer one that allows the access.
                views
                    .filter(|view| view.slice(address, 1).is_some())
                    .max_by_key(|view| (view.slice(address, size).is_some(), view.writable))
            }
        };
        let Some(view) = view else {
            let is_null = matches!(pointer.origin, Origin::Null) || address < NULL_PAGE;
            let kind = if is_null { FaultKind::NullPointer } else { FaultKind::OutOfBounds };
            return Err(Refusal { kind, object: None, offset: address as i64 });
        };
        match view.slice(address, size) {
            None => Err(view.refuse(FaultKind::OutOfBounds, address)),
            Some(_) if is_write && !view.writable => Err(view.refuse(FaultKind::ReadOnly, address)),
            Some(bytes) => Ok(bytes),
        }
    }

    /// The refusal of an atomic access that is within bounds.
    pub fn misaligned(&self, stack: &Stack<'_>, pointer: Word) -> Refusal {
        let kind = FaultKind::Misaligned;
        match pointer.origin {
            Origin::Shared(index) => Some(self.objects[index as usize].view()),
            _ => stack.view_at(pointer.bits),
        }
        .map_or(Refusal { kind, object: None, offset: pointer.bits as i64 }, |view| {
            view.refuse(kind, pointer.bits)
        })
    }
}

impl Shared<'_> {
    fn view(&self) -> View<'_> {
        let bytes = match &self.storage {
            Storage::Borrowed(bytes) => *bytes,
            Storage::Local(bytes) => Bytes::Shared(bytes),
        };
        let writable = self.object.writable && matches!(bytes, Bytes::Shared(_));
        View { name: self.name, address: self.address, bytes, writable }
    }
}

impl<'a> View<'a> {
    fn slice(&self, address: u64, size: u32) -> Option<Bytes<'a>> {
        let start = address.wrapping_sub(self.address) as usize;
        let range = start..start.checked_add(size as usize)?;
        match self.bytes {
            Bytes::Fixed(bytes) => bytes.get(range).map(Bytes::Fixed),
            Bytes::Shared(bytes) => bytes.get(range).map(Bytes::Shared),
        }
    }

    fn refuse(&self, kind: FaultKind, address: u64) -> Refusal {
        let size = match self.bytes {
            Bytes::Fixed(bytes) => bytes.len(),
            Bytes::Shared(bytes) => bytes.len(),
        };
        let offset = address.wrapping_sub(self.address) as i64;
        Refusal { kind, object: Some((self.name.into(), size as u64)), offset }
    }
}

impl<'m> Stack<'m> {
    /// Adds a zeroed slot, and gives its address.
    pub fn push(&mut self, slot: &'m SlotData) -> Result<Word, Stop> {
        // The gap keeps a pointer just past one slot from being taken for the next.
        let offset = (self.bytes.len() as u64 + 1).next_multiple_of(slot.align.into());
        grow(&mut self.bytes, offset + slot.size)?;
        self.slots.push((offset, slot));
        let origin = Origin::Private(self.slots.len() as u32 - 1);
        Ok(Word { bits: PRIVATE_BASE + offset, origin })
    }

    /// The number of live slots.
    pub fn depth(&self) -> usize {
        self.slots.len()
    }

    /// Drops all but the first `depth` slots.
    pub fn truncate(&mut self, depth: usize) {
        self.slots.truncate(depth);
        self.bytes
            .truncate(self.slots.last().map_or(0, |(start, slot)| start + slot.size) as usize);
    }

    /// Notes the origin of a pointer that was stored at `address`.
    pub fn remember(&mut self, address: u64, pointer: Word) {
        if is_private(address) {
            self.pointers.insert(address, pointer);
        }
    }

    /// The pointer with `bits` that was loaded from `address`.
    pub fn recall(&self, address: u64, bits: u64) -> Word {
        let stored = self.pointers.get(&address).filter(|stored| stored.bits == bits);
        stored.copied().unwrap_or(Word::plain(bits))
    }

    fn view(&self, index: usize) -> Option<View<'_>> {
        let &(offset, slot) = self.slots.get(index)?;
        let bytes = Bytes::Shared(&self.bytes[offset as usize..(offset + slot.size) as usize]);
        Some(View { name: &slot.name, address: PRIVATE_BASE + offset, bytes, writable: true })
    }

    fn view_at(&self, address: u64) -> Option<View<'_>> {
        let after = self.slots.partition_point(|(offset, _)| PRIVATE_BASE + offset <= address);
        self.view(after.checked_sub(1)?).filter(|view| view.slice(address, 1).is_some())
    }
}

impl Bytes<'_> {
    /// Reads up to eight bytes as a little-endian number.
    pub(super) fn read(self) -> u64 {
        let (mut bits, mut index) = (0, 0);
        // Plain loops, as iterators are slow in the debug builds that tests use.
        match self {
            Self::Fixed(bytes) => {
                while index < bytes.len() {
                    bits |= (bytes[index] as u64) << (8 * index);
                    index += 1;
                }
            }
            Self::Shared(cells) => {
                while index < cells.len() {
                    bits |= (cells[index].get() as u64) << (8 * index);
                    index += 1;
                }
            }
        }
        bits
    }

    pub(super) fn write(self, bits: u64) {
        let Self::Shared(cells) = self else {
            unreachable!("`locate` refuses to write fixed bytes")
        };
        let mut index = 0;
        while index < cells.len() {
            cells[index].set((bits >> (8 * index)) as u8);
            index += 1;
        }
    }
}

pub(super) fn is_private(address: u64) -> bool {
    address >> 61 == PRIVATE_BASE >> 61
}

/// Extends `bytes` with zeros to `size`.
fn grow(bytes: &mut Vec<Cell<u8>>, size: u64) -> Result<(), Stop> {
    bytes.try_reserve(size as usize - bytes.len()).map_err(|_| Stop::OutOfMemory(size))?;
    bytes.resize(size as usize, Cell::new(0));
    Ok(())
}
