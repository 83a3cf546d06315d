//! Chooses the work-groups of a launch.
//!
//! Packets run along x, so a group should be long in x and a multiple of the widest packet. A
//! kernel that cannot tell how it is grouped is regrouped even if the caller gave a local size.

use cranecl_ir::Geometry;

use crate::NdRange;

/// The widest packet.
const PACKET: u64 = 64;
/// The size that we choose for groups that a kernel can see. Kernels size local arrays for about this.
pub(super) const VISIBLE_GROUP: u64 = 256;
/// With this many work-items in a group, the cost of starting it cannot be measured.
const LONG_RUN: u64 = 2048;
/// The best groups for a large two-dimensional launch that loops.
const TILE: [u64; 2] = [256, 16];
/// Enough groups for each thread to even out uneven work.
const GROUPS_PER_THREAD: u64 = 16;

/// How a kernel that cannot tell its groups is to be grouped.
#[derive(Clone, Copy)]
pub(crate) struct Regrouping {
    pub(crate) threads: u64,
    pub(crate) has_loops: bool,
    /// Whether the lanes are work-items.
    pub(crate) has_packets: bool,
    /// Whether the ends of the rows may run as a second part.
    pub(crate) is_divisible: bool,
}

/// The groups of `range`, which is checked and not empty, and the ends of its rows if no good size
/// divides them.
pub(crate) fn regroup(range: &NdRange, how: Regrouping) -> (Geometry, Option<Geometry>) {
    let Regrouping { threads, has_loops, has_packets, is_divisible } = how;
    let (mut main, row) = (as_given(range), range.global[0]);
    // A few work-items with loops may run for long, so threads matter more than full packets.
    let shortest = match has_loops && range.items() < PACKET * threads {
        true if has_packets => 16,
        true => 1,
        false => PACKET,
    };
    let share = range.items() / (threads * GROUPS_PER_THREAD);
    let run: u64 = 1 << share.clamp(shortest, LONG_RUN).ilog2();
    // The rows of a tile share what they read, as those of a matrix product or a filter do.
    let height = 1 << range.global[1].trailing_zeros().min(TILE[1].ilog2());
    if let Some(length) =
        good_divisor(row, TILE[0]).filter(|_| has_loops && run == LONG_RUN && height > 1)
    {
        let height = height.min(1 << (TILE[0] * TILE[1] / length).ilog2());
        return (Geometry { local_size: [length, height, 1], ..main }, None);
    }
    let length = if row < 2 * run { Some(row) } else { good_divisor(row, run) };
    let mut rest = None;
    let length = match length {
        Some(length) => length,
        None if !is_divisible => largest_divisor(row, 2 * run),
        None => {
            let mut ends = main;
            ends.global_size[0] = row % run;
            ends.global_offset[0] += row - row % run;
            ends.local_size = fill(ends.global_size, row % run, run);
            rest = Some(ends);
            main.global_size[0] -= row % run;
            run
        }
    };
    main.local_size = fill(main.global_size, length, run);
    (main, rest)
}

/// The groups that a kernel sees. They depend on the range alone, and so do the kernel's results.
pub(crate) fn as_given(range: &NdRange) -> Geometry {
    let chosen = || {
        let (most, row) = (most_visible(range), range.global[0]);
        let whole_packets = (1..=most / PACKET).rev().map(|packets| packets * PACKET);
        let length = whole_packets.into_iter().find(|&length| row.is_multiple_of(length));
        fill(range.global, length.unwrap_or_else(|| largest_divisor(row, most)), most)
    };
    Geometry {
        dimensions: range.dimensions,
        global_offset: range.offset,
        global_size: range.global,
        local_size: range.local.unwrap_or_else(chosen),
    }
}

/// A local size whose rows are whole sub-groups of `size`, if the usual choice has none and can.
pub(crate) fn in_sub_groups(range: &NdRange, size: u64) -> Option<[u64; 3]> {
    let row = range.global[0];
    let is_better = row.is_multiple_of(size) && !as_given(range).local_size[0].is_multiple_of(size);
    is_better.then(|| {
        let most = most_visible(range);
        fill(range.global, size * largest_divisor(row / size, most / size), most)
    })
}

/// The most work-items in a group that we choose. A small launch still gets several groups.
fn most_visible(range: &NdRange) -> u64 {
    (range.items() / 8).clamp(PACKET, VISIBLE_GROUP)
}

/// A divisor of `row` near `run` that leaves few lanes idle.
fn good_divisor(row: u64, run: u64) -> Option<u64> {
    let divides = |length: &u64| row.is_multiple_of(*length);
    let packets = (run / PACKET / 8).max(1)..=run / PACKET;
    let in_whole_packets = packets.rev().map(|packets| packets * PACKET).find(divides);
    let long_enough = || (4 * PACKET..2 * run).rev().find(divides);
    Some(run).filter(divides).or(in_whole_packets).or_else(long_enough)
}

/// Grows a group that is `length` long along y and z, to no more than `most` work-items.
fn fill(global: [u64; 3], length: u64, most: u64) -> [u64; 3] {
    let height = largest_divisor(global[1], most / length);
    [length, height, largest_divisor(global[2], most / (length * height))]
}

fn largest_divisor(number: u64, most: u64) -> u64 {
    (1..=most.min(number)).rev().find(|&divisor| number.is_multiple_of(divisor)).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits;

    #[test]
    fn plans_cover_each_range_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let global =
                [1 << 22, 300, 20].map(|most: u64| 1 + (random.u64(..most) >> random.u8(..12)));
            let range = NdRange::new(&global, None, Some(&[5, 6, 7])).unwrap();
            let [has_loops, has_packets, is_divisible] = [(); 3].map(|()| random.bool());
            let how =
                Regrouping { threads: random.u64(1..100), has_loops, has_packets, is_divisible };
            let (main, rest) = regroup(&range, how);
            assert!(rest.is_none() || is_divisible);
            let mut next = 5;
            for part in [main].into_iter().chain(rest) {
                assert_eq!(part.global_offset, [next, 6, 7]);
                assert_eq!(part.global_size[1..], global[1..]);
                assert!((0..3).all(|axis| part.global_size[axis] % part.local_size[axis] == 0));
                assert!(part.local_size.iter().product::<u64>() <= limits::WORK_GROUP_SIZE);
                next += part.global_size[0];
            }
            assert_eq!(next, 5 + global[0]);
        }
    }

    #[test]
    fn a_few_work_items_with_loops_each_get_a_group_unless_they_share_a_packet() {
        let how =
            Regrouping { threads: 2, has_loops: true, has_packets: false, is_divisible: true };
        let range = NdRange::new(&[4], None, None).unwrap();
        assert_eq!(regroup(&range, how).0.local_size, [1, 1, 1]);
        assert_eq!(
            regroup(&range, Regrouping { has_packets: true, ..how }).0.local_size,
            [4, 1, 1]
        );
    }
}
