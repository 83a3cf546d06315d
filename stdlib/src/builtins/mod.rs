//! Every builtin but the math functions, those of images, pipes and sub-groups, and `printf`.

mod atomic;
mod bit_ops;
pub(crate) mod clang;
pub(crate) mod collective;
mod common;
mod composed;
mod convert;
mod geometric;
mod integer;
mod load_store;
mod relational;
mod shuffle;
mod work_group;
mod work_item;

pub(crate) use atomic::GNU as GNU_ATOMICS;
pub use collective::MAX_GROUP_SIZE;
pub(crate) use composed::{Suffixes, composed_forms, composed_names, parse_name};
pub(crate) use work_group::wait_at;
pub(crate) use work_item::local_linear_size;

use crate::table::Builtin;

/// The entries of the signature table, under their headings in the manual.
pub(crate) fn sections() -> impl Iterator<Item = &'static (&'static str, &'static [Builtin])> {
    SECTIONS.iter().chain(crate::sub_group::SECTIONS)
}

const SECTIONS: &[(&str, &[Builtin])] = &[
    ("Work-items", work_item::TABLE),
    ("Barriers, fences and copies", work_group::TABLE),
    ("Work-group functions", collective::TABLE),
    ("Integer", integer::TABLE),
    ("Bit fields and integer dot products", bit_ops::TABLE),
    ("Common", common::TABLE),
    ("Geometric", geometric::TABLE),
    ("Relational", relational::TABLE),
    ("Shuffles", shuffle::TABLE),
    ("Images", crate::image::TABLE),
    ("Mipmaps", crate::image::MIPMAPS),
    ("Pipes", crate::pipe::TABLE),
    ("Atomics", atomic::LEGACY),
    ("Atomics of OpenCL C 2.0 and later", atomic::C11),
];
