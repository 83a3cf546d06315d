//! Cuts a range whose local size does not divide it into parts whose groups are all alike.

use cranecl_ir::Geometry;
use smallvec::{SmallVec, smallvec};

/// The whole groups first, then those that are short along one, two or three axes.
pub(super) fn split(whole: Geometry) -> SmallVec<[Geometry; 8]> {
    let mut parts: SmallVec<[Geometry; 8]> = smallvec![whole];
    for axis in 0..3 {
        let rest = whole.global_size[axis] % whole.local_size[axis];
        let bulk = whole.global_size[axis] - rest;
        for index in 0..parts.len() {
            let mut edge = parts[index];
            edge.global_offset[axis] += bulk;
            (edge.global_size[axis], edge.local_size[axis]) = (rest, rest);
            parts[index].global_size[axis] = bulk;
            parts.push(edge);
        }
        parts.retain(|part| part.global_size[axis] != 0);
    }
    parts
}
