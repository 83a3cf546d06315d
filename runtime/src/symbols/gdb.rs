//! gdb's interface for JIT compilers: a list of ELF files in memory, with symbols and DWARF lines.

use std::cell::UnsafeCell;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;

use cranecl_codegen::Symbol;
use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Sections,
};

use super::ELF_MACHINE;
use crate::process::{PerProcess, lock};

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct List {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

#[repr(transparent)]
struct Descriptor(UnsafeCell<List>);

// SAFETY: the list is only touched under `LOCK`.
unsafe impl Sync for Descriptor {}

static LOCK: PerProcess<Mutex<()>> = PerProcess::new();

#[unsafe(no_mangle)]
static __jit_debug_descriptor: Descriptor = Descriptor(UnsafeCell::new(List {
    version: 1,
    action: 0,
    changed: null_mut(),
    first: null_mut(),
}));

/// The debugger has a breakpoint here.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __jit_debug_register_code() {
    std::hint::black_box(&__jit_debug_descriptor);
}

/// An entry that is in the list.
pub(super) struct Registration {
    entry: NonNull<Entry>,
    _file: Vec<u8>,
}

// SAFETY: the entry is only touched under `LOCK`.
unsafe impl Send for Registration {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for Registration {}

impl Registration {
    pub(super) fn new(symbols: &[Symbol], paths: &[String]) -> Option<Self> {
        let file = object_file(symbols, paths)?;
        let _lock = lock(LOCK.get());
        // SAFETY: we hold the lock, and the entries in the list are alive.
        let entry = unsafe {
            let list = &mut *__jit_debug_descriptor.0.get();
            let (next, size) = (list.first, file.len() as u64);
            let entry = Box::into_raw(Box::new(Entry {
                next,
                previous: null_mut(),
                file: file.as_ptr(),
                size,
            }));
            next.as_mut().into_iter().for_each(|next| next.previous = entry);
            (list.first, list.changed, list.action) = (entry, entry, REGISTER);
            entry
        };
        __jit_debug_register_code();
        Some(Self { entry: NonNull::new(entry)?, _file: file })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _lock = lock(LOCK.get());
        // SAFETY: we hold the lock, and the entries in the list are alive. Ours came from a box, and
        // nothing points to it once the debugger has been told.
        unsafe {
            let (list, entry) = (&mut *__jit_debug_descriptor.0.get(), self.entry.as_ptr());
            let Entry { next, previous, .. } = *entry;
            *previous.as_mut().map_or(&mut list.first, |it| &mut it.next) = next;
            next.as_mut().into_iter().for_each(|next| next.previous = previous);
            (list.changed, list.action) = (entry, UNREGISTER);
            __jit_debug_register_code();
            drop(Box::from_raw(entry));
        }
    }
}

/// The DWARF sections: one unit, with a function and a sequence of lines for each symbol.
fn dwarf(
    symbols: &[Symbol],
    paths: &[String],
    code: [u64; 2],
) -> Option<Vec<(&'static str, Vec<u8>)>> {
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 4, address_size: 8 };
    let (mut dwarf, text) = (DwarfUnit::new(encoding), |it: &str| LineString::String(it.into()));
    let mut lines =
        LineProgram::new(encoding, Default::default(), text("."), None, text(paths.first()?), None);
    let folder = lines.default_directory();
    let files: Vec<_> = paths.iter().map(|path| lines.add_file(text(path), folder, None)).collect();
    let root = dwarf.unit.root();
    let describe = |dwarf: &mut DwarfUnit, id, name: &str, [start, size]: [u64; 2]| {
        let entry = dwarf.unit.get_mut(id);
        entry.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(start)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(size));
    };
    describe(&mut dwarf, root, &paths[0], code);
    dwarf
        .unit
        .get_mut(root)
        .set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C99));
    for symbol in symbols {
        let (start, size) = (symbol.address as u64, symbol.code.len() as u64);
        let function = dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        describe(&mut dwarf, function, &symbol.name, [start, size]);
        lines.begin_sequence(Some(Address::Constant(start)));
        for (offset, file, line) in symbol.source_lines(paths.len()) {
            let row = lines.row();
            (row.address_offset, row.file, row.line) = (offset, files[file], line.into());
            lines.generate_row();
        }
        lines.end_sequence(size);
    }
    dwarf.unit.line_program = lines;
    let (mut sections, mut written) =
        (Sections::new(EndianVec::new(gimli::LittleEndian)), Vec::new());
    dwarf.write(&mut sections).ok()?;
    _ = sections.for_each(|id, bytes| {
        written.extend((!bytes.slice().is_empty()).then(|| (id.name(), bytes.slice().to_vec())));
        Ok::<_, ()>(())
    });
    Some(written)
}

/// A 64-bit ELF file whose `.text` has the code's address and no bytes.
fn object_file(symbols: &[Symbol], paths: &[String]) -> Option<Vec<u8>> {
    const HEADER: usize = 64;
    const PROGBITS: u32 = 1;
    const STRTAB: u32 = 3;
    const NOBITS: u32 = 8;
    const ALLOCATED_CODE: u64 = 6;
    let start = symbols.iter().map(|it| it.address).min()? as u64;
    let size = symbols.iter().map(|it| it.address + it.code.len()).max()? as u64 - start;
    let mut sections =
        vec![("", 0, Vec::new()), (".text", NOBITS, Vec::new()), (".shstrtab", STRTAB, Vec::new())];
    sections.extend(
        dwarf(symbols, paths, [start, size])?.into_iter().map(|(name, it)| (name, PROGBITS, it)),
    );
    sections[2].2 = sections.iter().flat_map(|it| it.0.bytes().chain([0])).collect();

    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend([2, ELF_MACHINE, 1, 0].map(u16::to_le_bytes).concat());
    file.extend([0, 0, HEADER as u64].map(u64::to_le_bytes).concat());
    file.extend(
        [0, 0, HEADER, 0, 0, HEADER, sections.len(), 2]
            .map(|it| (it as u16).to_le_bytes())
            .concat(),
    );
    let (mut name_offset, mut offset) = (0, HEADER * (1 + sections.len()));
    for (name, kind, bytes) in &sections {
        let [flags, address, size] = if *kind == NOBITS {
            [ALLOCATED_CODE, start, size]
        } else {
            [0, 0, bytes.len() as u64]
        };
        file.extend([name_offset, *kind].map(u32::to_le_bytes).concat());
        file.extend([flags, address, offset as u64, size, 0, 1, 0].map(u64::to_le_bytes).concat());
        (name_offset, offset) = (name_offset + name.len() as u32 + 1, offset + bytes.len());
    }
    file.extend(sections.into_iter().flat_map(|it| it.2));
    Some(file)
}
