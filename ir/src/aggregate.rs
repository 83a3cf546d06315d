//! How a struct or union crosses a call. Every front end keeps to this, so that their units link.
//!
//! A small one is passed and returned as its cells. For a large one the caller passes the address of
//! a copy, or of room for the result, which comes first.

use crate::Cell;

/// The largest aggregate that is passed as its cells.
pub const MAX_SCALARIZED_BYTES: u64 = 64;

/// The cells for fields at rising offsets. Adjacent narrow fields are joined. The others keep their
/// own cells, so that no value changes its type by being copied.
pub fn join_narrow(fields: &[(u64, Cell)]) -> Vec<(u64, Cell)> {
    let mut cells = Vec::with_capacity(fields.len());
    let end = |&(offset, cell): &(u64, Cell)| offset + u64::from(cell.bytes());
    let is_narrow = |field: &(u64, Cell)| field.1.bytes() < 4;
    for run in fields.chunk_by(|a, b| is_narrow(a) && is_narrow(b) && end(a) == b.0) {
        match run {
            [first, .., last] => add_bytes(first.0, end(last), &mut cells),
            _ => cells.extend(run),
        }
    }
    cells
}

/// Covers a union. One that may hold a pointer is copied as pointers, which keeps them traceable.
pub fn add_union(start: u64, size: u64, holds_pointer: bool, cells: &mut Vec<(u64, Cell)>) {
    let pointers = if holds_pointer { size / 8 } else { 0 };
    cells.extend((0..pointers).map(|index| (start + 8 * index, Cell::Ptr)));
    add_bytes(start + 8 * pointers, start + size, cells);
}

/// Covers a range of bytes with integer cells.
pub fn add_bytes(mut start: u64, end: u64, cells: &mut Vec<(u64, Cell)>) {
    for cell in [Cell::I32, Cell::U16, Cell::U8] {
        while start + u64::from(cell.bytes()) <= end {
            cells.push((start, cell));
            start += u64::from(cell.bytes());
        }
    }
}
