//! Lists the legal strategies of a kernel, best guess first.

use cranecl_ir::analysis::Shape;
use cranecl_ir::edit::instructions;
use cranecl_ir::{Position, Touch};

use super::cost::{Packet, Profile};
use super::{Candidate, Extent, Lanes, Strategy, Wish};
use crate::Variant;
use crate::prepare::Prepared;
use crate::target::Machine;

const WIDTHS: [u8; 5] = [4, 8, 16, 32, 64];
/// A packet's private memory should stay in the first-level cache.
const CACHE: f64 = 32768.0;
/// The cycles that it takes to start a packet, and to go on to another region.
const PACKET_OVERHEAD: f64 = 3.0;
/// Code of this many instructions has to be twice as fast to be the first guess. Larger code takes
/// longer to compile, and the model is less sure of it.
const LARGE: f64 = 12_000.0;

/// The strategies that come closest to `wish`, of which there is at least one. `items` says what
/// the work-items along the prepared kernel's x are.
pub(crate) fn list(
    prepared: &Prepared,
    variant: &Variant,
    (machine, extent): (Machine, Extent),
    items: Lanes,
    wish: Wish,
) -> Vec<Candidate> {
    let height = variant.facts.local_size.map_or(1, |size| size[1]);
    let schedule = &prepared.schedule;
    let has_rows = height.is_multiple_of(2) && schedule.may_stack() && !variant.quick;
    let profiles: Vec<_> = (schedule.regions.iter())
        .map(|it| Profile::new(&it.function, &it.graph, &it.shapes, &prepared.calls, has_rows))
        .collect();
    let scalar = |profile: &Profile| profile.scalar() + PACKET_OVERHEAD;
    let strategy = Strategy {
        lanes: Lanes::Scalar,
        width: 1,
        vector_bits: machine.vector_bits().min(256),
        rows: 1,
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
    for packet in packets(prepared, variant, machine, wish, most_rows).filter(|_| has_packets) {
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
                    (profile.per_lane(packet) + PACKET_OVERHEAD / width as f64) * idle * crowding
                }
            });
        let size: f64 = profiles.iter().map(|profile| profile.size(packet)).sum();
        let cost = costs.sum::<f64>() * (1.0 + size / LARGE) / extent.threads[0] as f64;
        let vector_bits = packet.machine.vector_bits();
        let strategy =
            Strategy { lanes: items, width: packet.width, vector_bits, rows: packet.rows };
        candidates.push(Candidate { strategy, cost });
    }
    candidates.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    closest(candidates, wish)
}

/// The packets of work-items that `machine` can run.
fn packets(
    prepared: &Prepared,
    variant: &Variant,
    machine: Machine,
    wish: Wish,
    most_rows: u8,
) -> impl Iterator<Item = Packet> {
    let mut packets = Vec::new();
    for bits in [128, 256, 512].into_iter().filter(|&bits| bits <= machine.vector_bits()) {
        let machine = machine.limited_to(bits);
        for width in WIDTHS.into_iter().filter(|&width| usize::from(width) >= machine.lanes()) {
            let is_legal = match prepared.uses_sub_groups {
                true => width == prepared.sub_group_size && bits <= 256,
                false => {
                    !variant.quick || wish.is_forcing() || usize::from(width) == machine.lanes()
                }
            };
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

/// What in the source holds the kernel back, and what could be done about it.
pub(crate) fn advice(prepared: &Prepared, extent: Extent) -> Vec<(Position, String)> {
    let mut advice = Vec::new();
    for region in &prepared.schedule.regions {
        advice.extend(region.obstacle.map(|it| (region.position, it.advice().into())));
        let (function, graph) = (&region.function, &region.graph);
        for value in instructions(function, &graph.cfg) {
            let is_hot =
                graph.definitions.block(value).is_some_and(|it| graph.loops.block_depth(it) > 0);
            if let Some(Touch { address, unit, .. }) =
                Touch::of(function.op(value)).filter(|_| is_hot)
                && let Shape::Strided(stride) = region.shapes.of(address)
                && stride.unsigned_abs() > 4 * u64::from(unit.bytes())
            {
                let text = format!(
                    "neighbouring work-items are {stride} bytes apart here; \
                     lay the data out so that they use neighbouring elements"
                );
                advice.push((function.values[value].position, text));
            }
        }
    }
    let start = prepared.schedule.regions[0].position;
    if prepared.schedule.regions.len() > 1 && extent.local_size[0] < 8 {
        advice.push((start, "the work-groups are narrow; make them a multiple of 16 wide".into()));
    }
    advice.dedup_by_key(|it| it.0.line);
    advice
}
