//! What a compiled kernel may assume.

use cranecl_ir::{Kernel, Object};

use crate::Safety;

/// What a kernel is compiled for, whatever the strategy. Every variant computes the same results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// What is tested, and what a failed test does.
    pub safety: Safety,
    /// Whether loops and calls watch [`Launch::stop`](crate::Launch::stop).
    pub interruptible: bool,
    /// Whether 256-bit code is what every AVX2 processor gets, so that any of them can test it.
    pub plain_avx2: bool,
    /// Whether the launch is so small that compile time matters more than run time.
    pub quick: bool,
    /// Whether specializing inlines only what barriers require.
    pub inline_only_barriers: bool,
    /// What is known about the launch.
    pub facts: Facts,
}

/// Facts that hold for every launch of a variant. The default knows nothing.
///
/// The lists are indexed by the parameters of the kernel's IR function, and may be short or empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    /// The size of a work-group.
    pub local_size: Option<[u64; 3]>,
    /// The size of the NDRange.
    pub global_size: Option<[u64; 3]>,
    /// The offset of the NDRange.
    pub global_offset: Option<[u64; 3]>,
    /// No global id, offset included, reaches [`Self::SMALL`], and no object is as large.
    pub small: bool,
    /// A class for each parameter. Objects of different classes do not overlap, unless neither is
    /// written. Past the end of the list, the class is the index.
    pub alias_classes: Option<Vec<u32>>,
    /// The bits of scalar parameters.
    pub values: Vec<Option<u64>>,
    /// The objects that pointer parameters point to the start of.
    pub objects: Vec<Option<Object>>,
}

impl Facts {
    /// The bound that [`Self::small`] speaks of. Below it, offsets fit 32 bits with room to spare.
    pub const SMALL: u64 = (1 << 31) - (1 << 24);

    /// The facts in words, with the names of `kernel`'s parameters.
    pub(crate) fn describe(&self, kernel: &Kernel) -> Vec<String> {
        let geometry = [
            ("local size", self.local_size),
            ("global size", self.global_size),
            ("offset", self.global_offset),
        ];
        let mut facts: Vec<String> = geometry
            .iter()
            .filter_map(|&(name, size)| size.map(|[x, y, z]| format!("{name} {x}x{y}x{z}")))
            .collect();
        let mut words = 0..0;
        for param in &kernel.params {
            words = words.end..words.end + param.kind.words().len();
            fn known<T>(list: &[Option<T>], words: &std::ops::Range<usize>) -> bool {
                list.iter().take(words.end).skip(words.start).any(Option::is_some)
            }
            facts.extend(known(&self.values, &words).then(|| format!("`{}`", param.name)));
            facts.extend(
                known(&self.objects, &words).then(|| format!("the size of `{}`", param.name)),
            );
        }
        facts.extend(self.alias_classes.as_ref().map(|classes| match classes.is_empty() {
            true => "buffers that do not overlap".into(),
            false => "which buffers overlap".into(),
        }));
        facts.extend(self.small.then(|| "objects under 2 GiB".into()));
        facts
    }
}
