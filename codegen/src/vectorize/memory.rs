//! Chooses how a packet loads and stores.
//!
//! Invariant: an inactive lane reads nothing that could fault and writes nothing at all. In
//! particular a masked store is never a load, a blend and a store, unless the memory is the
//! packet's own: another thread may own the other elements.

use cranecl_ir::analysis::Shape;
use cranecl_ir::{Access, BinaryOp, Condition, ConvertOp, Op, PacketOp, Spread, Type, Unit, Value};

use super::emitter::Emitter;
use super::serial::{Kept, Pace};
use crate::target::Machine;

/// From this width on, a gather costs more than a mispredicted loop over a few active lanes.
const SPARSE_WIDTH: u8 = 32;

/// The addresses of a packet's lanes.
#[derive(Clone, Copy)]
pub(super) enum Address {
    Strided {
        base: Value,
        stride: i64,
        /// Whether inactive lanes' cells belong to this packet too.
        is_own: bool,
    },
    Indexed {
        base: Value,
        index: Value,
        shift: u8,
        /// The stride that the index is expected to have in most packets.
        likely: Shape,
    },
}

impl Emitter<'_, '_> {
    pub(super) fn address(&mut self, pointer: Value) -> Address {
        if let Some(base) = self.tested_element(pointer) {
            return Address::Strided { base, stride: 0, is_own: false };
        }
        let (source, shapes, pointer) = (self.source, self.shapes, self.source.unchecked(pointer));
        if let Shape::Strided(stride) = shapes.of(pointer) {
            let is_own = matches!(source.op(pointer), Op::Packet(PacketOp::Interleaved { .. }, _));
            if i32::try_from(stride).is_ok_and(|stride| stride.unsigned_abs() < 1 << 24) {
                return Address::Strided { base: self.lowered(pointer), stride, is_own };
            }
        }
        let mut inner = pointer;
        let mut offsets = Vec::new();
        while let Op::PtrAdd(next, offset) = *source.op(inner)
            && shapes.of(offset) == Shape::UNIFORM
            && offsets.len() < 4
        {
            offsets.push(self.lowered(offset));
            inner = next;
        }
        let (base, index, shift, likely) = self.indexed(inner);
        let base =
            offsets.into_iter().rev().fold(base, |base, offset| self.out.ptr_add(base, offset));
        Address::Indexed { base, index, shift, likely }
    }

    /// A uniform address whose index has passed its test. The index is then not negative, and
    /// extending it with zeros takes no cycle, which counts in a chain of dependent loads.
    fn tested_element(&mut self, check: Value) -> Option<Value> {
        let source = self.source;
        let Op::Packet(PacketOp::Bounds(_), ref operands) = *source.op(check) else { return None };
        let (address, tested) = (operands[0], operands[1]);
        let Op::Packet(PacketOp::Element { shift }, ref parts) = *source.op(address) else {
            return None;
        };
        let applies = self.vectorizer.variant.safety.tests_accesses()
            && (parts[1], source.ty(tested)) == (tested, Type::I32)
            && [parts[0], tested].iter().all(|&it| self.shapes.of(it) == Shape::UNIFORM);
        applies.then(|| {
            let [base, index] = [parts[0], tested].map(|it| self.lowered(it));
            let index = self.out.convert(ConvertOp::ZeroExtend, index, Type::I64);
            self.element(base, index, shift)
        })
    }

    /// Whether most packets reach `pointer` lane by lane, at indices that they compute.
    pub(super) fn is_gather(&self, pointer: Value) -> bool {
        let (source, pointer) = (self.source, self.source.unchecked(pointer));
        let is_regular = match source.op(source.split_address(pointer).0) {
            Op::Packet(PacketOp::Element { .. }, operands) => {
                matches!(self.likely[operands[1]], Shape::Strided(0 | 1))
            }
            _ => false,
        };
        self.shapes.of(pointer) == Shape::Varying && !is_regular
    }

    /// Takes a pointer apart into a one-lane base, an index, its shift and its likely stride.
    fn indexed(&mut self, pointer: Value) -> (Value, Value, u8, Shape) {
        let (source, shapes) = (self.source, self.shapes);
        let (base, index, shift) = match *source.op(pointer) {
            Op::Packet(PacketOp::Interleaved { shift }, ref operands) => {
                let (base, row_shift) = self.interleaved_start(operands[0], shift);
                let row = self.lanes(operands[1]);
                let first =
                    self.out.binary_constant(BinaryOp::Shl, row, (row_shift - shift).into());
                return (base, self.widen(first, 1), shift, Shape::Varying);
            }
            Op::Packet(PacketOp::Element { shift }, ref operands) => match shapes.of(operands[0]) {
                Shape::Strided(stride @ 1..0x10_0000) => {
                    let index = self.lanes(operands[1]);
                    let bytes = self.out.binary_constant(BinaryOp::Shl, index, shift.into());
                    return (
                        self.lowered(operands[0]),
                        self.widen(bytes, stride),
                        0,
                        Shape::Varying,
                    );
                }
                _ => (operands[0], operands[1], shift),
            },
            Op::PtrAdd(base, offset) => match *source.op(offset) {
                Op::Binary(BinaryOp::Shl, index, count) => match source.as_signed(count) {
                    Some(shift @ 0..16) => (base, index, shift as u8),
                    _ => (base, offset, 0),
                },
                _ => (base, offset, 0),
            },
            _ => (pointer, pointer, 0),
        };
        if shapes.of(base) != Shape::UNIFORM {
            let pointers = self.lanes(pointer);
            return (
                self.out.int(Type::Ptr, 0),
                self.out.bitcast(pointers, Type::I64),
                0,
                Shape::Varying,
            );
        }
        let index = match *source.op(index) {
            Op::Convert(ConvertOp::SignExtend, narrow) if source.ty(narrow) == Type::I32 => narrow,
            Op::Packet(PacketOp::Widen, ref operands) => operands[0],
            _ => index,
        };
        let likely = match shapes.of(index) {
            Shape::Varying => self.likely[index],
            // Only wrapping could spoil it.
            known => known,
        };
        (self.lowered(base), self.lanes(index), shift, likely)
    }

    /// Runs `body` for each active lane, on its address and its `values`.
    pub(super) fn for_each_address(
        &mut self,
        address: &Address,
        values: &[Kept],
        pace: Pace,
        mut body: impl FnMut(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let varying_part = match *address {
            Address::Strided { base, stride, .. } => (base, Shape::Strided(stride)),
            Address::Indexed { index, .. } => (index, Shape::Varying),
        };
        self.for_each_lane(&[&[varying_part], values].concat(), pace, |emitter, scalars| {
            let address = match *address {
                Address::Strided { .. } => scalars[0],
                Address::Indexed { base, shift, .. } => emitter.element(base, scalars[0], shift),
            };
            body(emitter, address, &scalars[1..])
        })
    }

    /// Gives one value for a cell, and four for a quad.
    pub(super) fn load(&mut self, unit: Unit, access: Access, pointer: Value) -> Vec<Value> {
        let address = self.address(pointer);
        self.remark_on(
            unit,
            &address,
            ["uniform load", "contiguous load", "strided load", "gather"],
        );
        match (address, self.run_length(pointer, 8)) {
            (Address::Indexed { base, index, shift, .. }, Some(run))
                if self.is_unmasked() && self.may_sample(run) =>
            {
                self.sample(unit, access, (base, index, shift), run)
            }
            _ => self.load_from(unit, access, address),
        }
    }

    /// If neighbouring lanes of `value` are equal in runs, as in `i >> 3` and in what follows from
    /// that alone: the length of a run. The first and last may be shorter.
    fn run_length(&self, value: Value, depth: u8) -> Option<u8> {
        let (source, shapes) = (self.source, self.shapes);
        let op = source.op(source.unchecked(value));
        if let Op::Binary(BinaryOp::UShr | BinaryOp::SShr, number, count) = *op
            && let (Shape::Strided(1 | -1), Some(count @ 1..5)) =
                (shapes.of(number), source.as_signed(count))
        {
            return Some(1 << count);
        }
        let mut moving = Vec::new();
        op.for_each_operand(|it| {
            moving.extend(Some(it).filter(|&it| shapes.of(it) != Shape::UNIFORM))
        });
        let is_plain = matches!(
            op,
            Op::Binary(..)
                | Op::Convert(..)
                | Op::PtrAdd(..)
                | Op::Packet(PacketOp::Element { .. } | PacketOp::Widen, _)
        );
        match moving[..] {
            [only] if is_plain && depth > 0 => self.run_length(only, depth - 1),
            _ => None,
        }
    }

    /// Whether [`Self::sample`] takes fewer instructions than a gather.
    fn may_sample(&self, run: u8) -> bool {
        self.width > 1 && usize::from(self.width / run + 1) <= self.vectorizer.machine.lanes()
    }

    /// Loads for one lane of each run, and gives that to the lanes with the same index.
    fn sample(
        &mut self,
        unit: Unit,
        access: Access,
        (base, index, shift): (Value, Value, u8),
        run: u8,
    ) -> Vec<Value> {
        let mut loaded = Vec::<Value>::new();
        for lane in (0..self.width).step_by(run.into()).chain([self.width - 1]) {
            let own = self.out.packet(PacketOp::Lane(lane), &[index], self.out.ty(index), 1);
            let (address, is_same) =
                (self.element(base, own, shift), self.out.compare(Condition::Eq, index, own));
            let values = self.load_scalar(unit, access, address).into_iter().enumerate();
            loaded = values
                .map(|(part, value)| {
                    loaded
                        .get(part)
                        .map_or(value, |&earlier| self.out.select(is_same, value, earlier))
                })
                .collect();
        }
        loaded
    }

    /// For lanes that go backwards through adjacent cells: the same cells forwards, and the mask for those.
    fn forwards(&mut self, unit: Unit, address: Address) -> Option<(Address, Value)> {
        let (Unit::Cell(_), Address::Strided { base, stride, .. }) = (unit, address) else {
            return None;
        };
        (stride == -i64::from(unit.bytes()) && self.width > 1).then_some(())?;
        let (base, mut mask) =
            (self.out.ptr_offset(base, stride * i64::from(self.width - 1)), self.mask);
        if !self.is_unmasked() {
            let numbers = self.out.convert(ConvertOp::SignExtend, mask, Type::I32);
            let numbers = self.reverse(numbers);
            mask = self.is_nonzero(numbers);
        }
        Some((Address::Strided { base, stride: -stride, is_own: false }, mask))
    }

    fn reverse(&mut self, value: Value) -> Value {
        self.out.packet(PacketOp::Reverse, &[value], self.out.ty(value), self.width)
    }

    pub(super) fn load_from(&mut self, unit: Unit, access: Access, address: Address) -> Vec<Value> {
        if let Some((address, mask)) = self.forwards(unit, address) {
            let mask = std::mem::replace(&mut self.mask, mask);
            let loaded = self.load_from(unit, access, address)[0];
            self.mask = mask;
            return vec![self.reverse(loaded)];
        }
        let by_lane = |emitter: &mut Self| {
            emitter.for_each_address(&address, &[], Pace::Rare, |e, address, _| {
                e.load_scalar(unit, access, address)
            })
        };
        match address {
            Address::Strided { base, stride: 0, .. } => self.load_scalar(unit, access, base),
            Address::Strided { base, stride, is_own } => {
                let whole =
                    |e: &mut Self| e.load_packet(unit, Spread::Strided(stride as i32), &[base]);
                if is_own || self.is_unmasked() {
                    whole(self)
                } else if has_masked_form(self.vectorizer.machine, unit, stride) {
                    let ty = access.cell.ty();
                    vec![self.out.packet(PacketOp::MaskedLoad, &[base, self.mask], ty, self.width)]
                } else {
                    let all = self.all(self.mask);
                    self.either(all, self.width, whole, by_lane)
                }
            }
            Address::Indexed { base, index, shift, .. } => {
                let all_lanes = |emitter: &mut Self| {
                    let mut index = index;
                    if !emitter.is_unmasked() {
                        // Inactive lanes read where an active one does.
                        let safe = emitter.first_active(&[(index, Shape::Varying)])[0];
                        index = emitter.out.select(emitter.mask, index, safe);
                    }
                    emitter.load_packet(unit, Spread::Indexed(shift), &[base, index])
                };
                let Some((is_regular, base, stride)) = self.guess(unit, address) else {
                    if self.is_unmasked() || self.width < SPARSE_WIDTH {
                        return all_lanes(self);
                    }
                    let are_few = self.are_few_active();
                    return self.either_way(are_few, false, self.width, by_lane, all_lanes);
                };
                let whole = |emitter: &mut Self| match stride {
                    0 => emitter.load_scalar(unit, access, base),
                    _ => emitter.load_packet(unit, Spread::Strided(stride as i32), &[base]),
                };
                self.either(is_regular, self.width, whole, all_lanes)
            }
        }
    }

    pub(super) fn store(&mut self, unit: Unit, access: Access, pointer: Value, stored: &[Value]) {
        let address = self.address(pointer);
        self.remark_on(
            unit,
            &address,
            ["uniform store", "contiguous store", "strided store", "scatter"],
        );
        self.store_to(unit, access, address, stored);
    }

    pub(super) fn store_to(
        &mut self,
        unit: Unit,
        access: Access,
        address: Address,
        stored: &[Value],
    ) {
        let kept: Vec<Kept> = stored.iter().map(|&value| self.kept(value)).collect();
        if let Address::Strided { base, stride: 0, .. } = address {
            let values = self.last_active(&kept);
            return self.store_scalar(access, base, &values);
        }
        let values: Vec<Value> = stored.iter().map(|&value| self.lanes(value)).collect();
        let Some((address, mask)) = self.forwards(unit, address) else {
            return self.store_lanes(unit, access, address, values, &kept);
        };
        let (mask, value) = (std::mem::replace(&mut self.mask, mask), self.reverse(values[0]));
        self.store_lanes(unit, access, address, vec![value], &[(value, Shape::Varying)]);
        self.mask = mask;
    }

    /// `values` and `kept` are the same, in all lanes and in their own shapes.
    fn store_lanes(
        &mut self,
        unit: Unit,
        access: Access,
        address: Address,
        mut values: Vec<Value>,
        kept: &[Kept],
    ) {
        let (spread, place) = match address {
            Address::Strided { base, stride, .. } => (Spread::Strided(stride as i32), vec![base]),
            Address::Indexed { base, index, shift, .. } => {
                (Spread::Indexed(shift), vec![base, index])
            }
        };
        let mut is_whole = self.is_unmasked();
        if let Address::Strided { base, stride, is_own } = address
            && !is_whole
        {
            let machine = self.vectorizer.machine;
            if has_masked_form(machine, unit, stride) && (machine.fast_masked_stores || !is_own) {
                let store = |emitter: &mut Self, op: PacketOp, operands: &[Value]| {
                    emitter.out.packet(op, operands, Type::Void, emitter.width);
                    Vec::new()
                };
                let masked =
                    |e: &mut Self| store(e, PacketOp::MaskedStore, &[base, e.mask, values[0]]);
                if machine.fast_masked_stores {
                    masked(self);
                } else {
                    let all = self.all(self.mask);
                    self.either(
                        all,
                        1,
                        |e| store(e, PacketOp::Store(unit, spread), &[base, values[0]]),
                        masked,
                    );
                }
                return;
            }
            if is_own {
                let old = self.load_packet(unit, spread, &place)[0];
                values[0] = self.out.select(self.mask, values[0], old);
                is_whole = true;
            }
        }
        let packet = |emitter: &mut Self, spread: Spread, place: &[Value]| {
            let operands = [place, &values].concat();
            emitter.out.packet(PacketOp::Store(unit, spread), &operands, Type::Void, emitter.width);
            Vec::new()
        };
        let by_lane = |emitter: &mut Self| {
            emitter.for_each_address(&address, kept, Pace::Rare, |emitter, address, values| {
                emitter.store_scalar(access, address, values);
                Vec::new()
            })
        };
        match self.guess(unit, address).filter(|&(.., stride)| stride != 0) {
            Some((is_regular, base, stride)) => {
                let whole = |e: &mut Self| packet(e, Spread::Strided(stride as i32), &[base]);
                self.either(is_regular, 1, whole, by_lane)
            }
            None if is_whole => packet(self, spread, &place),
            // With a mask, a scatter gains nothing from a second form.
            None if matches!(address, Address::Indexed { .. }) => by_lane(self),
            None => {
                let all = self.all(self.mask);
                self.either(all, 1, |emitter| packet(emitter, spread, &place), by_lane)
            }
        };
    }

    /// For an index that is usually contiguous or uniform: whether it is in this packet with all
    /// lanes active, and then the first lane's address and the stride.
    pub(super) fn guess(&mut self, unit: Unit, address: Address) -> Option<(Value, Value, i64)> {
        let Address::Indexed { base, index, shift, likely: Shape::Strided(step) } = address else {
            return None;
        };
        let stride = step.checked_mul(1 << shift)?;
        if self.vectorizer.variant.quick || (stride != 0 && stride != unit.bytes().into()) {
            return None;
        }
        let ty = self.out.ty(index);
        let first = self.out.packet(PacketOp::Lane(0), &[index], ty, 1);
        let expected = self.widen(first, step);
        let agrees = self.out.compare(Condition::Eq, index, expected);
        let agrees = self.masked(agrees);
        let mut is_regular = self.all(agrees);
        if ty == Type::I32 && step != 0 {
            let last_start = self.out.int(ty, i64::from(i32::MAX) - step * i64::from(self.width));
            let fits = self.out.compare(Condition::SLe, first, last_start);
            is_regular = self.out.binary(BinaryOp::And, is_regular, fits);
        }
        Some((is_regular, self.element(base, first, shift), stride))
    }

    pub(super) fn load_packet(
        &mut self,
        unit: Unit,
        spread: Spread,
        place: &[Value],
    ) -> Vec<Value> {
        let op = PacketOp::Load(unit, spread);
        if let Unit::Cell(cell) = unit {
            return vec![self.out.packet(op, place, cell.ty(), self.width)];
        }
        let quad = self.out.packet(op, place, Type::Void, self.width);
        (0..unit.bytes() / unit.cell().bytes())
            .map(|index| self.out.push(Op::Result(quad, index), unit.cell().ty()))
            .collect()
    }

    fn load_scalar(&mut self, unit: Unit, access: Access, address: Value) -> Vec<Value> {
        let load = |word: i64| {
            let address = self.out.ptr_offset(address, 4 * word);
            self.out.load(access, address)
        };
        (0..if unit == Unit::Quad { 4 } else { 1 }).map(load).collect()
    }

    fn store_scalar(&mut self, access: Access, address: Value, values: &[Value]) {
        for (word, &value) in (0..).zip(values) {
            let address = self.out.ptr_offset(address, 4 * word);
            self.out.store(access, address, value);
        }
    }

    fn remark_on(
        &mut self,
        unit: Unit,
        address: &Address,
        [uniform, contiguous, strided, scattered]: [&'static str; 4],
    ) {
        if self.width > 1 {
            self.remark(match *address {
                Address::Strided { stride: 0, .. } => uniform,
                Address::Strided { stride, .. } if stride.abs() == unit.bytes().into() => {
                    contiguous
                }
                Address::Strided { .. } => strided,
                Address::Indexed { .. } => scattered,
            });
        }
    }
}

/// Whether `vpmaskmov` can make the access: contiguous cells of 4 or 8 bytes, with AVX2.
fn has_masked_form(machine: Machine, unit: Unit, stride: i64) -> bool {
    machine.is_wide && matches!(stride, 4 | 8) && stride == unit.bytes().into()
}
