//! Sizes and ids in the source. What both launches share is a literal, and the rest is asked for.

use std::ops::RangeInclusive;

use super::Generator;
use crate::launch::{Launch, SLOTS};

impl Generator<'_> {
    /// `lid`, and `gid`, which numbers the work-items group by group.
    pub fn ids(&self) -> (String, String) {
        if self.launches[0].dimensions == 1 {
            let offset = self.size(|it| it.offset[0], "get_global_offset(0)");
            return ("get_local_id(0)".to_owned(), format!("get_global_id(0) - {offset}"));
        }
        let linear = |id: &str, query: &str, sizes: fn(&Launch) -> [usize; 3]| {
            let [x, y] =
                [0, 1].map(|axis| self.size(|it| sizes(it)[axis], &format!("{query}({axis})")));
            format!("({id}(2) * {y} + {id}(1)) * {x} + {id}(0)")
        };
        let group = linear("get_group_id", "get_num_groups", |it| it.groups);
        let gid = format!("({group}) * {} + lid", self.group_size());
        (linear("get_local_id", "get_local_size", |it| it.local), gid)
    }

    /// Slot `slot` of the work-item `item` in `out` or `twin`.
    pub fn slot(&self, buffer: &str, item: &str, slot: &str) -> String {
        if self.launches[0].is_planar {
            format!("{buffer}[{slot} * {} + {item}]", self.items())
        } else {
            format!("{buffer}[{item} * {SLOTS} + {slot}]")
        }
    }

    pub fn items(&self) -> String {
        self.size(Launch::items, &self.volume("get_global_size"))
    }

    pub fn group_size(&self) -> String {
        self.size(Launch::group_size, &self.volume("get_local_size"))
    }

    pub fn group_sizes(&self) -> RangeInclusive<usize> {
        let [first, second] = self.launches.each_ref().map(Launch::group_size);
        first.min(second)..=first.max(second)
    }

    /// The slot of `out` at which `twin` starts in one of the launches.
    pub fn overlap(&self) -> Option<usize> {
        self.launches.iter().find_map(|launch| launch.overlap)
    }

    fn volume(&self, query: &str) -> String {
        let sizes = (0..self.launches[0].dimensions).map(|axis| format!("{query}({axis})"));
        sizes.collect::<Vec<_>>().join(" * ")
    }

    /// An `int` that is `of` the launch, which `query` also gives.
    fn size(&self, of: impl Fn(&Launch) -> usize, query: &str) -> String {
        let [first, second] = self.launches.each_ref().map(of);
        if first == second { first.to_string() } else { format!("(int)({query})") }
    }
}
