//! Finds the pairs of a loop's accesses whose order a packet could change.
//!
//! A packet makes each access for all of its iterations before it makes the next access. So the
//! *first* of a pair, in a later iteration, overtakes the *second* in an earlier one.

use std::ops::Range;

use cranecl_ir::analysis::{Aliasing, Graph, Location};
use cranecl_ir::{Access, Block, Cell, Function, Space, Touch, Value};

use super::Plan;
use crate::frame::MAX_LANES;

/// A loop with more accesses is not looked at, as every pair would be.
const MOST_ACCESSES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stream {
    /// It advances by `stride` bytes in each iteration.
    pub address: Value,
    pub stride: i64,
    pub bytes: i64,
}

/// Two streams that have to be tested before the loop.
#[derive(PartialEq)]
pub(super) struct Dependence {
    pub accesses: [Stream; 2],
    /// For equal strides, the distances from the first to the second at which they collide.
    /// Otherwise they must not overlap anywhere in the strip.
    pub collisions: Option<Range<i64>>,
}

struct Found {
    value: Value,
    block: Block,
    address: Value,
    touch: Touch,
    location: Location,
}

/// None if two accesses are sure to collide, or cannot be tested.
pub(super) fn find(
    function: &Function,
    graph: &Graph,
    plan: &Plan,
    aliasing: &Aliasing<'_>,
) -> Option<Vec<Dependence>> {
    let (mut found, mut dependences) = (Vec::new(), Vec::new());
    for &block in graph.loops.blocks(plan.id) {
        for &value in &function.blocks[block].values {
            let Some(touch) = Touch::of(function.op(value)) else { continue };
            let access = function
                .op(value)
                .access()
                .map_or(Access::new(Cell::I32, Space::Generic), |it| it.0);
            let address = function.unchecked(touch.address);
            found.push(Found {
                value,
                block,
                address,
                touch,
                location: aliasing.locate(function, access, address),
            });
        }
    }
    (found.len() <= MOST_ACCESSES).then_some(())?;
    for (index, a) in found.iter().enumerate() {
        for b in found[index + 1..].iter().filter(|b| {
            (a.touch.writes || b.touch.writes) && a.location.may_share_object(&b.location)
        }) {
            let is_overtaken = plan.deferred.contains(&a.value) && !b.touch.writes;
            if a.address == b.address
                && plan.is_in_ring(function, a.address)
                && a.touch.unit == b.touch.unit
                && !is_overtaken
                && is_whole_element(function, a)
            {
                continue;
            }
            let stream = |it: &Found| {
                let stride =
                    plan.stride(graph, it.address).filter(|it| it.unsigned_abs() < 1 << 24)?;
                Some(Stream { address: it.address, stride, bytes: it.touch.unit.bytes().into() })
            };
            let [first, second] = [stream(a)?, stream(b)?];
            // Blocks of which neither leads to the other may run in either order.
            let is_ordered = graph.dominators.dominates(a.block, b.block) && !is_overtaken;
            let orders = [([first, second], i64::from(!is_overtaken), 1), ([second, first], 1, -1)];
            let count = if is_ordered || first.stride != second.stride { 1 } else { 2 };
            for (accesses, nearest, sign) in orders.into_iter().take(count) {
                let collisions =
                    (first.stride == second.stride).then(|| collisions(accesses, nearest));
                let dependence = Dependence { accesses, collisions };
                match &dependence.collisions {
                    Some(range) if a.location.base == b.location.base => (!range
                        .contains(&(sign * b.location.offset.wrapping_sub(a.location.offset))))
                    .then_some(())?,
                    _ if dependences.len() > MOST_ACCESSES => return None,
                    _ if dependences.contains(&dependence) => {}
                    _ => dependences.push(dependence),
                }
            }
        }
    }
    Some(dependences)
}

/// Whether the cells of an array's neighbouring elements are apart.
fn is_whole_element(function: &Function, access: &Found) -> bool {
    use cranecl_ir::{Op, PacketOp};
    matches!(*function.op(access.address), Op::Packet(PacketOp::Element { shift } | PacketOp::Interleaved { shift }, _)
        if access.touch.unit.bytes() <= 1 << shift)
}

/// The distances at which `first`, from `nearest` iterations later to a packet later, overlaps `second`.
fn collisions([first, second]: [Stream; 2], nearest: i64) -> Range<i64> {
    let [near, far] = [nearest, MAX_LANES as i64 - 1].map(|iterations| iterations * first.stride);
    near.min(far) - second.bytes + 1..near.max(far) + first.bytes
}
