//! Lists the legal strategies of a kernel, best guess first.

use cranecl_ir::analysis::{Axis, Does, Inputs};

use super::cost::{Packet, Profile};
use super::{Candidate, Extent, Lanes, Strategy, Wish};
use crate::Variant;
use crate::prepare::{Prepared, ScheduledRegion, blocking, loops};
use crate::target::Machine;

const WIDTHS: [u8; 5] = [4, 8, 16, 32, 64];
/// A packet's private memory should stay in the first-level cache.
const CACHE: f64 = 32768.0;
/// The bytes that a loop can read and find again in the second-level cache.
const SECOND_CACHE: f64 = 1048576.0;
/// The cost of a strategy grows with its largest region, and doubles at this many instructions.
/// Large code takes longer to compile, and the model is less sure of it.
const LARGE: f64 = 12_000.0;

/// The strategies that come closest to `wish`, of which there is at least one. `items` says what
/// the work-items along the prepared kernel's x are. `packed` has lanes from components.
pub(crate) fn list(
    prepared: &Prepared,
    packed: Option<&Prepared>,
    variant: &Variant,
    (machine, extent): (Machine, Extent),
    items: Lanes,
    wish: Wish,
) -> Vec<Candidate> {
    let height = variant.facts.local_size.map_or(1, |size| size[1]);
    let schedule = &prepared.schedule;
    let has_rows = height.is_multiple_of(2) && schedule.may_stack() && !variant.quick;
    let saved = schedule.saved_along_rows();
    // Rows gain by hiding a loop's latency, or by sharing the reads of a tile between barriers.
    let rows_along = |region: &ScheduledRegion| {
        let may_gain = !region.graph.loops.is_empty() || schedule.regions.len() > 1;
        (has_rows && may_gain).then_some(Inputs {
            axis: Axis::Dimension(1),
            saved: &saved,
            ..Inputs::default()
        })
    };
    let profiles: Vec<_> = (schedule.regions.iter())
        .map(|it| Profile::new(it, &it.shapes, prepared, rows_along(it), extent))
        .collect();
    let scalar = |profile: &Profile| profile.scalar(1);
    let strategy = Strategy {
        lanes: Lanes::Scalar,
        width: 1,
        vector_bits: machine.vector_bits().min(256),
        rows: 1,
        block: 0,
    };
    // Sub-groups without packets run in turns, at a call for each operation.
    let turns = if prepared.uses_sub_groups { 20.0 } else { 1.0 };
    let cost = turns * profiles.iter().map(scalar).sum::<f64>() / extent.threads[1] as f64;
    let mut candidates = vec![Candidate { strategy, cost }];

    let most_rows = if profiles.iter().any(|it| it.may_stack) {
        1 << height.trailing_zeros().min(2)
    } else {
        1
    };
    let has_packets =
        machine.has_vectors && schedule.regions.iter().any(|it| it.obstacle.is_none());
    let is_sized = variant.facts.local_size.is_some() || wish.block.is_some();
    let block = (has_packets && is_sized && !variant.quick)
        .then(|| block(prepared, extent, wish))
        .flatten();
    for packet in packets(prepared, machine, most_rows).filter(|_| has_packets) {
        let (width, rows) = (u64::from(packet.width), f64::from(packet.rows));
        let row = if prepared.is_flat {
            extent.local_size.iter().product()
        } else {
            extent.local_size[0]
        };
        let is_whole = variant.facts.local_size.is_some() && row.is_multiple_of(width);
        let idle =
            row.next_multiple_of(width) as f64 / row as f64 * if is_whole { 1.0 } else { 1.1 };
        let private = prepared.summary().private_bytes as f64 * width as f64 * rows;
        let crowding = 1.0 + 0.25 * (private / CACHE).log2().max(0.0);
        let costs =
            profiles.iter().zip(&schedule.regions).map(|(profile, region)| match region.obstacle {
                Some(_) => scalar(profile),
                None => {
                    let packet =
                        Packet { rows: if profile.may_stack { packet.rows } else { 1 }, ..packet };
                    // A packet that a branch splits runs both ways, each under a mask.
                    let split = if width > profile.grain {
                        1.0 + 2.0 * (width as f64 / row as f64).min(1.0)
                    } else {
                        1.0
                    };
                    profile.per_lane(packet) * idle * crowding * split
                }
            });
        let size = profiles.iter().map(|profile| profile.size(packet)).fold(0.0, f64::max);
        let cost = costs.sum::<f64>() * (1.0 + size / LARGE) / extent.threads[0] as f64;
        let vector_bits = packet.machine.vector_bits();
        let strategy = Strategy {
            lanes: items,
            width: packet.width,
            vector_bits,
            rows: packet.rows,
            block: 0,
        };
        candidates.push(Candidate { strategy, cost });
        if let Some((block, gain)) = block {
            let strategy = Strategy { block, ..strategy };
            candidates.push(Candidate { strategy, cost: cost * gain });
        }
    }
    if machine.has_vectors
        && !prepared.uses_sub_groups
        && wish.lanes.is_none_or(|it| it == Lanes::Loop)
    {
        let scalar = profiles.iter().map(scalar).sum();
        candidates.extend(along_loops(prepared, (machine, extent), scalar));
    }
    if let Some(packed) = packed.or(Some(prepared).filter(|it| it.lanes == Lanes::Components)) {
        candidates.extend(of_components(packed, prepared.run_length, variant, (machine, extent)));
    }
    candidates.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    closest(candidates, wish)
}

/// How many iterations to block the long loops by, if they can be blocked, and the factor by which
/// that is expected to change the time.
fn block(prepared: &Prepared, extent: Extent, wish: Wish) -> Option<(u16, f64)> {
    let items = extent.local_size.iter().product::<u64>();
    // Each packet then needs private memory of its own.
    let fits = prepared.summary().private_bytes.saturating_mul(items) as f64 <= CACHE;
    let is_plain = !prepared.uses_sub_groups && !prepared.summary().does.contains(Does::WAIT);
    let loops = match &prepared.schedule.regions[..] {
        [region] if fits && is_plain && region.obstacle.is_none() => {
            blocking::long_loops(&region.function, &region.graph)
        }
        _ => Vec::new(),
    };
    let widest = loops.into_iter().max_by_key(|it| it.stride)?;
    let (is_far, span) = (widest.stride >= 1024, widest.trips.map(|it| it * widest.stride as f64));
    // Lines that lie far apart compete for a few sets of the cache, so only a few of them stay.
    let block = wish.block.unwrap_or(if is_far { 16 } else { 128 });
    let is_open = wish.block.is_some() || span.is_none_or(|it| it >= SECOND_CACHE);
    let gain = if is_far && span.is_some_and(|it| it > 8.0 * SECOND_CACHE) { 0.9 } else { 1.1 };
    (is_open && block > 0).then_some((block, gain))
}

/// The strategies whose lanes are iterations, for a kernel that takes `scalar` cycles without.
fn along_loops(
    prepared: &Prepared,
    (machine, extent): (Machine, Extent),
    scalar: f64,
) -> Vec<Candidate> {
    let (calls, mut profiles, mut has_serial_strips) = (&prepared.calls, Vec::new(), false);
    let is_open = prepared.lanes != Lanes::Loop;
    for it in prepared.schedule.regions.iter().filter(|_| is_open) {
        for plan in loops::choose(&it.function, &it.graph, calls, &prepared.assumptions) {
            if plan.is_serial {
                has_serial_strips = true;
                continue;
            }
            profiles.push((
                Profile::new(it, &plan.shapes, prepared, None, extent),
                &it.graph,
                plan.id,
            ));
        }
    }
    // The loops of helpers are not looked at, so only timing can tell.
    let has_strips = !prepared.bodies.is_empty()
        || !profiles.is_empty()
        || is_open && loops::helpers(calls, prepared.kernel).next().is_some();
    let candidate = |packet: Packet| {
        let saving: f64 =
            profiles.iter().map(|(profile, graph, id)| profile.saving(graph, *id, packet)).sum();
        let size: f64 = profiles.iter().map(|it| it.0.size(packet)).fold(0.0, f64::max);
        // Among equals, two registers for each value are the safest guess.
        let doubt = 1.02
            + 0.01 * (f64::from(packet.width) / packet.machine.lanes() as f64 / 2.0).log2().abs();
        let unrolling = if has_serial_strips && extent.has_few_items { 0.9 } else { 1.0 };
        let cost = (scalar - saving).max(scalar / 64.0) * unrolling * doubt * (1.0 + size / LARGE)
            / extent.threads[1] as f64;
        let strategy = Strategy {
            lanes: Lanes::Loop,
            width: packet.width,
            vector_bits: packet.machine.vector_bits(),
            rows: 1,
            block: 0,
        };
        Candidate { strategy, cost }
    };
    // Serial strips are the same at every width.
    let count = if has_strips { usize::MAX } else { has_serial_strips.into() };
    packets(prepared, machine, 1).take(count).map(candidate).collect()
}

/// The strategies whose lanes are components. `run_length` is 0 if a wish has already fixed the
/// size of a register.
fn of_components(
    packed: &Prepared,
    run_length: u8,
    variant: &Variant,
    (machine, extent): (Machine, Extent),
) -> Vec<Candidate> {
    let axis = |rows| stacking_axis(variant, rows).filter(|_| packed.schedule.may_stack());
    let profile = |it: &ScheduledRegion| {
        let along = axis(2)
            .filter(|_| !it.graph.loops.is_empty())
            .map(|it| Inputs { axis: Axis::Dimension(it), ..Inputs::default() });
        Profile::new(it, &it.shapes, packed, along, extent)
    };
    let profiles: Vec<Profile> = packed.schedule.regions.iter().map(profile).collect();
    let stacks =
        |&rows: &u8| rows == 1 || axis(rows).is_some() && profiles.iter().any(|it| it.may_stack);
    let widest = machine
        .limited_to(if run_length == 0 { 512 } else { 32 * u16::from(run_length) })
        .vector_bits();
    // Narrower registers also take the shorter vectors.
    let sizes = [(widest, 1.0), (widest / 2, 1.3)]
        .into_iter()
        .filter(|it| it.0 == widest || it.0 >= 128 && run_length > 0);
    let candidate = |(vector_bits, doubt): (u16, f64), rows: u8| {
        let cycles: f64 = profiles.iter().map(|it| it.scalar(rows)).sum();
        let strategy = Strategy {
            lanes: Lanes::Components,
            width: (vector_bits / 32) as u8,
            vector_bits,
            rows,
            block: 0,
        };
        Candidate {
            strategy,
            cost: cycles * doubt * (0.97 + 0.03 * f64::from(rows)) / extent.threads[1] as f64,
        }
    };
    sizes
        .flat_map(|size| {
            [1, 2, 4].into_iter().filter(stacks).map(move |rows| candidate(size, rows))
        })
        .collect()
}

/// Where lanes are not work-items: the dimension along which `rows` work-items can run in lockstep,
/// which is y or else x.
pub(crate) fn stacking_axis(variant: &Variant, rows: u8) -> Option<u8> {
    [1, 0].into_iter().find(|&axis| {
        variant.facts.local_size.is_some_and(|it| it[usize::from(axis)].is_multiple_of(rows.into()))
    })
}

/// The packets that `machine` can run.
fn packets(prepared: &Prepared, machine: Machine, most_rows: u8) -> impl Iterator<Item = Packet> {
    let mut packets = Vec::new();
    for bits in [128, 256, 512].into_iter().filter(|&bits| bits <= machine.vector_bits()) {
        let machine = machine.limited_to(bits);
        for width in WIDTHS.into_iter().filter(|&width| usize::from(width) >= machine.lanes()) {
            let is_legal = !prepared.uses_sub_groups
                || width == prepared.sub_group_size && (bits <= 256 || width > 16);
            let rows = [1, 2, 4].into_iter().filter(|&rows| rows <= most_rows && is_legal);
            packets.extend(rows.map(|rows| Packet { width, rows, machine }));
        }
    }
    // Where there are wider registers, those of 128 bits only serve packets that fill no other.
    packets.into_iter().filter(move |it| it.machine.is_wide || !machine.is_wide || it.width == 4)
}

/// Narrows `candidates` by each part of `wish` that some of them can fulfil.
fn closest(mut candidates: Vec<Candidate>, wish: Wish) -> Vec<Candidate> {
    let mut prefer = |is_wanted: &dyn Fn(&Strategy) -> bool| {
        if candidates.iter().any(|it| is_wanted(&it.strategy)) {
            candidates.retain(|it| is_wanted(&it.strategy));
        }
    };
    let lanes = wish.lanes;
    if let Some(lanes) = lanes {
        prefer(&|it| it.lanes == lanes);
        prefer(&|it| it.lanes.are_items() == lanes.are_items());
    }
    if wish.is_forcing() {
        prefer(&|it| it.block == wish.block.unwrap_or(0));
    }
    if let Some(width) = wish.width {
        prefer(&|it| lanes.is_some() || it.lanes.are_items() == (width > 1));
        prefer(&|it| it.width == width);
        prefer(&|it| it.rows == wish.rows.unwrap_or(1));
        // The registers are the widest that the packet fills.
        for bits in [512, 256] {
            prefer(&|it| it.vector_bits == bits);
        }
    }
    prefer(&|it| wish.rows.is_none_or(|rows| it.rows == rows));
    prefer(&|it| lanes.is_none() || Some(it.vector_bits) == wish.vector_bits);
    candidates
}
