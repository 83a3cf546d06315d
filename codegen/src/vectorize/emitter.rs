//! Emits a function's instructions for a packet.
//!
//! A value with a stride is computed once, for lane 0, and its lanes are made where they are
//! needed. A value that varies is computed in all lanes, active or not: the IR's arithmetic cannot
//! fail. Only what touches memory or leaves the function looks at the mask.

use cranecl_ir::analysis::{Graph, Shape, Shapes, likely_strides};
use cranecl_ir::edit::count_uses;
use cranecl_ir::sub_group::identity;
use cranecl_ir::{
    Access, BinaryOp, Block, Builder, Cell, Condition, ConvertOp, Function, Op, PacketOp, Position,
    Query, Space, Spread, Terminator, Touch, Type, Unit, Value,
};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use super::Vectorizer;
use super::elementwise::Elementwise;
use super::storage::Storage;
use crate::frame::{PACKET_BYTES, Word, header, own_memory, status};

/// What the code around a function gives it.
#[derive(Clone)]
pub(super) struct Scope<'s> {
    /// The arguments: lane 0 of one that has a stride, and all lanes of any other.
    pub params: Vec<Value>,
    /// The lanes that enter.
    pub mask: Value,
    /// The first lane's local id and the group's id. A helper reads them from the frame.
    pub ids: Option<([Value; 3], [Value; 3])>,
    pub storage: &'s Storage,
    /// The address of the packet's storage, and the first lane's number there as an `I64`.
    pub memory: Value,
    pub first_lane: Value,
    /// The storage of the group's first packet, which also holds the saved values that the whole
    /// group shares.
    pub first_memory: Value,
    /// Those shared values as they were when the region began, by their numbers.
    pub shared: &'s [Option<Value>],
}

pub(super) struct Emitter<'e, 'a> {
    pub vectorizer: &'e mut Vectorizer<'a>,
    pub source: &'e Function,
    pub graph: &'e Graph,
    pub shapes: &'e Shapes,
    pub scope: Scope<'e>,
    pub out: Builder<'e>,
    pub width: u8,
    /// The active lanes; the constant `true` when that is all of them.
    pub mask: Value,
    /// The stride that each varying value has in most packets.
    pub likely: SecondaryMap<Value, Shape>,
    pub uses: SecondaryMap<Value, u32>,
    values: SecondaryMap<Value, PackedOption<Value>>,
    /// For a uniform value that was computed in every lane, that vector. It saves a splat.
    pub spread: SecondaryMap<Value, PackedOption<Value>>,
    /// The address at which a block has stored a value whose lanes it broadcasts one by one.
    pub passed_round: FxHashMap<(Value, Block), Value>,
    /// The results of each instruction that has several, and the chunks of each elementwise value.
    pub results: SecondaryMap<Value, Vec<Value>>,
    pub elementwise: Elementwise,
    /// In a loop's body, where a packet goes that bails out.
    pub bail: Option<Block>,
    /// The last place in the source that is known.
    last_position: Position,
}

impl<'e, 'a> Emitter<'e, 'a> {
    pub fn new(
        vectorizer: &'e mut Vectorizer<'a>,
        (source, graph, shapes): (&'e Function, &'e Graph, &'e Shapes),
        scope: Scope<'e>,
        out: Builder<'e>,
        width: u8,
    ) -> Self {
        let (mask, likely) = (scope.mask, likely_strides(source, graph, shapes));
        let (values, spread, passed_round, results) = Default::default();
        let uses = count_uses(source, &graph.cfg);
        Self {
            vectorizer,
            source,
            graph,
            shapes,
            scope,
            out,
            width,
            mask,
            likely,
            uses,
            values,
            spread,
            passed_round,
            results,
            elementwise: Elementwise::new(source, &graph.cfg),
            bail: None,
            last_position: Position::default(),
        }
    }

    /// Emits the instructions of `block` that follow its phis.
    pub fn instructions(&mut self, block: Block) {
        let source = self.source;
        for &value in &source.blocks[block].values[source.phis(block).len()..] {
            self.out.position = source.values[value].position;
            self.instruction(value);
        }
        // A block that a pass has added goes on where the code before it was.
        let positions = source.blocks[block].values.iter().map(|&it| source.values[it].position);
        let known = positions.chain([source.blocks[block].position]).rfind(|it| it.line != 0);
        self.last_position = known.unwrap_or(self.last_position);
        self.out.position = source.blocks[block].position;
    }

    fn instruction(&mut self, value: Value) {
        let (op, ty) = (self.source.op(value), self.source.ty(value));
        let result = match *op {
            _ if self.elementwise.counts[value] > 0 => return self.elementwise_instruction(value),
            _ if Touch::of(op).is_some() => {
                let results = self.guarded(value, None, |emitter| emitter.access(value));
                match results[..] {
                    [result] => result,
                    _ => return self.results[value] = results,
                }
            }
            Op::Call(callee, ref arguments) => {
                self.results[value] = self.call(callee, arguments);
                return;
            }
            Op::Result(producer, index) => self.results[producer][index as usize],
            Op::Host(call, ref arguments) if self.vectorizer.tables.event_calls.contains(&call) => {
                self.raise(arguments, ty)
            }
            Op::Host(call, ref arguments) => self.host_call(call, arguments, ty),
            Op::SubGroup(op, ref operands) => return self.sub_group_operation(value, op, operands),
            Op::Packet(op, ref operands) => match self.packet_instruction(value, op, operands) {
                Some(result) => result,
                None => return,
            },
            Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem, a, b)
                if ty == Type::I64 && self.shapes.of(value) == Shape::Varying =>
            {
                self.arithmetic_per_lane(op, &[a, b], ty)
            }
            _ if self.vectorizer.machine.lacks(op) => self.software_arithmetic(value),
            _ => {
                let (mut op, shape) = (op.clone(), self.shapes.of(value));
                op.map_operands(|operand| match self.spread[operand].expand() {
                    Some(spread) if shape == Shape::Varying => spread,
                    _ => self.in_shape(operand, shape),
                });
                self.out.push(op, ty)
            }
        };
        self.define(value, result);
    }

    /// Makes an access, and gives those of its results that may be used.
    fn access(&mut self, value: Value) -> Vec<Value> {
        let words = Access::new(Cell::I32, Space::Generic);
        match *self.source.op(value) {
            Op::Load(access, address) => {
                return self.load(Unit::Cell(access.cell), access, address);
            }
            Op::Packet(PacketOp::LoadQuad, ref operands) => {
                return self.load(Unit::Quad, words, operands[0]);
            }
            Op::Store(access, address, stored) => {
                self.store(Unit::Cell(access.cell), access, address, &[stored])
            }
            Op::Packet(
                PacketOp::LoadRun(cell, lanes) | PacketOp::StoreRun(cell, lanes),
                ref operands,
            ) => {
                let operands: Vec<Value> =
                    operands.iter().map(|&it| self.lowered(self.source.unchecked(it))).collect();
                let (unit, spread) = (Unit::Cell(cell), Spread::Strided(cell.bytes() as i32));
                self.remark("the components are moved together");
                if operands.len() == 1 {
                    return vec![self.out.packet(
                        PacketOp::Load(unit, spread),
                        &operands,
                        cell.ty(),
                        lanes,
                    )];
                }
                self.out.packet(PacketOp::Store(unit, spread), &operands, Type::Void, lanes);
            }
            Op::Packet(PacketOp::LoadTriple(cell) | PacketOp::StoreTriple(cell), ref operands) => {
                return self.triple(Access::new(cell, Space::Generic), operands[0], &operands[1..]);
            }
            Op::Packet(_, ref operands) => {
                self.store(Unit::Quad, words, operands[0], &operands[1..])
            }
            _ => return self.atomic(value),
        }
        Vec::new()
    }

    fn packet_instruction(
        &mut self,
        value: Value,
        op: PacketOp,
        operands: &[Value],
    ) -> Option<Value> {
        let shape = self.shapes.of(value);
        match op {
            PacketOp::Widen => {
                let narrow = self.in_shape(operands[0], shape);
                return Some(self.out.convert(ConvertOp::SignExtend, narrow, Type::I64));
            }
            PacketOp::Element { shift } => {
                let [base, index] = [0, 1].map(|i| self.in_shape(operands[i], shape));
                return Some(self.element(base, index, shift));
            }
            PacketOp::Interleaved { shift } => {
                let (base, row_shift) = self.interleaved_start(operands[0], shift);
                let base = self.widen(base, if shape == Shape::Varying { 1 << shift } else { 0 });
                let index = self.in_shape(operands[1], shape);
                return Some(self.element(base, index, row_shift));
            }
            PacketOp::Restore(number) => return Some(self.restore(number, self.source.ty(value))),
            PacketOp::Strip(number) => self.results[value] = self.strip(number, operands),
            PacketOp::Bail => self.bail_if(operands[0]),
            PacketOp::Save(number) => self.save(number, operands[0]),
            PacketOp::Bounds(_) | PacketOp::Lookup(_) => self.check(value),
            _ => {
                let operands: Vec<Value> = operands.iter().map(|&it| self.lowered(it)).collect();
                return Some(self.out.packet(
                    op,
                    &operands,
                    self.source.ty(value),
                    self.source.values[value].lanes,
                ));
            }
        }
        None
    }

    pub fn define(&mut self, value: Value, lowered: Value) {
        self.values[value] = lowered.into();
    }

    /// `value` as it is kept: lane 0 if it has a stride, else all lanes.
    pub fn lowered(&mut self, value: Value) -> Value {
        match *self.source.op(value) {
            Op::Const(bits) => self.out.function.constant(self.source.ty(value), bits),
            Op::Param(index) => self.scope.params[index as usize],
            Op::Query(query) => self.query(query),
            Op::Slot(slot) => {
                let stride = self.source.slots[slot].stride();
                self.in_storage(self.scope.storage.slots[slot], stride)
            }
            Op::Global(global) => {
                let layout = &mut *self.vectorizer.layout;
                match layout.locals.get(&global) {
                    Some(&offset) => self.out.frame_address(offset),
                    None => self.out.frame_word(layout.word(Word::Global(global)), Type::Ptr),
                }
            }
            _ => self.values[value].expect("definitions come before uses"),
        }
    }

    /// `value` in every lane.
    pub fn lanes(&mut self, value: Value) -> Value {
        let lowered = self.lowered(value);
        match self.shapes.of(value) {
            Shape::Strided(stride) => self.widen(lowered, stride),
            Shape::Varying => lowered,
        }
    }

    /// `value` as an operand of something that has `shape`: lane 0 for a stride, else all lanes.
    pub fn in_shape(&mut self, value: Value, shape: Shape) -> Value {
        if shape == Shape::Varying { self.lanes(value) } else { self.lowered(value) }
    }

    /// The lanes that start at `first` and are `stride` apart.
    pub fn widen(&mut self, first: Value, stride: i64) -> Value {
        if stride == 0 || self.width == 1 {
            return first;
        }
        let ty = self.out.ty(first);
        let steps = self.out.packet(PacketOp::Steps(stride), &[], ty.as_int(), self.width);
        self.add(first, steps)
    }

    /// Adds an integer to an integer or a pointer.
    pub fn add(&mut self, a: Value, b: Value) -> Value {
        match self.out.ty(a) {
            Type::Ptr => self.out.ptr_add(a, b),
            _ => self.out.binary(BinaryOp::Add, a, b),
        }
    }

    /// `base + (index << shift)` for a signed index of either size.
    pub fn element(&mut self, base: Value, mut index: Value, shift: u8) -> Value {
        if self.out.ty(index) == Type::I32 {
            index = self.out.convert(ConvertOp::SignExtend, index, Type::I64);
        }
        let offset = self.out.binary_constant(BinaryOp::Shl, index, shift.into());
        self.out.ptr_add(base, offset)
    }

    /// The constant that a reduction by `op` starts from.
    pub fn identity(&mut self, op: BinaryOp, ty: Type) -> Value {
        self.out.function.constant(ty, identity(op, ty).expect("the operation is a reduction"))
    }

    pub fn query(&mut self, query: Query) -> Value {
        let id = |emitter: &mut Self, is_group: bool, dimension: u8| match emitter.scope.ids {
            Some((local, group)) => (if is_group { group } else { local })[dimension as usize],
            None => {
                let offset = if is_group {
                    header!(group_id[dimension])
                } else {
                    header!(local_id[dimension])
                };
                let address = emitter.out.frame_address(offset.into());
                emitter.out.load(Access::new(Cell::I64, Space::Private), address)
            }
        };
        let facts = &self.vectorizer.variant.facts;
        let (known, offset) = match query {
            Query::LocalId(dimension) => return id(self, false, dimension),
            Query::GroupId(dimension) => return id(self, true, dimension),
            Query::GlobalId(dimension) => {
                let (group, size) =
                    (id(self, true, dimension), self.query(Query::LocalSize(dimension)));
                let (before, offset) = (
                    self.out.binary(BinaryOp::Mul, group, size),
                    self.query(Query::GlobalOffset(dimension)),
                );
                let (first, local) = (self.add(before, offset), id(self, false, dimension));
                return self.add(first, local);
            }
            Query::SubGroupId | Query::SubGroupLocalId => {
                let local = [0, 1, 2].map(|dimension| id(self, false, dimension));
                return self.place_in_group(query, local);
            }
            Query::MaxSubGroupSize => (Some(self.vectorizer.prepared.sub_group_size.into()), 0),
            Query::LocalSize(d) | Query::EnqueuedLocalSize(d) => {
                (facts.local_size.map(|s| s[d as usize]), header!(local_size[d]))
            }
            Query::GlobalSize(d) => {
                (facts.global_size.map(|s| s[d as usize]), header!(global_size[d]))
            }
            Query::GlobalOffset(d) => {
                (facts.global_offset.map(|s| s[d as usize]), header!(global_offset[d]))
            }
            Query::NumGroups(d) => (None, header!(group_counts[d])),
            Query::SpaceBound(index) => (None, header!(space_bounds[index])),
            Query::WorkDim => (None, header!(dimensions)),
            _ => unreachable!("{query:?} has no source"),
        };
        match known {
            Some(number) => self.out.int(Type::I64, number as i64),
            None => self.out.frame_word(offset, Type::I64),
        }
    }

    pub fn is_unmasked(&self) -> bool {
        self.out.function.as_constant(self.mask) == Some(1)
    }

    /// The active lanes in which `condition` holds.
    pub fn masked(&mut self, condition: Value) -> Value {
        if self.is_unmasked() {
            condition
        } else {
            self.out.binary(BinaryOp::And, self.mask, condition)
        }
    }

    pub fn any(&mut self, mask: Value) -> Value {
        self.out.packet(PacketOp::Any, &[mask], Type::Bool, 1)
    }

    pub fn all(&mut self, mask: Value) -> Value {
        self.out.packet(PacketOp::All, &[mask], Type::Bool, 1)
    }

    pub fn mask_bits(&mut self, mask: Value) -> Value {
        self.out.packet(PacketOp::MaskBits(self.width), &[mask], Type::I64, 1)
    }

    /// Whether the cursor is in cold code.
    pub fn is_cold(&self) -> bool {
        self.out.function.blocks[self.out.block].cold
    }

    pub fn new_block(&mut self, is_cold: bool) -> Block {
        let block = self.out.function.add_block();
        self.out.function.blocks[block].cold = is_cold;
        block
    }

    /// Branches on a one-lane `condition`, and joins what the two ways give, which has `lanes`.
    pub fn either(
        &mut self,
        condition: Value,
        lanes: u8,
        usual: impl FnOnce(&mut Self) -> Vec<Value>,
        rare: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        self.either_way(condition, true, lanes, usual, rare)
    }

    /// The same, where the second way need not be rare.
    pub fn either_way(
        &mut self,
        condition: Value,
        is_rare: bool,
        lanes: u8,
        usual: impl FnOnce(&mut Self) -> Vec<Value>,
        rare: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let is_cold = self.is_cold();
        let [first, second, join] =
            [is_cold, is_cold || is_rare, is_cold].map(|cold| self.new_block(cold));
        self.out.branch(condition, first, second);
        self.out.block = first;
        let (usual, usual_end) = (usual(self), self.out.block);
        self.out.jump(join);
        self.out.block = second;
        let (rare, rare_end) = (rare(self), self.out.block);
        self.out.jump(join);
        self.out.block = join;
        let join = |(a, b)| {
            let phi = self.out.phi(self.out.ty(a), vec![(usual_end, a), (rare_end, b)]);
            self.out.function.values[phi].lanes = lanes;
            phi
        };
        usual.into_iter().zip(rare).map(join).collect()
    }

    /// Leaves the compiled function if `condition` holds, with the status that `report` gives.
    pub fn stop_if(&mut self, condition: Value, report: impl FnOnce(&mut Self) -> Value) {
        let is_cold = self.is_cold();
        let [stop, rest] = [true, is_cold].map(|cold| self.new_block(cold));
        self.out.branch(condition, stop, rest);
        self.out.block = stop;
        let status = report(self);
        self.leave(status);
        self.out.block = rest;
    }

    /// Returns from the compiled function.
    pub fn leave(&mut self, status: Value) {
        let mut results = vec![status];
        if self.out.function.results.is_empty() {
            self.spill_at(header!(status).into(), results.remove(0), 1);
        }
        self.out.terminate(Terminator::Return(results));
    }

    /// Stops if the launch has been told to.
    pub fn poll(&mut self) {
        if self.vectorizer.variant.interruptible {
            let flag = self.out.frame_word(header!(stop), Type::Ptr);
            let flag = self
                .out
                .load(Access { cell: Cell::I32, space: Space::Global, volatile: true }, flag);
            let is_set = self.is_nonzero(flag);
            let site = self.site_at(self.last_position);
            self.stop_if(is_set, |emitter| emitter.out.int(Type::I64, status::interrupted(site)));
        }
    }

    pub fn is_nonzero(&mut self, number: Value) -> Value {
        let zero = self.out.int(self.out.ty(number), 0);
        self.out.compare(Condition::Ne, number, zero)
    }

    /// Writes `lanes` lanes of `value` side by side in the compiler's own memory.
    pub fn spill(&mut self, address: Value, mut value: Value, lanes: u8) {
        if self.out.ty(value) == Type::Bool {
            value = self.out.convert(ConvertOp::SignExtend, value, Type::I32);
        }
        let cell = Cell::of(self.out.ty(value));
        if lanes == 1 {
            return self.out.store(own_memory(cell), address, value);
        }
        let store = PacketOp::Store(Unit::Cell(cell), Spread::Strided(cell.bytes() as i32));
        self.out.packet(store, &[address, value], Type::Void, lanes);
    }

    /// Reads what [`Self::spill`] wrote.
    pub fn fill(&mut self, address: Value, ty: Type, lanes: u8) -> Value {
        fill(&mut self.out, address, ty, lanes)
    }

    /// [`Self::spill`] to an offset in the frame.
    pub fn spill_at(&mut self, offset: i64, value: Value, lanes: u8) {
        let address = self.out.frame_address(offset);
        self.spill(address, value, lanes);
    }

    /// [`Self::fill`] from an offset in the frame.
    pub fn fill_at(&mut self, offset: i64, ty: Type, lanes: u8) -> Value {
        let address = self.out.frame_address(offset);
        self.fill(address, ty, lanes)
    }

    /// The frame offset of a scratch buffer that holds one value of a packet. Each compiled
    /// function has its own, as they may be in use across a call.
    pub fn buffer(&mut self, index: usize) -> i64 {
        let vectorizer = &mut *self.vectorizer;
        while vectorizer.buffers.len() <= index {
            vectorizer.buffers.push(vectorizer.layout.allocate(PACKET_BYTES, 64));
        }
        vectorizer.buffers[index]
    }

    pub fn remark(&mut self, text: &'static str) {
        self.vectorizer.remarks.push((self.out.position.in_source(), text));
    }
}

/// See [`Emitter::fill`].
pub(super) fn fill(out: &mut Builder<'_>, address: Value, ty: Type, lanes: u8) -> Value {
    let cell = Cell::of(if ty == Type::Bool { Type::I32 } else { ty });
    let load = PacketOp::Load(Unit::Cell(cell), Spread::Strided(cell.bytes() as i32));
    let value = match lanes {
        1 => out.load(own_memory(cell), address),
        _ => out.packet(load, &[address], cell.ty(), lanes),
    };
    if ty != Type::Bool {
        return value;
    }
    let zero = out.int(Type::I32, 0);
    out.compare(Condition::Ne, value, zero)
}

/// The bytes that a lane of `ty` takes in the compiler's own memory.
pub(super) fn lane_bytes(ty: Type) -> u64 {
    (ty.bits().max(32) / 8).into()
}
