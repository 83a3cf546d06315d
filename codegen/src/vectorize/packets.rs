//! Runs one region for every packet of a work-group, and finds the region that follows.
//!
//! ```text
//! for z in 0..depth { for y in 0..height { for x in (0..row).step_by(width) { region } } }
//! ```

use cranecl_ir::analysis::Shape;
use cranecl_ir::edit::{instructions, size_of};
use cranecl_ir::{
    BinaryOp, Block, Builder, Condition, ConvertOp, Op, PacketOp, Type, UnaryOp, Value,
};

use super::Vectorizer;
use super::emitter::{Emitter, Scope, fill};
use super::group::{Group, context};
use crate::prepare::ScheduledRegion;
use crate::prepare::regions::Saved;
use crate::strategy::stacking_axis;

/// The most instructions in a kernel that is compiled both for whole packets and for partial ones.
const MOST_COPIED: usize = 150;

/// A loop with its test at the bottom, which also carries the region that runs next.
struct Counter {
    head: Block,
    value: Value,
    next_region: Value,
}

impl Vectorizer<'_> {
    /// Loads the saved values that are the same for the whole group and that `region` uses. That
    /// has to come before its first packet, which may overwrite them.
    fn shared_values(
        &self,
        builder: &mut Builder<'_>,
        group: &Group<'_>,
        region: &ScheduledRegion,
    ) -> Vec<Option<Value>> {
        let (saved, mut values) = (&self.prepared.schedule.saved, Vec::new());
        for value in instructions(&region.function, &region.graph.cfg) {
            if let Op::Packet(PacketOp::Restore(number), _) = *region.function.op(value)
                && let Saved { ty, is_shared: true, .. } = saved[number as usize]
            {
                let address =
                    builder.ptr_offset(group.memory, group.storage.saved[number as usize].0 as i64);
                values.resize(values.len().max(number as usize + 1), None);
                values[number as usize] = Some(fill(builder, address, ty, 1));
            }
        }
        values
    }

    /// Runs a region for every packet of the group, and gives the number of the next and the
    /// counter of rows.
    pub(super) fn region(
        &mut self,
        builder: &mut Builder<'_>,
        group: &Group<'_>,
        region: &ScheduledRegion,
        number: usize,
    ) -> (Value, Value) {
        let packet_width = self.width(region);
        let (width, lanes) = (i64::from(packet_width), group.storage.lanes as i64);
        let shared = self.shared_values(builder, group, region);
        let mut next_region = builder.int(Type::I32, -1);
        let mut counters = Vec::new();
        for _ in 0..3 {
            let (from, head) = (builder.block, builder.function.add_block());
            builder.jump(head);
            builder.block = head;
            let zero = builder.int(Type::I64, 0);
            next_region = builder.phi(Type::I32, vec![(from, next_region)]);
            counters.insert(
                0,
                Counter { head, value: builder.phi(Type::I64, vec![(from, zero)]), next_region },
            );
        }
        let known = group.local_size.map(|size| builder.function.as_constant(size));
        let steps = [width, 1, 1];
        let runs_once = |d: usize| known[d].is_some_and(|size| size <= steps[d] as u64);
        let id = [0, 1, 2]
            .map(|d| if runs_once(d) { builder.int(Type::I64, 0) } else { counters[d].value });

        let all = builder.int(Type::Bool, 1);
        // How many lanes are work-items, unless all are.
        let present =
            (width > 1 && known[0].is_none_or(|size| size % width as u64 != 0)).then(|| {
                let left = builder.binary(BinaryOp::Sub, group.local_size[0], id[0]);
                let left = builder.binary_constant(BinaryOp::UMin, left, width);
                builder.convert(ConvertOp::Truncate, left, Type::I32)
            });
        let mask = present.map_or(all, |count| {
            let numbers = builder.packet(PacketOp::Steps(1), &[], Type::I32, packet_width);
            builder.compare(Condition::SLt, numbers, count)
        });
        let (memory, first_lane) = match group.context_size {
            0 => (group.memory, builder.int(Type::I64, 0)),
            _ => (
                context(builder, group, id),
                builder.binary_constant(BinaryOp::And, id[0], lanes - width),
            ),
        };
        let params = group.params.clone();
        let scope = Scope {
            params,
            mask,
            ids: Some((id, group.id)),
            storage: group.storage,
            memory,
            first_lane,
            first_memory: group.memory,
            shared: &shared,
        };
        let source = (&region.function, &region.graph, &region.shapes);
        let mut ends = group.local_size;
        if !runs_once(0) {
            let out = Builder::new(builder.function, builder.block);
            ends[0] =
                Emitter::new(self, source, scope.clone(), out, packet_width).end_of_work(ends[0]);
        }
        // Only a row's last packet can be partial, so a small kernel gets a copy with no mask.
        let is_small = size_of(&region.function, region.graph.cfg.order()) <= MOST_COPIED
            && self.prepared.schedule.regions.len() == 1
            && !self.variant.quick;
        let joined = present.filter(|_| is_small && !runs_once(0)).map(|count| {
            let [whole, partial, joined] = [(); 3].map(|()| builder.function.add_block());
            let lanes = builder.int(Type::I32, width);
            let is_whole = builder.compare(Condition::Eq, count, lanes);
            builder.branch(is_whole, whole, partial);
            let (scope, out) =
                (Scope { mask: all, ..scope.clone() }, Builder::new(builder.function, whole));
            let mut emitter = Emitter::new(self, source, scope, out, packet_width);
            emitter.function();
            emitter.out.jump(joined);
            builder.block = partial;
            joined
        });
        let out = Builder::new(builder.function, builder.block);
        let mut emitter = Emitter::new(self, source, scope, out, packet_width);
        let next = match group.next_regions {
            Some(saved) => emitter.run_arrivals(saved, region, number, next_region),
            None => match (&region.successors[..], &emitter.function()[..]) {
                (&[_, _, ..], &[next]) => emitter.agree_on(next, next_region, region),
                _ => next_region,
            },
        };
        if region.polls {
            emitter.poll();
        }
        builder.block = emitter.out.block;
        if let Some(joined) = joined {
            builder.jump(joined);
            builder.block = joined;
        }

        let axis = stacking_axis(self.variant, self.strategy.rows)
            .filter(|_| !self.strategy.lanes.are_items());
        let row = counters[usize::from(axis.unwrap_or(1))].value;
        for (dimension, counter) in counters.into_iter().enumerate().filter(|&(d, _)| !runs_once(d))
        {
            let value = builder.binary_constant(BinaryOp::Add, counter.value, steps[dimension]);
            builder.add_incoming(counter.value, builder.block, value);
            builder.add_incoming(counter.next_region, builder.block, next);
            let has_more = builder.compare(Condition::ULt, value, ends[dimension]);
            let after = builder.function.add_block();
            builder.branch(has_more, counter.head, after);
            builder.block = after;
        }
        (next, row)
    }
}

impl Emitter<'_, '_> {
    /// Runs region `number` for the lanes that have reached it, and saves each one's next region.
    /// Gives the unsigned minimum of `earlier` and of `next - 1` over the lanes. Subtracting 1
    /// makes `FINISHED` the greatest, so that it is chosen last.
    fn run_arrivals(
        &mut self,
        saved: u32,
        region: &ScheduledRegion,
        number: usize,
        earlier: Value,
    ) -> Value {
        let ((place, ..), present) = (self.saved_place(saved, Type::I32), self.scope.mask);
        let own = self.out.int(Type::I32, number as i64);
        let reached = if number == 0 { own } else { self.fill(place, Type::I32, self.width) };
        let has_arrived = self.out.compare(Condition::Eq, reached, own);
        let safety = self.vectorizer.variant.safety;
        if region.waits && safety.tests_accesses() {
            let is_elsewhere = self.out.unary(UnaryOp::Not, has_arrived);
            self.check_barrier(is_elsewhere, region.position, safety.stops_at_faults());
        }
        let entering = if number == 0 { present } else { self.masked(has_arrived) };
        let run = |emitter: &mut Self| {
            if emitter.width > 1 {
                emitter.scope.mask = entering;
            }
            let next = emitter.function().first().map_or(own, |&next| emitter.lanes(next));
            let next = emitter.out.select(entering, next, reached);
            emitter.spill(place, next, emitter.width);
            vec![next]
        };
        let any = self.any(entering);
        let next = self.either(any, self.width, run, |_| vec![reached])[0];
        (self.mask, self.scope.mask) = (present, present);
        let before_next = self.out.binary_constant(BinaryOp::Add, next, -1);
        self.least(before_next, earlier)
    }

    /// The least, unsigned, of `start` and the active lanes of `numbers`. Few packets lower it.
    fn least(&mut self, numbers: Value, start: Value) -> Value {
        let (from, present) = (self.out.block, self.mask);
        let [test, lower, done] = [false, true, false].map(|is_cold| self.new_block(is_cold));
        self.out.jump(test);
        self.out.block = test;
        let least = self.out.phi(Type::I32, vec![(from, start)]);
        let is_less = self.out.compare(Condition::ULt, numbers, least);
        self.mask = self.masked(is_less);
        let any = self.any(self.mask);
        self.out.branch(any, lower, done);
        self.out.block = lower;
        let lesser = self.first_active(&[(numbers, Shape::Varying)])[0];
        self.out.add_incoming(least, self.out.block, lesser);
        self.out.jump(test);
        (self.out.block, self.mask) = (done, present);
        least
    }

    /// The region that this packet goes to. If accesses are tested, the launch stops unless all
    /// lanes agree with each other and with the `earlier` packets. Otherwise some would restore
    /// values that they never saved.
    fn agree_on(&mut self, next: Value, earlier: Value, region: &ScheduledRegion) -> Value {
        let (lanes, shape) = self.kept(next);
        let first = match shape {
            // Lane 0 of a packet is always a work-item.
            Shape::Varying => self.out.packet(PacketOp::Lane(0), &[lanes], Type::I32, 1),
            Shape::Strided(_) => lanes,
        };
        if self.vectorizer.variant.safety.tests_accesses()
            && !self.vectorizer.prepared.schedule.is_certain
        {
            let none = self.out.int(Type::I32, -1);
            let is_first = self.out.compare(Condition::Eq, earlier, none);
            let expected = self.out.select(is_first, first, earlier);
            let differs = self.out.push(Op::Compare(Condition::Ne, lanes, expected), Type::Bool);
            self.check_barrier(differs, region.barrier, true);
        }
        first
    }
}
