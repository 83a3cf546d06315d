//! Builds the function that runs work-groups: a loop over groups, and in it the code that goes from
//! region to region in the schedule's [`Order`]. `packets` runs each region for the group.

use cranecl_ir::analysis::Shape;
use cranecl_ir::{
    BinaryOp, Block, Builder, Cell, Condition, ConvertOp, Function, PacketOp, Terminator, Type,
    Value,
};

use super::emitter::{Emitter, Scope};
use super::storage::Storage;
use super::{Vectorizer, rows};
use crate::frame::{Service, Word, header, own_memory, status};
use crate::prepare::regions::FINISHED;
use crate::prepare::{Order, Schedule};

/// What stays the same for one work-group.
pub(super) struct Group<'g> {
    pub params: Vec<Value>,
    pub id: [Value; 3],
    /// What the loops over packets count to.
    pub local_size: [Value; 3],
    pub storage: &'g Storage,
    /// The storage of the first packet, and the distance to the next one's. Without barriers a
    /// packet is done before the next starts, so all share one.
    pub memory: Value,
    pub context_size: u64,
    /// If work-items may go different ways, the number of the saved value that holds each one's
    /// next region.
    pub next_regions: Option<u32>,
}

impl Vectorizer<'_> {
    pub(super) fn group_function(&mut self) -> Function {
        let kernel = &self.prepared.functions[&self.prepared.kernel];
        let mut out = self.new_function(kernel.name.clone());
        let mut builder = Builder::new(&mut out, Function::ENTRY);
        let plan = &self.prepared.schedule;
        let (storage, next_regions) = self.storage();
        let storage = &storage;
        let memory = if plan.regions.len() == 1 {
            let offset = self.layout.allocate(storage.size, storage.align);
            self.tables.private.extend(storage.exposed(Some(offset)));
            builder.frame_address(offset)
        } else {
            self.tables.private.extend(storage.exposed(None));
            self.layout.align = self.layout.align.max(storage.align);
            self.layout.context_size = storage.size.next_multiple_of(storage.align);
            self.layout.context_lanes = storage.lanes;
            builder.frame_word(header!(contexts), Type::Ptr)
        };
        let params = (0..).zip(&kernel.params);
        let params = params
            .map(|(i, &ty)| builder.frame_word(self.layout.word(Word::Argument(i)), ty))
            .collect();
        let mut local_size = [0, 1, 2].map(|dimension| match self.variant.facts.local_size {
            Some(size) => builder.int(Type::I64, size[dimension] as i64),
            None => builder.frame_word(header!(local_size[dimension]), Type::I64),
        });
        if self.prepared.is_flat && plan.order != Order::InTurns {
            let one = builder.int(Type::I64, 1);
            let items = match self.variant.facts.local_size {
                Some(size) => builder.int(Type::I64, size.iter().product::<u64>() as i64),
                None => local_size.iter().fold(one, |n, &it| builder.binary(BinaryOp::Mul, n, it)),
            };
            local_size = [items, one, one];
        }

        let first_id = [0, 1, 2].map(|dimension| {
            let address = builder.frame_address(header!(group_id[dimension]).into());
            builder.load(own_memory(Cell::I64), address)
        });
        let count = builder.frame_word(header!(groups), Type::I64);
        let [head, finished] = [(); 2].map(|()| builder.function.add_block());
        builder.jump(head);
        builder.block = head;
        let id = first_id.map(|first| builder.phi(Type::I64, vec![(Function::ENTRY, first)]));
        let left = builder.phi(Type::I64, vec![(Function::ENTRY, count)]);
        for (dimension, id) in id.into_iter().enumerate() {
            let address = builder.frame_address(header!(group_id[dimension]).into());
            builder.store(own_memory(Cell::I64), address, id);
        }
        let group = Group {
            params,
            id,
            local_size,
            storage,
            memory,
            context_size: self.layout.context_size,
            next_regions,
        };

        let mut row_counters = Vec::new();
        if plan.order == Order::InTurns {
            self.turns(&mut builder, &group, plan, finished);
        } else if next_regions.is_some() {
            self.parting_regions(&mut builder, &group, plan, finished);
        } else {
            row_counters = self.regions(&mut builder, &group, plan, finished);
        }

        builder.block = finished;
        let mut carry = builder.int(Type::I64, 1);
        for (dimension, id) in id.into_iter().enumerate() {
            let (next, zero) =
                (builder.binary(BinaryOp::Add, id, carry), builder.int(Type::I64, 0));
            let count = builder.frame_word(header!(group_counts[dimension]), Type::I64);
            let wraps = builder.compare(Condition::Eq, next, count);
            let next = builder.select(wraps, zero, next);
            builder.add_incoming(id, finished, next);
            carry = builder.convert(ConvertOp::ZeroExtend, wraps, Type::I64);
        }
        let (next, done) =
            (builder.binary_constant(BinaryOp::Add, left, -1), builder.function.add_block());
        builder.add_incoming(left, finished, next);
        let zero = builder.int(Type::I64, status::DONE);
        let has_more = builder.compare(Condition::Ne, next, zero);
        builder.branch(has_more, head, done);
        builder.block = done;
        builder.terminate(Terminator::Return(vec![zero]));
        let rows = self.strategy.rows;
        if rows > 1 && !rows::stack(&mut out, &row_counters, rows) {
            self.strategy.rows = 1;
        }
        out
    }

    /// The memory of a packet, and [`Group::next_regions`].
    fn storage(&mut self) -> (Storage, Option<u32>) {
        let schedule = &self.prepared.schedule;
        let lanes = schedule.regions.iter().map(|region| self.width(region)).max().unwrap_or(1);
        let mut storage = Storage::new(&self.prepared.functions[&self.prepared.kernel], lanes);
        for saved in &schedule.saved {
            storage.add_saved(saved.ty, saved.shape);
            self.remarks.push(match saved.shape {
                _ if saved.is_shared => {
                    (saved.position, "saved across a barrier once for the group")
                }
                Shape::Varying => (saved.position, "saved across a barrier for each work-item"),
                Shape::Strided(_) => {
                    (saved.position, "saved across a barrier once for each packet")
                }
            });
        }
        let next_regions = matches!(schedule.order, Order::Parting | Order::Yielding).then(|| {
            storage.add_saved(Type::I32, Shape::Varying);
            schedule.saved.len() as u32
        });
        (storage, next_regions)
    }

    /// Runs the regions of a group one after another, and goes on at `finished`. Gives the counter
    /// of each loop over rows, for [`rows::stack`].
    fn regions(
        &mut self,
        builder: &mut Builder<'_>,
        group: &Group<'_>,
        plan: &Schedule,
        finished: Block,
    ) -> Vec<Value> {
        let mut row_counters = Vec::new();
        let mut starts: Vec<Block> =
            plan.regions.iter().map(|_| builder.function.add_block()).collect();
        builder.jump(starts[0]);
        let first = std::mem::replace(&mut starts[FINISHED], finished);
        for (number, region) in plan.regions.iter().enumerate() {
            builder.block = if number == 0 { first } else { starts[number] };
            let (next, row) = self.region(builder, group, region, number);
            row_counters.extend(
                (region.obstacle.is_none() || !self.strategy.lanes.are_items()).then_some(row),
            );
            dispatch(builder, next, &region.successors, &starts);
        }
        row_counters
    }

    /// Runs the regions of a group whose work-items may go different ways. The next is always the
    /// lowest-numbered one that some work-item has reached, so none passes a barrier while another
    /// has merely yielded.
    fn parting_regions(
        &mut self,
        builder: &mut Builder<'_>,
        group: &Group<'_>,
        plan: &Schedule,
        finished: Block,
    ) {
        let mut starts: Vec<Block> =
            plan.regions.iter().map(|_| builder.function.add_block()).collect();
        let (first, hub) = (starts[0], builder.function.add_block());
        builder.jump(first);
        starts[FINISHED] = finished;
        builder.block = hub;
        let chosen = builder.phi(Type::I32, Vec::new());
        let wide = builder.convert(ConvertOp::ZeroExtend, chosen, Type::I64);
        search(builder, wide, 0, &starts);
        for (number, region) in plan.regions.iter().enumerate() {
            builder.block = if number == 0 { first } else { starts[number] };
            let (before_next, _) = self.region(builder, group, region, number);
            let mut next = builder.binary_constant(BinaryOp::Add, before_next, 1);
            if plan.order == Order::Yielding
                && plan.regions.get(number + 1).is_some_and(|later| !later.waits)
            {
                // Those that yielded later in the kernel get their turn before anyone gets another.
                let [own, later] = [number, number + 1].map(|it| builder.int(Type::I32, it as i64));
                let goes_back = builder.compare(Condition::ULt, before_next, own);
                next = builder.select(goes_back, later, next);
            }
            builder.add_incoming(chosen, builder.block, next);
            builder.jump(hub);
        }
    }

    /// Runs one work-item at a time, in the order that `run::turns` gives, and then goes on at
    /// `finished`.
    fn turns(
        &mut self,
        builder: &mut Builder<'_>,
        group: &Group<'_>,
        plan: &Schedule,
        finished: Block,
    ) {
        let (from, [head, run, over, failed]) =
            (builder.block, [(); 4].map(|()| builder.function.add_block()));
        builder.jump(head);
        builder.block = head;
        let [none, zero, done] = [-1, 0, !status::DONE].map(|n| builder.int(Type::I64, n));
        let last = builder.phi(Type::I64, vec![(from, none)]);
        let service = builder.frame_word(self.layout.word(Word::Service(Service::Turn)), Type::Ptr);
        let next = builder.packet(PacketOp::Invoke, &[service, last, zero], Type::I64, 1);
        let is_over = builder.compare(Condition::SLt, next, zero);
        builder.branch(is_over, over, run);
        builder.block = over;
        let is_done = builder.compare(Condition::Eq, next, done);
        builder.branch(is_done, finished, failed);
        builder.block = failed;
        let status = builder.binary(BinaryOp::Xor, next, none);
        builder.terminate(Terminator::Return(vec![status]));

        builder.block = run;
        let id = [0, 1, 2].map(|dimension| {
            let address = builder.frame_address(header!(local_id[dimension]).into());
            builder.load(own_memory(Cell::I64), address)
        });
        let (memory, mask) = (context(builder, group, id), builder.int(Type::Bool, 1));
        let starts: Vec<Block> =
            plan.regions.iter().map(|_| builder.function.add_block()).collect();
        search(builder, next, 0, &starts);
        for (region, start) in plan.regions.iter().zip(starts) {
            let (params, ids, storage) =
                (group.params.clone(), Some((id, group.id)), group.storage);
            let scope = Scope {
                params,
                mask,
                ids,
                storage,
                memory,
                first_lane: zero,
                first_memory: group.memory,
                shared: &[],
            };
            let source = (&region.function, &region.graph, &region.shapes);
            let mut emitter =
                Emitter::new(self, source, scope, Builder::new(builder.function, start), 1);
            let Some(&returned) = emitter.function().first() else { continue };
            let returned = emitter.lowered(returned);
            emitter.poll();
            let out = &mut emitter.out;
            let returned = out.convert(ConvertOp::ZeroExtend, returned, Type::I64);
            out.add_incoming(last, out.block, returned);
            out.jump(head);
        }
    }
}

/// The context of the packet that holds the work-item with local id `id`.
pub(super) fn context(builder: &mut Builder<'_>, group: &Group<'_>, id: [Value; 3]) -> Value {
    let lanes = group.storage.lanes as i64;
    let padded = builder.binary_constant(BinaryOp::Add, group.local_size[0], lanes - 1);
    let [in_row, column] =
        [padded, id[0]].map(|x| builder.binary_constant(BinaryOp::UShr, x, lanes.ilog2().into()));
    let planes = builder.binary(BinaryOp::Mul, id[2], group.local_size[1]);
    let rows = builder.binary(BinaryOp::Add, planes, id[1]);
    let before = builder.binary(BinaryOp::Mul, rows, in_row);
    let packet = builder.binary(BinaryOp::Add, before, column);
    let offset = builder.binary_constant(BinaryOp::Mul, packet, group.context_size as i64);
    builder.ptr_add(group.memory, offset)
}

/// Jumps to the start of region `next`, which is one of `successors`.
fn dispatch(builder: &mut Builder<'_>, next: Value, successors: &[usize], starts: &[Block]) {
    let (&last, others) = successors.split_last().unwrap_or((&FINISHED, &[]));
    for &number in others {
        let (constant, rest) =
            (builder.int(Type::I32, number as i64), builder.function.add_block());
        let is_next = builder.compare(Condition::Eq, next, constant);
        builder.branch(is_next, starts[number], rest);
        builder.block = rest;
    }
    builder.jump(starts[last]);
}

/// Jumps to region `next` by binary search. `starts` has the blocks of the regions from `first` on.
fn search(builder: &mut Builder<'_>, next: Value, first: usize, starts: &[Block]) {
    if let [only] = *starts {
        return builder.jump(only);
    }
    let (lower, upper) = starts.split_at(starts.len() / 2);
    let middle = builder.int(Type::I64, (first + lower.len()) as i64);
    let is_lower = builder.compare(Condition::SLt, next, middle);
    let [below, above] = [(); 2].map(|()| builder.function.add_block());
    builder.branch(is_lower, below, above);
    for (block, first, starts) in [(below, first, lower), (above, first + lower.len(), upper)] {
        builder.block = block;
        search(builder, next, first, starts);
    }
}
