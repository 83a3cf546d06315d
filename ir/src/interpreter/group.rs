//! Gives the work-items of each group their turns.

use std::collections::VecDeque;

use super::Word;
use super::item::{Item, Machine, Pause};
use crate::{FunctionId, Stop};

pub(super) fn run_all<'a>(
    machine: &'a Machine<'a, '_>,
    function: FunctionId,
    arguments: &[Word],
) -> Result<(), Stop> {
    let geometry = machine.launch.geometry;
    let groups = [0, 1, 2].map(|d| geometry.global_size[d] / geometry.local_size[d]);
    let mut turns = Turns::default();
    for group in ids(groups) {
        turns.has_finished = false;
        for local in ids(geometry.local_size) {
            let mut item = turns.spare.pop().unwrap_or_else(|| Item::new(machine));
            item.start(function, arguments, group, local)?;
            turns.give(item)?;
        }
        turns.finish_group()?;
    }
    Ok(())
}

#[derive(Default)]
struct Turns<'a, 'm> {
    ready: VecDeque<Item<'a, 'm>>,
    at_barrier: Vec<Item<'a, 'm>>,
    /// Finished items, whose memory is used again.
    spare: Vec<Item<'a, 'm>>,
    /// Whether some item of this group has finished.
    has_finished: bool,
}

impl<'a, 'm> Turns<'a, 'm> {
    fn give(&mut self, mut item: Item<'a, 'm>) -> Result<(), Stop> {
        match item.run()? {
            Pause::Finished => {
                self.has_finished = true;
                self.spare.push(item);
            }
            Pause::Barrier => self.at_barrier.push(item),
            Pause::Yielded => self.ready.push_back(item),
        }
        Ok(())
    }

    fn finish_group(&mut self) -> Result<(), Stop> {
        loop {
            while let Some(item) = self.ready.pop_front() {
                self.give(item)?;
            }
            let Some(first) = self.at_barrier.first() else { return Ok(()) };
            if self.has_finished || !self.at_barrier.iter().all(|item| item.waits_with(first)) {
                return Err(first.divergence());
            }
            self.ready.extend(self.at_barrier.drain(..));
        }
    }
}

/// Every id in a box, with the first dimension changing fastest.
fn ids([width, height, depth]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    let depth = if width == 0 || height == 0 { 0 } else { depth };
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}
