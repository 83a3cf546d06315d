//! The lists of names and values that objects are created with.

use crate::info::Info;

/// A list as the application gave it, with its final zero. Empty if it gave none.
#[derive(Clone, Default)]
pub(crate) struct Properties(pub(crate) Vec<u64>);

impl Properties {
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.as_chunks().0.iter().map(|&[name, value]| (name, value))
    }

    pub(crate) fn has_duplicates(&self) -> bool {
        let mut names = std::collections::BTreeSet::new();
        !self.pairs().all(|(name, _)| names.insert(name))
    }

    pub(crate) fn info(&self) -> Info {
        Info::list(&self.0)
    }
}
