//! Sub-group operations for a packet that is one sub-group. The mask holds the active lanes.

use cranecl_ir::analysis::Shape;
use cranecl_ir::sub_group::identity;
use cranecl_ir::{
    BinaryOp, Cell, Condition, ConvertOp, Op, PacketOp, Query, Spread, SubGroupOp, Type, Unit,
    Value, eval,
};

use super::emitter::{Emitter, lane_bytes};

/// How deep an expression of the lane's number may be to be worked out now.
const MAX_PATTERN_DEPTH: u8 = 6;
/// The widest packet that a constant permute can serve. The lanes of a wider one move through
/// memory.
const MOST_PICKED: u8 = 16;
/// A shuffled value with this many uses is expected to have its lanes broadcast one by one.
const OFTEN: u32 = 4;

impl Emitter<'_, '_> {
    /// The sub-group or the lane of the work-item with a `local` id.
    pub(super) fn place_in_group(&mut self, query: Query, local: [Value; 3]) -> Value {
        let size = self.vectorizer.prepared.sub_group_size;
        if query == Query::SubGroupLocalId && self.width == size {
            return self.out.int(Type::I64, 0);
        }
        let mut linear = local[2];
        for dimension in [1, 0] {
            let extent = self.query(Query::LocalSize(dimension));
            let before = self.out.binary(BinaryOp::Mul, linear, extent);
            linear = self.add(before, local[usize::from(dimension)]);
        }
        match query {
            Query::SubGroupId => {
                self.out.binary_constant(BinaryOp::UShr, linear, size.ilog2().into())
            }
            _ => self.out.binary_constant(BinaryOp::And, linear, i64::from(size) - 1),
        }
    }

    pub(super) fn sub_group_operation(&mut self, value: Value, op: SubGroupOp, operands: &[Value]) {
        let mut result = match op {
            // Lanes in lockstep see each other's accesses in order.
            SubGroupOp::Barrier => return,
            SubGroupOp::Ballot => self.ballot(operands[0]),
            SubGroupOp::Shuffle
                if let Some(loaded) = self.broadcast_from_memory(value, operands) =>
            {
                return self.define(value, loaded);
            }
            SubGroupOp::Shuffle => self.shuffle(operands[0], operands[1]),
            SubGroupOp::Reduce { op, cluster } => self.reduce(op, cluster, operands[0]),
            SubGroupOp::Scan { op, is_exclusive } => self.scan(op, is_exclusive, operands[0]),
        };
        if op != SubGroupOp::Ballot && self.shapes.of(value) == Shape::UNIFORM {
            if self.vectorizer.machine.is_wide {
                self.spread[value] = result.into();
            }
            result = self.out.packet(PacketOp::Lane(0), &[result], self.out.ty(result), 1);
        }
        self.define(value, result);
    }

    fn ballot(&mut self, condition: Value) -> Value {
        if self.source.as_constant(condition) == Some(0) {
            return self.out.int(Type::I32, 0);
        }
        let lanes = self.lanes(condition);
        let holds = self.masked(lanes);
        if self.out.function.values[holds].lanes == 1 {
            let [all, none] =
                [(1 << self.width.min(32)) - 1, 0].map(|bits| self.out.int(Type::I32, bits));
            return self.out.select(holds, all, none);
        }
        let bits = self.mask_bits(holds);
        self.out.convert(ConvertOp::Truncate, bits, Type::I32)
    }

    /// A value whose lanes are broadcast one by one is stored once. Each broadcast is then a load,
    /// and needs no register for the value or for a permute.
    fn broadcast_from_memory(&mut self, shuffle: Value, operands: &[Value]) -> Option<Value> {
        let (&[number, lane], ty) = (operands, self.source.ty(shuffle)) else { return None };
        let is_passed_round = self.uses[number] >= OFTEN
            && [number, lane].map(|it| self.shapes.of(it)) == [Shape::Varying, Shape::UNIFORM];
        let key = (number, self.graph.definitions.block(shuffle).filter(|_| is_passed_round)?);
        if !self.passed_round.contains_key(&key) {
            let offset =
                self.vectorizer.layout.allocate(lane_bytes(ty) * u64::from(self.width), 64);
            let (start, numbers) = (self.out.frame_address(offset), self.active_or(number, 0));
            self.spill(start, numbers, self.width);
            self.passed_round.insert(key, start);
        }
        let lane = self.lowered(lane);
        let lane = self.out.binary_constant(BinaryOp::And, lane, i64::from(self.width) - 1);
        let address = self.element(self.passed_round[&key], lane, lane_bytes(ty).ilog2() as u8);
        Some(self.fill(address, ty, 1))
    }

    fn shuffle(&mut self, number: Value, lane: Value) -> Value {
        let (ty, width) = (self.source.ty(number), self.width);
        let numbers = self.active_or(number, 0);
        let pattern: Option<Vec<u64>> =
            (0..width).map(|own| self.value_in_lane(lane, own, MAX_PATTERN_DEPTH)).collect();
        if let Some(pattern) = pattern.filter(|_| width <= MOST_PICKED) {
            return self.pick(numbers, width, |own| pattern[usize::from(own)] as u8 % width);
        }
        let lanes = self.lanes(lane);
        let mut indices = self.out.binary_constant(BinaryOp::And, lanes, i64::from(width) - 1);
        if !self.vectorizer.machine.is_wide || width > MOST_PICKED {
            return self.gather_lanes(numbers, indices);
        }
        if ty.bits() == 64 {
            let long = self.out.convert(ConvertOp::ZeroExtend, indices, Type::I64);
            let [low, high] =
                [1, 33].map(|count| self.out.binary_constant(BinaryOp::Shl, long, count));
            let both = self.out.binary(BinaryOp::Or, low, high);
            indices = self.out.binary_constant(BinaryOp::Or, both, 1 << 32);
        }
        self.out.packet(PacketOp::Permute, &[numbers, indices], ty, width)
    }

    fn gather_lanes(&mut self, numbers: Value, indices: Value) -> Value {
        let (ty, buffer) = (self.out.ty(numbers), self.set_down(numbers, self.width));
        let spread = Spread::Indexed(lane_bytes(ty).ilog2() as u8);
        self.out.packet(
            PacketOp::Load(Unit::Cell(Cell::of(ty)), spread),
            &[buffer, indices],
            ty,
            self.width,
        )
    }

    /// Stores the lanes of a value, and gives their address.
    fn set_down(&mut self, numbers: Value, lanes: u8) -> Value {
        let offset = self.buffer(0);
        let buffer = self.out.frame_address(offset);
        self.spill(buffer, numbers, lanes);
        buffer
    }

    /// Gives lane `i` what lane `op(i, constant)` has in `numbers`.
    fn peers(&mut self, numbers: Value, op: BinaryOp, constant: u8) -> Value {
        let own = self.out.packet(PacketOp::Steps(1), &[], Type::I32, self.width);
        let indices = self.out.binary_constant(op, own, constant.into());
        let indices = self.out.binary_constant(BinaryOp::And, indices, i64::from(self.width) - 1);
        self.gather_lanes(numbers, indices)
    }

    /// The bits of `value` in one lane, if they follow from nothing but the lane's number.
    fn value_in_lane(&self, value: Value, lane: u8, depth: u8) -> Option<u64> {
        let of = |operand| self.value_in_lane(operand, lane, depth.checked_sub(1)?);
        let ty = |value| self.source.ty(value);
        Some(match *self.source.op(value) {
            Op::Const(bits) => bits,
            Op::Query(Query::SubGroupLocalId) => lane.into(),
            Op::Binary(op, a, b) => eval::binary(op, ty(a), of(a)?, of(b)?),
            Op::Convert(op, a) => eval::convert(op, ty(a), ty(value), of(a)?),
            _ => return None,
        })
    }

    /// Gives each lane its cluster's result.
    fn reduce(&mut self, op: BinaryOp, cluster: u8, number: Value) -> Value {
        let mut numbers = self.active_or(number, self.identity_bits(op, number));
        let (mut lanes, cluster) = (self.width, cluster.min(self.width));
        let (ty, halves) = (self.out.ty(numbers), (0..cluster.ilog2()).rev().map(|step| 1 << step));
        if self.width > MOST_PICKED && cluster < self.width {
            for half in halves {
                let peers = self.peers(numbers, BinaryOp::Xor, half);
                numbers = self.out.binary(op, numbers, peers);
            }
            return self.peers(numbers, BinaryOp::And, !(cluster - 1));
        }
        for half in halves {
            if lanes > MOST_PICKED {
                let start = self.set_down(numbers, lanes);
                let middle = self.out.ptr_offset(start, (u64::from(half) * lane_bytes(ty)) as i64);
                let [low, high] = [start, middle].map(|it| self.fill(it, ty, half));
                (numbers, lanes) = (self.out.binary(op, low, high), half);
                continue;
            }
            let mut peers = self.pick(numbers, lanes, |lane| lane ^ half);
            if lanes == 2 * half && usize::from(half) >= self.vectorizer.machine.lanes() {
                lanes = half;
                [numbers, peers] = [numbers, peers].map(|all| self.pick(all, half, |lane| lane));
            }
            numbers = self.out.binary(op, numbers, peers);
        }
        if self.width > MOST_PICKED {
            let first = self.out.packet(PacketOp::Lane(0), &[numbers], ty, 1);
            return self.out.packet(PacketOp::Splat, &[first], ty, self.width);
        }
        // For a NaN or two zeros, a float minimum or maximum gives its second operand. The lanes of
        // a cluster may then differ, so all take the first one's result.
        let kept = if matches!(op, BinaryOp::FMin | BinaryOp::FMax) { cluster } else { 1 };
        self.pick(numbers, self.width, |lane| lane / kept * kept % lanes)
    }

    fn scan(&mut self, op: BinaryOp, is_exclusive: bool, number: Value) -> Value {
        let identity = self.identity_bits(op, number);
        let mut numbers = self.active_or(number, identity);
        for distance in (0..self.width.ilog2()).map(|step| 1 << step) {
            let (has_peer, below) = self.below(numbers, distance);
            numbers = if identity == 0 {
                let zero = self.out.int(self.out.ty(numbers), 0);
                let below = self.out.select(has_peer, below, zero);
                self.out.binary(op, below, numbers)
            } else {
                let combined = self.out.binary(op, below, numbers);
                self.out.select(has_peer, combined, numbers)
            };
        }
        if !is_exclusive {
            return numbers;
        }
        let (has_peer, below) = self.below(numbers, 1);
        let identity = self.out.function.constant(self.out.ty(numbers), identity);
        self.out.select(has_peer, below, identity)
    }

    /// Whether each lane `i` has a lane `i - distance`, and what that one has in `numbers`.
    fn below(&mut self, numbers: Value, distance: u8) -> (Value, Value) {
        let (ty, width) = (self.out.ty(numbers).as_int(), self.width);
        let own = self.out.packet(PacketOp::Steps(1), &[], ty, width);
        let last_without = self.out.int(ty, i64::from(distance) - 1);
        let has_peer = self.out.compare(Condition::SLt, last_without, own);
        if width > MOST_PICKED {
            return (has_peer, self.peers(numbers, BinaryOp::Sub, distance));
        }
        (has_peer, self.pick(numbers, width, |lane| lane.checked_sub(distance).unwrap_or(lane)))
    }

    fn identity_bits(&self, op: BinaryOp, number: Value) -> u64 {
        identity(op, self.source.ty(number)).expect("the operation was verified")
    }

    /// `number` in the active lanes, and the bits `idle` in the others.
    fn active_or(&mut self, number: Value, idle: u64) -> Value {
        let numbers = self.lanes(number);
        if self.is_unmasked() {
            return numbers;
        }
        let idle = self.out.function.constant(self.source.ty(number), idle);
        self.out.select(self.mask, numbers, idle)
    }

    fn pick(&mut self, numbers: Value, lanes: u8, source: impl Fn(u8) -> u8) -> Value {
        let pattern = (0..lanes).map(|lane| u64::from(source(lane)) << (4 * lane)).sum();
        self.out.packet(PacketOp::Pick(pattern), &[numbers], self.out.ty(numbers), lanes)
    }
}
