//! Gives the work-items of each group their turns.

use super::Word;
use super::item::{Item, Machine};
use crate::turns::{Pause, Turn, Turns};
use crate::{FunctionId, Stop};

pub(super) fn run_all<'a>(
    machine: &'a Machine<'a, '_>,
    function: FunctionId,
    arguments: &[Word],
) -> Result<(), Stop> {
    let geometry = machine.launch.geometry;
    let groups = [0, 1, 2].map(|d| geometry.global_size[d] / geometry.local_size[d]);
    let locals: Vec<[u64; 3]> = ids(geometry.local_size).collect();
    let mut turns = Turns::new(machine.sub_group_size);
    let mut items: Vec<Option<Item<'_, '_>>> = locals.iter().map(|_| None).collect();
    // Finished items, whose memory is used again.
    let mut spare = Vec::new();
    for group in ids(groups) {
        turns.start(locals.len());
        loop {
            let (index, result) = match turns.advance() {
                Turn::Run(index, result) => (index, result),
                Turn::Finished => break,
                Turn::Diverged(index) => {
                    return Err(items[index].as_ref().expect("it waits").divergence());
                }
            };
            let item = match &mut items[index] {
                Some(item) => item,
                unstarted => {
                    let item = unstarted.insert(spare.pop().unwrap_or_else(|| Item::new(machine)));
                    item.start(function, arguments, group, locals[index])?;
                    item
                }
            };
            let pause = item.run(result)?;
            if matches!(pause, Pause::Finished) {
                spare.extend(items[index].take());
            }
            turns.pause(pause);
        }
    }
    Ok(())
}

/// Every id in a box, with the first dimension changing fastest.
fn ids([width, height, depth]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    let depth = if width == 0 || height == 0 { 0 } else { depth };
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}
